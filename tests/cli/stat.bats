#!/usr/bin/env bats
# sonde stat and ocount.  Hardware counters, CPU lists and the whole machine are in tests/guest.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build touch_pages
	export TOUCH=$PWD/touch_pages
}

teardown() {
	[ -z "${target-}" ] || kill "$target" 2>/dev/null || :
}

wait_for_text() {
	until [ -s "$1" ]; do sleep 0.05; done
}

# Sets target and second_thread.  Each thread then takes 3000 faults when ./go is opened.
start_waiting_target() {
	mkfifo go
	"$TOUCH" 3000 go >tid 3>&- &
	target=$!
	wait_for_text tid
	second_thread=$(<tid)
}

# count_waiting_target OCOUNT-ARGUMENT...: leaves the counts in ./counts.
count_waiting_target() {
	"$COMPAT/ocount" -e page-faults -b -f counts "$@" >said 3>&- &
	local counter=$!
	wait_for_text said
	: >go
	wait "$counter"
}

@test "stat counts a command with its threads and children" {
	sonde stat -e page-faults --format=json -o counts sh -c "'$TOUCH' 5000; '$TOUCH' 5000"
	assert_between 20000 21000 "$(jq '.counts[0].count' counts)" "page faults"
	assert_equal "$(jq '.counts[0].estimate' counts)" false
}

@test "stat without events shows CPU time, and either cycles or why not" {
	run -0 sonde stat "$TOUCH" 1000
	assert_line --regexp '^ +[0-9.]+ ms  task-clock +[0-9.]+ CPUs used$'
	assert_line --regexp '^ +2,[0-9]{3}  page-faults'
	assert_line --regexp '[0-9]  cycles|no counter for cycles'
}

@test "stat's kernel and user flags part the faults" {
	need_root
	sonde stat -e faults,faults:u,faults:1:0:1:0 --format=csv -o counts \
		dd if=/dev/zero of=/dev/null bs=1M count=1 status=none
	assert_equal "$(head -n 1 counts)" \
		seconds,cpu,tid,event,count,unit,estimate,percent_counted,metric,metric_unit
	read -r all user kernel < <(sed 1d counts | cut -d, -f5 | xargs)
	assert_equal $((user + kernel)) "$all"
	assert_between 256 400 "$kernel" "faults in the kernel"
}

@test "stat passes on the command's status, as a shell would" {
	run -7 sonde stat -e task-clock sh -c 'exit 7'
	assert_output --partial task-clock
	run -137 sonde stat -e task-clock sh -c 'kill -KILL $$'
	run -127 sonde stat -e task-clock no-such-program
	assert_output --partial "cannot run no-such-program"
	touch data
	run -126 sonde stat -e task-clock ./data
	refute_output --partial task-clock
}

@test "the command gets no descriptor or blocked signal from stat" {
	look='ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n'
	assert_equal "$(sonde stat -e task-clock -o counts bash -c "$look")" "$(bash -c "$look")"
}

@test "a bad event or output stops stat before the command runs" {
	echo kept >counts
	run -1 sonde stat -e page-fautls -o counts touch ran
	assert_output --partial "did you mean 'page-faults'?"
	assert_equal "$(<counts)" kept
	run -1 sonde stat -e page-faults -o no/such/folder touch ran
	assert_output --partial "cannot write no/such/folder"
	[ ! -e ran ]
	run -1 sonde stat -e page-faults -o /dev/full true
	assert_output --partial "No space left"
}

@test "wrong usage of stat exits 2" {
	run -2 sonde stat
	run -2 sonde stat -p 1x
	run -2 sonde stat -C 3-1
	run -2 sonde stat -i 0 true
	run -2 sonde stat -i 100:0 true
	run -2 sonde stat --separate-cpu true
	run -2 sonde stat --separate-thread true
	run -2 sonde stat -p $$ -r $$
	run -2 "$COMPAT/ocount" -p $$ true
	run -2 sonde stat -r $$ true
	assert_output --partial "does not repeat a command"
	run -1 sonde stat -e task-clock -p 2147483647
	assert_output --partial "there is no process 2147483647"
}

@test "a process is counted by thread, until it ends" {
	start_waiting_target
	count_waiting_target --process-list "$target,$target" --separate-thread
	assert_regex "$(<said)" "^ocount: Press Ctl-c or 'kill -SIGINT [0-9]+' to stop counting$"
	assert_equal "$(cut -d, -f1 counts | sort | xargs)" \
		"$(printf '%s\n' "$target" "$second_thread" | sort | xargs)"
	while IFS=, read -r _ _ count percent; do
		assert_between 3000 3100 "$count" "a thread's faults"
		assert_equal "$percent" 100.00
	done <counts
}

@test "a thread is counted without the others" {
	start_waiting_target
	run -1 sonde stat -e task-clock -p "$second_thread"
	assert_output --partial "--thread-list"
	count_waiting_target --thread-list "$second_thread"
	assert_between 3000 3100 "$(cut -d, -f2 counts)" "the thread's faults"
}

@test "intervals add up to the whole, and can be limited" {
	sonde stat -e page-faults -i 20 --format=json -o counts \
		sh -c "'$TOUCH' 2000; until [ \$(wc -l <counts) -ge 2 ]; do sleep 0.2; done; '$TOUCH' 2000"
	assert_between 3 100000 "$(wc -l <counts)" "the number of intervals"
	assert_between 8000 11000 "$(jq -s 'map(.counts[0].count) | add' counts)" "page faults"

	start_waiting_target
	run -0 "$COMPAT/ocount" -e task-clock -b -i 100:2 -p "$target"
	assert_equal "$(grep -cE '^timestamp,[0-9]+$' <<<"$output")" 2
	assert_equal "$(grep -cE '^task-clock,[0-9]+,100.00$' <<<"$output")" 2
}

@test "SIGINT, --duration and a command each end a count of another process" {
	start_waiting_target
	sonde stat -e task-clock -p "$target" >counts 2>said 3>&- &
	wait_for_text said
	kill -INT $!
	wait $!
	assert_regex "$(<counts)" "Counts for process $target, .* ms  task-clock"
	run -0 sonde stat -e task-clock -p "$target" --duration=50ms
	assert_output --partial " ms  task-clock"
	run -3 sonde stat -e task-clock -p "$target" sh -c 'exit 3'
	assert_output --partial "Counts for process $target"
	kill -0 "$target"
}

@test "SIGTERM reaches the command, and the counts are kept" {
	sonde stat -e task-clock -o counts sh -c 'echo >started; exec sleep 100' 3>&- &
	wait_for_text started
	kill -TERM $!
	wait $! || status=$?
	assert_equal "$status" 143
	assert_regex "$(<counts)" task-clock
}

@test "ocount keeps its layout and its specs without a count" {
	run -0 --separate-stderr "$COMPAT/ocount" --events page-faults:0:0:1 "$TOUCH" 1000
	assert_line -n 0 --regexp '^Events were actively counted for [0-9.]+ (nano)?seconds\.$'
	assert_line -n 1 "Event counts (actual) for $TOUCH:"
	assert_line -n 2 $'\tEvent                     Count                    % time counted'
	assert_line -n 3 --regexp $'^\tpage-faults:0:0:1 {9}2,[0-9]{3} {20}100.00$'
}

@test "stat warns where a flag does not give what it says" {
	run -0 sonde stat -e task-clock:u,cs:u true
	assert_output --partial "task-clock:u is user and kernel time together"
	assert_output --partial "cs:u is always 0"
	run -0 sonde stat -e task-clock,faults:u true
	refute_output --partial warning
}
