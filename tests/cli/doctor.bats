#!/usr/bin/env bats
# sonde doctor: its answers are those that the commands get.  The guests lack other things.

load helpers

teardown() {
	remove_nobodys_folder
}

# assert_agrees NAME COMMAND...: ./answers says yes if COMMAND works, and else gives its remedy.
assert_agrees() {
	local name=$1 remedy
	shift
	if "$@" 2>said; then
		grep "^yes  $name " answers
	else
		remedy=$(grep -A 2 "^no   $name " answers | sed -n 's/^ *fix: //p')
		grep -F -- "${remedy:?}" said
	fi
}

# The kernel sums each user's locked memory, and other tests record as nobody at the same time.
as_loner() {
	setpriv --reuid=64124 --regid=nogroup --clear-groups "$@"
}

@test "the doctor agrees with the commands, for root" {
	need_root
	build split
	sonde doctor >answers
	assert_agrees 'own programs' sonde record -e cpu-clock -- true
	assert_agrees PMU sonde record -e cycles -- true
	assert_agrees tracefs sonde stat -e tracepoint:sched:sched_process_exec true
	assert_agrees uprobes sonde stat -e uprobe:./split:main ./split 1
	assert_agrees kprobes sonde stat -e kprobe:vfs_read true
	assert_agrees eBPF sonde syscalls -o /dev/null true
	grep '^yes  libc debug file ' answers
}

@test "the doctor agrees with the commands, without root or locked memory" {
	need_root
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs perf_event_paranoid at 2"
	enter_nobodys_folder
	chown 64124 .
	as_loner prlimit --memlock=0 bin/sonde doctor >answers
	run grep -E '^no   (kernel time|whole machine|locked memory|eBPF) ' answers
	assert_equal "${#lines[@]}" 4
	assert_agrees 'kernel time' as_loner bin/sonde stat -e cpu-clock:k true
	assert_agrees eBPF as_loner bin/sonde syscalls true
	as_loner prlimit --memlock=0 bin/sonde record -- true 2>said
	grep -F -- "$(grep -A 2 '^no   locked memory' answers | sed -n 's/^ *fix: /  /p')" said
	grep 'perf_event_mlock_kb=' answers
}
