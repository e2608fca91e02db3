#!/usr/bin/env bats
# sonde record: what it records, how it ends, and what it says.
# shellcheck disable=SC2030,SC2031 # teardown runs in the shell of its test

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build split
}

setup() {
	enter_test_folder
	cp "$BATS_FILE_TMPDIR/split" .
}

teardown() {
	[ -z "${target-}" ] || kill "$target" 2>/dev/null || :
	[ -z "${recorder-}" ] || kill -KILL "$recorder" 2>/dev/null || :
	[ -z "${cgroup-}" ] || wait_until rmdir "$cgroup/inner" "$cgroup"
	remove_nobodys_folder
}

start_target() {
	./split 600000 3>&- &
	target=$!
	wait_until grep -q /split /proc/$target/maps
}

# start_recorder ARGUMENT...: returns once samples are in the session.  Its messages go to ./said.
start_recorder() {
	sonde record "$@" 2>said 3>&- &
	recorder=$!
	wait_until has_samples
}

has_samples() {
	[ "$(total)" -gt 0 ]
}

total() {
	query 'SELECT coalesce(sum(count), 0) FROM samples'
}

lost() {
	query "SELECT coalesce(sum(count), 0) FROM losses JOIN loss_causes ON cause = loss_causes.id
		WHERE name = '$1'"
}

worker() {
	pgrep -P "$recorder" -x sonde-worker
}

# Stored plus lost is what the kernel counted, for an event that is sampled every time.
assert_nothing_unaccounted() {
	assert_equal "$(query "SELECT (SELECT sum(count) FROM counts) + coalesce(sum(count), 0) FROM losses
		JOIN loss_causes ON cause = loss_causes.id WHERE name != 'process-records'")" \
		"$(query 'SELECT sum(value) FROM event_times')"
}

@test "a 6:3:1 program is reported so, with the right total, on each CPU" {
	for cpu in $(usable_cpus); do
		record_folded --event=cpu-clock:1000000 -- taskset -c "$cpu" ./split 1000
		assert_split "$(query "SELECT sum(count) FROM samples WHERE cpu = $cpu")"
	done
}

@test "it ends with one line, and passes on the exit status" {
	run -7 sonde record -e cpu-clock -- sh -c './split 50; exit 7'
	assert_output --regexp \
		'^sonde: [0-9]+ samples, [0-9.]+% whole stacks, none lost; next: sonde report -l$'
	assert_output --partial "$(total) samples"
	run -137 sonde record --session-dir='odd dir' -- sh -c './split 50; kill -KILL $$'
	assert_output --partial "next: sonde report -l --session-dir='odd dir'"
}

@test "the command keeps its input, output, signals and descriptors" {
	local show='cat; grep "^Sig[BI]" /proc/self/status; ls /proc/self/fd; ulimit -n'
	run -0 --separate-stderr sonde record -- sh -c "$show" <<<typed
	assert_output "$(sh -c "$show" <<<typed)"
}

@test "the earlier session is kept, and a command that cannot run costs none" {
	sonde record -- ./split 100
	sonde record -- ./split 300
	cp sonde_data/current.db sonde_data/previous.db .
	run -127 sonde record -- ./no-such-program
	assert_output --partial no-such-program
	cmp current.db sonde_data/current.db
	cmp previous.db sonde_data/previous.db
	sonde report -l session:previous | grep -q six
	before=$(total)
	sonde record --append -- ./split 100
	assert_samples $((before + 50)) $((before + 200)) "$(total)"
}

@test "several events at once, each with its count and flags" {
	need_root
	sonde record -e cpu-clock:500000:0:0:1 -e task-clock:250000:0:1:0 -e page-faults:10 -- \
		sh -c './split 200; head -c 50M /dev/urandom | tail -c 40M >/dev/null'
	in_kernel() {
		query "SELECT round(100.0 * sum(count * (image = 'vmlinux' OR image LIKE '%.ko')) / sum(count))
			FROM samples WHERE event = '$1'"
	}
	assert_equal "$(in_kernel cpu-clock)" 0.0
	assert_between 99 100 "$(in_kernel task-clock)"
	faults=$(query "SELECT sum(value) FROM event_times JOIN events ON events.id = event
		WHERE name = 'page-faults'")
	assert_between $((faults - 200)) "$faults" \
		"$(query "SELECT sum(weight) FROM samples WHERE event = 'page-faults'")"
}

@test "-F sets the rate, --slice the slices, and --no-callgraph leaves one frame" {
	sonde record -e cpu-clock -F 200 --slice=1h --no-callgraph -- ./split 1000
	assert_samples 180 220 "$(total)"
	assert_equal "$(query 'SELECT count(DISTINCT time) FROM samples')" 1
	assert_equal "$(query 'SELECT count(parent) FROM stacks')" 0
	assert_between "$(($(date +%s) - 300))" "$(date +%s)" "$(query 'SELECT max(time) / 1e9 FROM samples')"
}

@test "--duration ends the recording of a process, which runs on" {
	start_target
	record_folded -p "$target" --duration=500ms
	assert_share 90 100 '^split;_start;.*;main;work;six(;|$)'
	assert_equal "$(query 'SELECT DISTINCT pid FROM samples')" "$target"
	kill -0 "$target"
}

@test "--duration ends a command" {
	run -0 sonde record --duration=300ms -- ./split 600000
	has_samples
}

@test "the session can be read while it grows, and Ctrl-C keeps it" {
	start_target
	start_recorder -p "$target"
	sonde report -l | grep -q six
	kill -INT "$recorder"
	wait "$recorder"
	grep -q "$(total) samples" said
	run ls sonde_data
	assert_output $'current.db\nimages\nlock'
}

@test "a command that ignores Ctrl-C is not left running on the terminal" {
	need script bsdutils
	# Without exec, a $SHELL such as dash would stay, and die of the signal itself.
	{ wait_until has_samples && printf '\003'; } |
		script -qec "exec sonde record -- sh -c 'trap \"\" INT; echo \$\$ >pid; exec ./split 600000'" said
	grep -q 'samples, ' said
	[ ! -e "/proc/$(cat pid)" ]
}

@test "the recording of a process ends with it" {
	start_target
	start_recorder -p "$target"
	kill "$target"
	wait "$recorder"
}

@test "a second recorder in the same folder is refused" {
	start_target
	start_recorder -p "$target"
	run -1 sonde record -- ./split 10
	assert_output --partial 'another sonde is recording into ./sonde_data'
}

@test "a cgroup, with those below it" {
	need_root
	local tree name=sonde-test-$$
	tree=$(awk '$3 == "cgroup2" { two = $2 } $3 == "cgroup" && $4 ~ /perf_event/ { one = $2 }
		END { print one ? one : two }' /proc/self/mounts)
	[ -n "$tree" ] || skip "no cgroup tree is mounted"
	mkdir "$tree/$name" || skip "cgroups cannot be made here"
	cgroup=$tree/$name
	mkdir "$cgroup/inner"
	start_target
	record_folded --cgroup="/$name" -- sh -c "echo \$\$ >$cgroup/inner/cgroup.procs; ./split 300"
	assert_share 85 100 '^split;_start;.*;main;work;'
	assert_equal "$(query "SELECT count(*) FROM samples WHERE pid = $target")" 0
	assert_equal "$(query "SELECT DISTINCT cgroup FROM samples WHERE comm = 'split'")" "/$name/inner"
	run -1 sonde record --cgroup=/no/such/group
	assert_output --partial "there is no cgroup '/no/such/group'"
}

@test "--image keeps a program's samples, or those in a library" {
	need_root
	cp split other
	record_folded --image=./split -- sh -c './split 200; ./other 200'
	assert_share 100 100 '^split;'
	gcc -O2 -DNAME=alpha -shared -fPIC -o alpha.so "$PROGRAMS/named.c"
	build lives
	record_folded --image=alpha.so -- sh -c './lives libraries ./alpha.so; ./other 200'
	assert_equal "$(query 'SELECT DISTINCT image FROM samples')" "$PWD/alpha.so"
	assert_share 90 100 '^lives;_start;.*;main;libraries;run;alpha$'
}

@test "without root it profiles user code, and says so once" {
	need_root
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs perf_event_paranoid at 2"
	enter_nobodys_folder split
	run -0 as_nobody bin/sonde record -- ./split 300
	assert_equal "$(grep -c 'only user code is sampled' <<<"$output")" 1
	as_nobody bin/sonde export --format=folded >folded
	assert_share 95 100 '^split;_start;.*;main;work;'
	assert_share 0 0 do_syscall
	run -0 as_nobody prlimit --memlock=0 bin/sonde record -- ./split 300
	assert_output --partial 'locked memory is short'
	assert_output --regexp ' [1-9][0-9]+ samples, '
	start_target
	run -1 as_nobody bin/sonde record -p "$target"
	assert_output --partial 'needs root'
}

@test "the worker has no privileges, and cannot be inspected" {
	need_root
	start_target
	start_recorder -p "$target"
	run grep -E '^(Uid|CapEff|CapPrm|NoNewPrivs):' "/proc/$(worker)/status"
	assert_output --regexp $'^Uid:(\t65533){4}\nCapPrm:\t0+\nCapEff:\t0+\nNoNewPrivs:\t1$'
	run -1 setpriv --reuid=65533 --regid=65533 --clear-groups cat "/proc/$(worker)/maps"
}

@test "samples that overflow the ring are counted as lost" {
	mkfifo go ready
	sonde record -e page-faults:1 --cpu-buffer-size=8 -- sh -c \
		'echo >ready; read -r _ <go; head -c 20M /dev/zero | tail -c 15M >/dev/null; echo >ready' 2>said 3>&- &
	recorder=$!
	read -r _ <ready
	kill -STOP "$recorder"
	echo >go
	read -r _ <ready
	kill -CONT "$recorder"
	wait "$recorder"
	assert_between 1000 1000000 "$(lost ring-full)"
	assert_nothing_unaccounted
	grep -q "$(lost ring-full) samples lost (the kernel's ring was full)" said
	run sonde report
	assert_output --partial "$(lost ring-full) samples lost"
}

@test "a worker that dies is replaced, and what it held is counted as lost" {
	start_recorder -e page-faults:1 -- sh -c 'until [ -e enough ]; do ./split 20; done; cp split last; ./last 1'
	# One that is killed just after a commit holds nothing.
	kill_worker_and_see_loss() {
		kill -KILL "$(worker)" && sleep 1.5 && [ "$(lost worker-failed)" -gt 0 ]
	}
	wait_until kill_worker_and_see_loss
	touch enough
	wait "$recorder"
	grep -q 'the unwinding process failed (Killed), and is started again' said
	assert_nothing_unaccounted
	sonde export --format=folded >folded
	grep -q '^last;_start;' folded
}

@test "bad arguments get the cause and the remedy" {
	run -2 sonde record
	assert_output --partial 'nothing to record'
	run -2 sonde record -F 0 -- true
	assert_output --partial "invalid value '0' for --frequency"
	run -2 sonde record --callgraph 5 -- true
	assert_output --partial -- --callgraph=5
	run -2 sonde record --stack-size=1M -- true
	assert_output --partial "64K"
	run -2 sonde record -p 1 --cgroup=/x
	assert_output --partial 'more than one'
	run -1 sonde record -p 2147483647
	assert_output --partial 'there is no process 2147483647'
	run -1 sonde record -e cpu-clok -- true
	assert_output --partial 'cpu-clock'
	run -1 sonde record --image=./absent -- true
	assert_output --partial 'there is no file ./absent'
	echo '#!/bin/sh' >script
	run -1 sonde record --image=./script -- true
	assert_output --partial 'script is a script'
	run -2 sonde recrod
	assert_output --partial "did you mean 'record'"
	[ ! -e sonde_data ]
}

@test "operf has its own flags and folder" {
	run -0 "$COMPAT/operf" -g -t -e cpu-clock:1000000 ./split 200
	assert_line 'operf: Profiler started'
	assert_line 'Profiling done.'
	grep -q 'samples' oprofile_data/samples/operf.log
	"$COMPAT/operf" -a ./split 100
	assert_equal "$(query 'SELECT group_concat(max_depth > 0) FROM runs' oprofile_data)" 1,0
	run -2 "$COMPAT/operf" --pid $$ ./split
	run -0 "$COMPAT/operf" -u
	assert_output --partial 'Usage: operf'
}
