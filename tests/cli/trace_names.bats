#!/usr/bin/env bats
# Names, stacks and kernel memory in scripts.  Every script keeps to the command that it starts.
# shellcheck disable=SC2016 # the dollars are the scripts'

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build traced
}

setup() {
	need_root
	enter_test_folder
	cp "$BATS_FILE_TMPDIR"/traced .
}

@test "user stacks and names are keys and values, and equal texts are one key" {
	run -0 sonde trace -c 'sh -c "./traced deep; true"' -e 'global stacks, named, last
		probe process("./traced").function("tick").call {
			for (i = 0; i < 3; i++) { stacks[ubacktrace()]++; named["in " . usymname(uaddr() + i)]++ }
			last = sprint_ubacktrace()
		}
		probe end {
			foreach (s in stacks) { println(stacks[s]); print_usyms(s) }
			foreach (n in named) println(named[n], " ", n, " ", strlen(n))
			print(last)
		}'
	assert_line --index 0 3
	assert_regex "$(awk '$2 == ":" { sub(/\+.*/, "", $3); printf "%s ", $3 }' <<<"$output")" \
		'^tick (descend ){10}outer main .*_start $'
	assert_line '3 in tick 7'
	assert_line 'tick+0x0 [traced]'
}

@test "a program that has been replaced does not take the new file's names" {
	gcc -O2 -g -fomit-frame-pointer -pthread -Douter=impostor -o other "$PROGRAMS/traced.c"
	ln traced held
	# sonde is held back until the program has ended and its path leads elsewhere.
	run -0 sonde trace -c "sh -c 'kill -STOP \$PPID; ./traced deep; mv other traced; kill -CONT \$PPID'" \
		-e 'probe process("./held").function("tick").call { print_ubacktrace() }'
	assert_line --partial "[$PWD/traced]"
	refute_output --partial impostor
}

@test "a timer deletes by their texts the keys that handlers also read" {
	run -0 sonde trace -c './traced threads 5000' -e 'global n, total, others
		probe process.function("tick").call { if (++n[usymname(uaddr() + $round % 2)] < 0) println("negative") }
		probe timer.ms(1), end { total += n["tick"]; delete n["tick"]; foreach (k in n) others++ }
		probe end(1) { println(total, " ", others) }'
	assert_output '10000 0'
}

@test "an array that wraps counts equal stacks as one key" {
	run -0 sonde trace -c './traced threads 50' -e 'global n%
		probe process.function("tick").call { n[sprint_ubacktrace()] <<< 1 }
		probe end { foreach (s in n) println(@count(n[s])) }'
	assert_output 100
}

@test "both evaluators give the same names, dates and histograms as strings" {
	body='h <<< 5; h <<< 9; a = task_current()->sched_class->task_tick + 1
		println(symname(a), " ", strlen(symname(a)), " ", symdata(a), " ", modname(a), " ", modname(1), " ", symname(1))
		print_syms(sprintf("%p", a)); print("<" . sprint_syms(sprintf("%p", a)))
		println("at " . ctime(86400) . " or " . tz_ctime(86400)); print("h" . sprint(@hist_linear(h, 0, 10, 5)))'
	TZ=AAA-2 sonde trace -o interpreted -e "global h probe oneshot { $body }"
	TZ=AAA-2 sonde trace -o compiled -c ./traced -e "global h probe process.function(\"main\").call { $body }"
	diff interpreted compiled
	run cat compiled
	assert_line --regexp '^task_tick_[a-z]+ [0-9]+ task_tick_[a-z]+\+0x1/0x[0-9a-f]+ \[kernel\] kernel <unknown> 0x1$'
	assert_line 'at Fri Jan  2 00:00:00 1970 or Fri Jan  2 02:00:00 1970 AAA'
	assert_line --regexp '^ +5 \|@@ +2$'
}

@test "a user address gives its line, its file and its offset" {
	run -0 sonde trace -c ./traced -e 'probe process.function("outer").call {
		a = uaddr(); println(usymfileline(a)); println(umodname(a)); println(usymdata(a + 1)); print_ubacktrace_brief() }'
	assert_line --index 0 --regexp '/traced\.c:[0-9]+$'
	assert_line --index 1 "$PWD/traced"
	assert_line --index 2 --regexp "^outer\+0x1/0x[0-9a-f]+ \[$PWD/traced\]$"
	assert_line --index 3 'outer+0x0'
}

@test "a handle is followed through variables and functions to what would cut it up" {
	run -1 sonde trace -c ./traced -e 'global g function f(s) { return s . "x" }
		probe process.function("main") { println(substr(g[1], 1, 2)); g[1] = f(ubacktrace()) }'
	assert_output --partial 'the text of ubacktrace() can only be joined, stored and printed'
	assert_output --partial 'this looks inside it'
}

@test "interpreted handlers read the kernel's memory" {
	run -0 sonde trace -e 'probe oneshot {
		println(kernel_string(task_current()->comm))
		try { println(kernel_long(8)) } catch { println("fault") } }'
	assert_output $'sonde\nfault'
}

@test "@container_of leads back from a member, with or without &" {
	run -0 sonde trace -e 'probe oneshot { task = task_current()
		println(&@container_of(&task->se, "task_struct", se) == task, @container_of(&task->se, "task_struct", se)->pid == task->pid) }'
	assert_output 11
}

@test "switch_file() goes on to the next file, from either evaluator" {
	sonde trace -o out -c ./traced -e 'probe begin { log("a"); switch_file(); log("b") }
		probe process.function("main").call { log("c"); switch_file(); log("d") }'
	assert_equal "$(<out),$(<out.1),$(<out.2)" $'a,b\nc,d'
}
