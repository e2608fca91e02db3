#!/usr/bin/env bats
# report --waits, and threads that are blocked already, on tests/programs/shop_floor.c.
# shellcheck disable=SC2030,SC2031 # teardown runs in the shell of its test

load helpers
load off_cpu

all_are_blocked() {
	[ "$(cat /proc/"$1"/task/*/stat | grep -c ') S ')" = 14 ]
}

switches() {
	local task
	for task in /proc/"$1"/task/*; do
		[[ $(<"$task/comm") != @(idler|dozer|hanger) ]] || grep ctxt_switches "$task/status"
	done
}

# One look can find each thread blocked while a lock is still being handed on.
is_settled() {
	switches "$1" >switches_before
	all_are_blocked "$1" && all_are_blocked "$1" && switches "$1" | cmp - switches_before
}

# has_waits THREADS
has_waits() {
	[ "$(query 'SELECT count(DISTINCT thread) FROM counts')" = "$1" ]
}

# Attaches once all 14 threads are blocked, and has them do one round.  With frame pointers in the
# program and none in the C library, the stacks need more registers than /proc gives.
setup_file() {
	[ "$(id -u)" = 0 ] || return 0
	cd "$BATS_FILE_TMPDIR" || return
	build shop_floor -O0 -fno-omit-frame-pointer
	mkfifo orders
	timeout 200 ./shop_floor <orders >said 3>&- &
	local guard=$! target recorder orders
	exec {orders}>orders
	wait_until grep -q ready said
	target=$(pgrep -P "$guard")
	wait_until is_settled "$target"
	sonde record --event=off-cpu -p "$target" 3>&- {orders}>&- &
	recorder=$!
	wait_until has_waits 14
	echo >&"$orders"
	wait_until grep -q 'done' said
	kill -TERM "$recorder"
	wait "$recorder"
	switches "$target" >switches_after
	exec {orders}>&-
	wait "$guard"
}

setup() {
	need_root
	enter_test_folder
	cp -R "$BATS_FILE_TMPDIR"/{sonde_data,shop_floor,switches_*} .
}

teardown() {
	[ -z "${target-}" ] || kill -KILL "$target" 2>/dev/null || :
}

# paragraph REGEX: those of ./shown that match, each on one line with single blanks.
paragraph() {
	PATTERN=$1 awk -v RS= '{ gsub(/[ \n]+/, " ") } $0 ~ ENVIRON["PATTERN"]' shown
}

seconds_of() {
	paragraph "$1" | awk '{ sum += $1 } END { print sum + 0 }'
}

@test "threads that are blocked throughout are counted, with whole stacks, and are not woken" {
	sonde export --format=folded >folded
	local each
	each=$(waited '^dozer;.*;start_thread;doze;.*nanosleep')
	assert_between 400000 600000000 "$each"
	assert_equal "$(waited '^hanger;.*;start_thread;hang;.*mutex_lock;.*futex')" "$each"
	assert_equal "$(waited '^idler;.*;start_thread;await_work;.*cond_wait;.*futex')" $((10 * each))
	assert_between 1 "$each" "$(waited '^shop_floor;_start;.*;main;getchar;.*pipe_read')"
	assert_share 0 0 '\[cut'
	cmp switches_before switches_after
}

@test "a contended mutex is named, with the function that waits and the one that held it" {
	sonde report --waits >shown
	run paragraph 'lock ledger\+0x28 in shop_floor'
	assert_output --regexp '1 thread of clerk, 1 wait, in: .*mutex_lock post_entry clerk .*% ended by shop_floor, in: .*mutex_unlock.* audit main'
	assert_between 0.1 600 "$(seconds_of 'lock ledger')"
	assert_regex "$(paragraph 'lock forgotten_lock in')" 'hanger, blocked throughout, in: .* hang '
	sonde report --waits -g comm:clerk >shown
	assert_regex "$(paragraph 'lock ledger')" ' audit shop_floor.c:[0-9]+ '
	assert_equal "$(paragraph forgotten_lock)" ''
}

@test "time is grouped by reason, and idle waits are set apart" {
	sonde report --waits -t 0 >whole
	sed '/^Idle, by stack/,$d' whole >shown
	assert_regex "$(paragraph 'held up, by reason')" 'by reason [0-9.]+ [0-9.]+% lock '
	assert_regex "$(paragraph ' await_reply ')" '% network .*% ended by shop_floor, in: .* reply main'
	assert_regex "$(paragraph 'waiting for a CPU')" '% run queue '
	assert_equal "$(paragraph ' (doze|await_work|getchar) ')" ''
	# A file system in memory has nothing to wait for.
	[ "$(stat -f -c %T "$BATS_FILE_TMPDIR")" = tmpfs ] || assert_regex "$(paragraph ' save ')" '% disk '
	sed '1,/^Idle, by stack/d' whole >shown
	assert_regex "$(paragraph ' await_work ')" '% condition 10 threads of idler, blocked throughout'
	assert_regex "$(paragraph ' doze ')" '% sleep '
	assert_regex "$(paragraph ' getchar ')" '% input '
}

@test "the reasons are the same without the C library's debug file" {
	unshare --mount sh -c 'mount -t tmpfs none /usr/lib/debug; sonde report --waits -t 0' >whole
	sed '/^Idle, by stack/,$d' whole >shown
	assert_regex "$(paragraph ' post_entry ')" '% lock ledger.* libc.so.6\+0x'
	assert_equal "$(paragraph 'lock (held|finished) ')" ''
	sed '1,/^Idle, by stack/d' whole >shown
	assert_regex "$(paragraph 'thread of clerk')" '% condition '
}

@test "the reasons have all the time of off-cpu, and timers are seen to end sleeps" {
	assert_equal "$(query 'SELECT sum(blocked + queued) FROM waits WHERE stack')" \
		"$(query 'SELECT sum(weight) FROM samples')"
	assert_between 1 100000 "$(query 'SELECT sum(ended) FROM waits WHERE waker_stack AND waker IS NULL')"
}

@test "threads that share one CPU wait in the run queue, and a join is idle" {
	build waiter
	rm -r sonde_data
	sonde record --event=off-cpu -- taskset -c "$(usable_cpus | head -n 1)" ./waiter spin
	sonde report --waits >shown
	assert_between 0.05 600 "$(seconds_of '% run queue .*waiting for a CPU')"
	assert_regex "$(paragraph 'idle, by reason')" '% thread or child'
}

@test "--waits needs off-cpu, and goes with no other view" {
	run -2 sonde report --waits -l
	assert_output --partial 'a view of its own'
	build split
	sonde record --session-dir=busy -- ./split 50
	run -1 sonde report --waits --session-dir=busy
	assert_output --partial 'sonde record --event=off-cpu'
}

@test "without eBPF a blocked thread still has its stack, and notes say what is missing" {
	sleep 300 3>&- &
	target=$!
	wait_until grep -q nanosleep "/proc/$target/wchan"
	rm -r sonde_data
	setpriv --bounding-set=-bpf,-sys_admin sonde record --event=off-cpu -p "$target" 2>said 3>&- &
	local recorder=$!
	wait_until has_waits 1
	kill "$target"
	wait "$recorder"
	assert_regex "$(<said)" 'who ends each wait: that needs root.*blocked already have no kernel frames'
	sonde report --waits >shown
	assert_regex "$(paragraph '1 thread of sleep, .* in:')" '% sleep .*nanosleep .*_start'
}
