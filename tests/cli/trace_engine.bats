#!/usr/bin/env bats
# The eBPF back end of sonde trace.  Every script keeps to the command that it starts.
# shellcheck disable=SC2016 # the dollars are the scripts'

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build hundreds -O0
	mv hundreds hundreds_O0
	build hundreds
	build traced
}

setup() {
	need_root
	enter_test_folder
	cp "$BATS_FILE_TMPDIR"/* .
}

@test "random scripts print the same in the kernel as in the interpreter" {
	for seed in 1 2 47 48; do
		python3 "$BATS_TEST_DIRNAME/random_script.py" "$seed" 12 >"$seed.stp"
	done
	"$BATS_TEST_DIRNAME/scripts/compare" [0-9]*.stp
}

@test "each kind of probe point fires" {
	"$BATS_TEST_DIRNAME/scripts/run" interpreter "$BATS_TEST_DIRNAME/scripts/probes.cases"
}

@test "hundreds of functions give their points and their arguments, at -O0 and -O2" {
	for n in {100..399}; do
		printf 'f%d a%d=%#x b%d=%#x\n' "$n" "$n" "$n" "$n" $((2 * n))
	done >expected
	for program in hundreds hundreds_O0; do
		sonde trace -c "./$program" -o printed -e 'probe process.function("*").call {
			log(pp()); log(probefunc() . " " . $$parms) }'
		grep '^f[0-9]' printed | diff expected -
		grep -qE "^process\(\"$PWD/$program\"\)\.function\(\"main@/.*/hundreds\.c:[0-9]+\"\)\.call$" printed
	done
}

@test "two threads that hit a probe a million times each give exact totals" {
	run -0 sonde trace -c './traced calls 1000000' -e 'global n, total
		probe kernel.trace("sys_enter") {
			if (pid() != target() || tid() == pid() || $id != $1) next
			n[execname(), tid()]++; total++
		}
		probe end { foreach ([name, t] in n) println(name, " ", n[name, t]); println(total) }' \
		"$(gcc -E -P -include sys/syscall.h - <<<SYS_getppid | tail -n 1)"
	assert_output $'traced 1000000\ntraced 1000000\n2000000'
}

@test "globals that handlers also read are exact too" {
	run -0 sonde trace -c './traced threads 50000' -e 'global n, total, s, last
		probe process.function("tick").call {
			if (++n[$round % 100] + ++total < 0) next
			s <<< $round; last = @max(s)
		}
		probe end { printdln(" ", n[0], n[99], total, @count(s), @min(s), @max(s), @variance(s), last) }'
	assert_output '1000 1000 100000 100000 0 49999 208335416 49999'
}

@test "a timer that deletes from arrays that handlers also read loses no update" {
	for deletion in 'delete n; delete s' 'delete n[0, *]; delete s[0, *]'; do
		run -0 sonde trace -DMAXACTION=9999 -c './traced threads 100000' -e 'global n, s, total, count, sum, ones
			probe process.function("tick").call {
				k = $round % 5; n[0, k]++; s[0, k] <<< k
				if (n[0, k] + @avg(s[0, k]) < 0 || ++n[1, 0] < 0) println("negative")
			}
			probe timer.ms(1), end {
				foreach ([j, k] in n[0, *]) total += n[j, k]
				foreach ([j, k] in s) { count += @count(s[j, k]); sum += @sum(s[j, k]) }
				if (@count(s[0, 1])) ones += @hist_log(s[0, 1])[65]
				'"$deletion"'
			}
			probe end(1) { printdln(" ", total, count, sum, ones) }'
		assert_output '200000 200000 400000 40000'
	done
}

@test "a timer's delete loses no update in arrays that wrap, or that handlers assign and prune" {
	run -0 sonde trace -c './traced threads 50000' -e 'global added%, read%, assigned, pruned, scalar, sums
		probe process.function("tick").call {
			k = $round % 5; added[k]++; read[k]++; assigned[k]++; pruned[k]++; scalar++
			assigned[-1] = read[k]; pruned[-tid()]++; delete pruned[-tid()]
			if ($round < 0) scalar = 0
		}
		probe timer.ms(1), end {
			for (k = 0; k < 5; k++) {
				sums[1] += added[k]; sums[2] += read[k]; sums[3] += assigned[k]; sums[4] += pruned[k]
			}
			sums[5] += scalar
			delete added; delete read; delete assigned; delete pruned; delete scalar
		}
		probe end(1) { foreach (i+ in sums) println(sums[i]) }'
	assert_output "$(printf '100000\n%.0s' {1..5})"
}

# Has ./traced call tick(1) in the midst of an interpreted handler, which waits to see it in memory.
# The arguments are the array, and what is done at tick(0), at tick(1) and in that handler.
race_with_handler() {
	sonde trace -DMAXACTION=2000000000 -c './traced prompted' -e "global $1, flag, ran
		probe process.function(\"tick\").call {
			if (\$round) { $3 } else { $2; flag = &@var(\"answer\") }
		}
		probe timer.ms(10) {
			if (!flag || ran++) next
			$4
			warn(\"go\")
			while (user_long(flag) == 42) continue
		}
		probe timer.ms(10) { if (ran) exit() }
		probe end, error { foreach (k+ in a) println(k, \"=\", a[k]) }" 2>prompt
}

@test "what a handler assigns or adds while a timer deletes is there afterwards" {
	run -0 race_with_handler a 'a[1] = 7; a[2] = 7; a[3] = 7; a[4] = 7' 'a[1] = 7; a[2]++; delete a[3]' 'delete a'
	assert_output $'1=7\n2=1'
}

@test "an update that is carried over into a full array is an error, unless the array wraps" {
	run -1 race_with_handler 'a[1]' 'a[1] = 7' 'a[1]++' 'delete a; a[2] = 5'
	assert_regex "$(<prompt)" 'ERROR: Array overflow'
	run -0 race_with_handler 'a%[1]' 'a[1] = 7' 'a[1]++' 'delete a; a[2] = 5'
	assert_output 2=5
}

@test "a timer and handlers add samples to one element, and none is lost" {
	run -0 sonde trace -c './traced threads 50000' -e 'global s, added
		probe process.function("tick").call { s[0] <<< 1; if (@count(s[0]) < 0) println("negative") }
		probe timer.ms(1), end { s[0] <<< -5; s[0] <<< 7; added += 2 }
		probe end(1) { printdln(" ", @count(s[0]) - added, @sum(s[0]) - added, @min(s[0]), @max(s[0])) }'
	assert_output '100000 100000 -5 7'
}

@test "output of two threads comes in order of time, each hit's in one piece" {
	sonde trace -c './traced threads 10000' -o printed -e 'probe process.function("tick").call {
		printf("%d %d", gettimeofday_ns(), tid()); printf(" %d\n", tid()) }'
	assert_equal "$(awk 'NF == 3 && $2 == $3' printed | wc -l)" 20000
	sort -c -s -n -k 1,1 printed
}

@test "output that finds no room is counted" {
	run -0 --separate-stderr sonde trace -s 1 -o printed -c './traced threads 500' -e '
		probe process.function("tick").call { print_ubacktrace(); for (i = 0; i < 200; i++) printf("%s\n", wide) }
		global wide probe begin { wide = sprintf("%500s", "x") }'
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr =~ ([0-9]+)[^0-9]*dropped|dropped[^0-9]*([0-9]+) ]] || fail "no count in: $stderr"
	assert_equal $((BASH_REMATCH[1] + BASH_REMATCH[2] + $(grep -cE 'x$| : tick\+' printed))) 201000
}

@test "a stack without frame pointers is whole, though its process has ended" {
	run -0 sonde trace -c 'sh -c "./traced deep; true"' -e 'probe process("./traced").function("tick").call {
		print_ubacktrace(); println(" . : ", usymname(addr())) }'
	assert_regex "$(awk '{ sub(/\+.*/, "", $3); printf "%s ", $3 }' <<<"$output")" \
		'^tick (descend ){10}outer main .*_start tick $'
}

@test "return probes do not cut a stack" {
	sonde trace -c './traced deep' -o plain -e 'probe process.function("tick").call { print_ubacktrace() }'
	sonde trace -c './traced deep' -o probed -e '
		probe process.function("tick").call, process.function("descend").return { print_ubacktrace() }
		global n probe process.function("outer").return, process.function("main").return { n++ }
		probe end { if (n != 2) error("a return was missed") }'
	# The stack at tick(), and then what each return leaves of it.
	for first in 1 {3..12}; do
		tail -n "+$first" plain
	done | cut -d ' ' -f 3- >expected
	assert_equal "$(grep -c ': _start+' expected)" 11
	cut -d ' ' -f 3- probed | diff expected -
}

@test "a tracepoint prints the kernel's stack" {
	run -0 sonde trace -c ./traced -e 'probe kernel.trace("sched_process_exit") {
		if (pid() == target()) print_backtrace() }'
	assert_line --regexp '^ 0xffff[0-9a-f]+ : do_exit\+0x[0-9a-f]+/0x[0-9a-f]+ \[kernel\]$'
}

@test "process probes keep to the target, also in a pid namespace" {
	local script='global n probe process("./traced").function("tick").call { n++ } probe end { println(n) }'
	run -0 sonde trace -c './traced family' -e "$script probe begin { system(\"./traced threads 1000\") }"
	assert_output 3
	run -0 unshare --pid --fork --mount-proc sonde trace -c './traced family' -e "$script"
	assert_output 3
}

@test "what the kernel cannot run is refused in the script's terms" {
	{
		echo 'probe process.function("main") {'
		printf 's = sprintf("%%5d%%s", %d, s)\n' {1..900}
		echo 'println(s) }'
	} >large.stp
	run -1 sonde trace -c ./traced large.stp
	assert_output --partial 'large.stp:1:7: this handler is too large for the kernel'
	run -1 sonde trace -c ./traced -e 'probe process.function("main") { println(strlen(usymname(addr()))) }'
	assert_output --partial 'the text of usymname() can only be joined, stored and printed'
	run -1 sonde trace -DMAXACTION=99999 -c ./traced -e 'global a[20000] probe process.function("main") {
		for (i = 0; i < 17000; i++) a[i] = i; foreach (k in a) println(k) }'
	assert_output --partial 'more than 16384 elements to walk in the kernel'
}

@test "arrays that would exhaust the machine's memory are refused" {
	run -1 sonde trace -DMAXSTRINGLEN=65536 -c ./traced -e 'global a[16000000]
		probe process.function("main") { a["a", "b"] = "c" }'
	assert_output --partial "over half of this machine's memory"
}

@test "the command keeps its limit on open files, though the script needs more" {
	run -0 prlimit --nofile=100:200 sonde trace -c 'grep open.files /proc/self/limits' \
		-e 'probe kernel.trace("sched_process_exit") { if (pid() == target()) println("ended") }'
	assert_line --regexp '^Max open files +100 +200 '
}

@test "a glob passes over an instruction that takes no uprobe" {
	[ "$(uname -m)" = x86_64 ] || skip 'the instruction is x86'
	echo 'int n; __attribute__((noinline)) void locked(void) { __sync_fetch_and_add(&n, 1); }
		int main(void) { locked(); return 0; }' >locked.c
	gcc -g -O2 -fcf-protection=none -o locked locked.c
	run -0 sonde trace -c ./locked -e 'probe process.function("*") { println(ppfunc()) }'
	assert_output main
	run -1 sonde trace -c ./locked -e 'probe process.function("locked") { println(1) }'
	assert_output --partial 'locked cannot be probed'
}
