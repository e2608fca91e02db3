#!/usr/bin/env bats
# The event off-cpu.  Load lengthens a wait, so the program's own clock gives the upper bounds.
# shellcheck disable=SC2030,SC2031 # teardown runs in the shell of its test

load helpers
load off_cpu

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build waiter
	[ "$(id -u)" != 0 ] || sonde record --event=cpu-clock,off-cpu -- ./waiter known >measured
}

setup() {
	need_root
	enter_test_folder
	cp -R "$BATS_FILE_TMPDIR"/* .
}

teardown() {
	[ -z "${target-}" ] || kill -KILL "$target" 2>/dev/null || :
	[ -z "${recorder-}" ] || kill -KILL "$recorder" 2>/dev/null || :
	[ ! -e daemon ] || sonde ctl --session-dir=daemon --shutdown
	[ -z "${shared-}" ] || rm -r "$shared"
}

fold_waits() {
	sonde export --format=folded event:off-cpu "$@" >folded
}

lost() {
	query "SELECT total(count) FROM losses JOIN loss_causes ON loss_causes.id = cause
		WHERE name = '$1'"
}

# has_waited MICROSECONDS REGEX [EXPORT-ARGUMENT]...
has_waited() {
	fold_waits "${@:3}" && (($(waited "$2") >= $1))
}

# bounce_unread ROUNDS: records them while sonde is stopped.  Sets elapsed, in microseconds.
bounce_unread() {
	mkfifo go ready
	sonde record --event=off-cpu --cpu-buffer-size=8 -- sh -c \
		"echo >ready; read -r _ <go; ./waiter bounce $1; echo >ready; read -r _ <go" 2>said 3>&- &
	recorder=$!
	read -r _ <ready
	kill -STOP "$recorder"
	local start=${EPOCHREALTIME/[.,]/}
	echo >go
	read -r _ <ready
	elapsed=$((${EPOCHREALTIME/[.,]/} - start))
	kill -CONT "$recorder"
	echo >go
	wait "$recorder"
	fold_waits comm:waiter
}

@test "sleeps and a contended mutex get their time, under whole stacks" {
	fold_waits
	assert_known_waits
	assert_share 0 0 ';(__)?schedule$|\[cut'
	assert_share 0 2 ';spin;'
	assert_between 102 150 "$(sonde export --format=json | jq '.events[1].count')" "the waits"
}

@test "a long wait is in every slice that it covers, and in none twice" {
	local fullest
	fullest=$(query "SELECT max(time) FROM (SELECT sum(weight) AS time FROM counts
		JOIN slices ON slices.id = slice JOIN events ON events.id = event
		WHERE name = 'off-cpu' GROUP BY slices.time, thread)")
	assert_equal "$fullest" 100000

	# A slice in the middle of both long waits has their time, though no wait begins in it.
	local from
	from=$(query "SELECT (slices.time - started) / 1e9 FROM counts JOIN slices ON slices.id = slice,
		runs WHERE event = 2 GROUP BY slices.time HAVING sum(weight) = 200000 AND sum(count) = 0 LIMIT 1")
	sonde export --format=folded "time:$from-$(awk "BEGIN { print $from + 0.1 }")" >folded
	assert_equal "$(waited ';long_sleep;') $(waited ';take_mutex;')" "100000 100000"
}

@test "reports show running and waiting side by side, and exports have the same microseconds" {
	fold_waits
	local all sleep
	all=$(waited .) sleep=$(waited ';long_sleep;')
	run -0 sonde report
	assert_line --regexp '^ +samples\| +%\| +usecs\| +%\|$'
	assert_line --regexp " $all 100.000 vmlinux\$"
	run -0 sonde report -l
	assert_line --regexp '^[1-9][0-9]* +[0-9.]+ +0 +0 .* spin$'
	assert_line --regexp '[0-9]{6} .* do_nanosleep$'
	run -0 sonde report --inclusive event:off-cpu
	assert_line --regexp "^0 +0 +$sleep .* long_sleep\$"
	run -0 sonde report -c -i long_sleep event:off-cpu
	assert_line --regexp "^  $sleep +100.000 .* measure\$"
	run -0 sonde report -X
	assert_output --partial "$all</count>"
	run -0 sonde annotate --source
	assert_output --partial 'Counted off-cpu events'
	run -0 sonde export --format=csv
	assert_line --regexp "^off-cpu,microseconds,long_sleep,.*,$sleep,[0-9.]+\$"
	assert_line --regexp '^cpu-clock,samples,spin,'
	run -0 sonde export --format=svg event:off-cpu
	assert_output --partial "long_sleep ($sleep microseconds"
	assert_equal "$(sonde export --format=json | jq -r '.events[1] | "\(.weight) \(.unit)"')" \
		"$all microseconds"
	run -0 sonde export --format=folded
	assert_output --partial "for another, add 'event:off-cpu'"
	refute_output --regexp ' [0-9]{6}'
	need go golang-go
	sonde export -o waits.pb.gz
	run -0 go tool pprof -top -unit=us -sample_index=off-cpu waits.pb.gz
	assert_line --regexp " ${sleep}us .* long_sleep\$"
}

@test "being preempted is not waiting" {
	sonde record --event=off-cpu,context-switches:1 -- taskset -c "$(usable_cpus | head -n 1)" ./waiter spin
	sonde export --format=folded event:context-switches >folded
	assert_between 5 100000 "$(waited ';keep_busy;')" "the preemptions"
	fold_waits
	assert_between 0 20000 "$(waited ';keep_busy;')"
	assert_between 100000 60000000 "$(waited ';main;.*pthread_.*join')"
}

@test "a wait that has not ended is counted so far, by record -p and by the daemon" {
	./waiter idle 3>&- &
	target=$!
	wait_until grep -q /waiter /proc/$target/maps
	sonde ctl --session-dir=daemon --start --no-vmlinux --event=off-cpu --callgraph=64 \
		--image=./waiter 3>&-
	rm -r sonde_data
	sonde record --event=off-cpu -p "$target" 2>said 3>&- &
	recorder=$!
	wait_until has_waited 1 ';usleep;' --session-dir=sonde_data
	local start=${EPOCHREALTIME/[.,]/}
	kill -USR1 "$target"
	wait_until has_waited 300000 ';park;'
	kill -TERM "$recorder"
	wait "$recorder"
	sonde ctl --session-dir=daemon --stop
	for folder in sonde_data daemon; do
		fold_waits --session-dir=$folder
		assert_between 300000 $((${EPOCHREALTIME/[.,]/} - start)) "$(waited ';main;park;')"
	done

	run -0 sonde stat -e off-cpu -p "$target" --duration=50ms
	assert_output --partial 'blocked already'
}

@test "a wait whose stack was lost keeps its time" {
	bounce_unread 300
	assert_equal "$(lost switch-records)" 0.0
	assert_between 100 700 "$(lost wait-stacks)"
	assert_between 1 $((2 * elapsed)) "$(waited '^waiter;\[cut: stack lost')"
	grep -q 'stacks of waits lost' said
}

@test "lost switches are counted, and leave no wait open" {
	bounce_unread 12000
	assert_between 1000 200000 "$(lost switch-records)"
	assert_between 1 $((2 * elapsed)) "$(waited .)"
	run -0 sonde report
	assert_output --partial 'some waiting time is missing'
}

@test "without call graphs, the one frame says what was waited for" {
	record_folded --event=off-cpu --callgraph=0 -- sleep 0.1
	assert_between 90000 60000000 "$(waited '^sleep;do_nanosleep$')"
}

@test "stat gives the total, also for a wait that goes on" {
	sonde stat -e off-cpu --format=json -o counts -- ./waiter known >measured
	assert_known_total counts
	run -0 sonde stat -e off-cpu --duration=300ms -- sleep 0.6
	assert_line --regexp '^ +[1-9][0-9]+\.[0-9]{2} ms  off-cpu$'
}

@test "without the privilege record refuses, and stat still counts" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs perf_event_paranoid at 2"
	shared=$(mktemp -d /tmp/sonde-test.XXXXXX)
	cp -r "$SONDE_BUILD"/{bin,libexec} "$shared"
	chown nobody "$shared"
	cd "$shared"
	local nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups bin/sonde)
	run -1 "${nobody[@]}" record --event=cpu-clock,off-cpu -- touch ran
	assert_output --regexp 'cannot open event off-cpu.*perf_event_paranoid=1.*sonde stat'
	assert [ ! -e ran ]
	run -0 "${nobody[@]}" events off-cpu
	assert_output --partial 'For sonde stat only'
	run -0 "${nobody[@]}" stat -e off-cpu -- sleep 0.1
	assert_line --regexp '^ +[1-9][0-9]+\.[0-9]{2} ms  off-cpu$'
}

@test "a count or a flag is refused" {
	for spec in off-cpu:1000 off-cpu:u; do
		run ! sonde record --event=$spec -- true
		assert_output --partial 'takes no count and no flags'
	done
}
