#!/usr/bin/env bats
# The daemon through crashes, full disks, slow readers, overload and months of running.
# SONDE_SOAK=1 gives the test of memory its full size.
# shellcheck disable=SC2030,SC2031,SC2154 # setup and teardown run in the shell of their test

load helpers
load daemon

setup_file() {
	build_for_daemon
}

setup() {
	need_root
	enter_test_folder
	set_up_daemon
}

teardown() {
	end_daemon
}

rotations() {
	(($(grep -c 'rotated to' "$folder/sonded.log") >= $1))
}

reported() {
	sonde export --format=folded "$@" | awk '{ sum += $NF } END { print sum + 0 }'
}

@test "after kill -9 at any moment the store is whole, and has all that was committed" {
	local rounds=100 actions=(--dump --save --save --reset --reset --stop) kept=0
	[ -z "${SONDE_SANITIZED-}" ] || rounds=10
	ctl --cpu-buffer-size=256
	mkdir left
	RANDOM=9
	for round in $(seq $rounds); do
		# Most of a start is spent on the kernel's names, so few rounds sample it.
		ctl --start --event=cpu-clock:1000000:0:$((round % 10 == 0)):1 >/dev/null
		pid=$(daemon_pid)
		undisturbed ./split 4
		ctl --dump
		committed=$(total)
		((committed >= kept)) || fail "round $round began with $committed of $kept samples"

		action=${actions[RANDOM % 6]}
		printf -v pause '0.%04d' $((RANDOM % 200))
		ctl "${action/save/save=saved}" &>/dev/null &
		sleep "$pause"
		kill -KILL "$pid"
		wait $! || :
		flock sonde_data/lock true

		# A copy is judged, so that the next daemon has to recover the files itself.
		cp sonde_data/*.db* left 2>/dev/null || :
		kept=0 found=0
		for file in left/*.db; do
			[ -e "$file" ] || continue
			state=$(sqlite3 "$file" 'PRAGMA synchronous = OFF; PRAGMA integrity_check; PRAGMA foreign_key_check;
				PRAGMA user_version; SELECT total(count) FROM counts' 2>/dev/null) || :
			[ "$state" != $'ok\n0' ] || continue # It was killed before it had made the tables.
			[[ $state =~ ^ok.1.([0-9]+)\.0$ ]] || fail "round $round left $file so: $state"
			count=${BASH_REMATCH[1]}
			found=$((found + count))
			[ "$file" != left/current.db ] || kept=$count
		done
		[[ $action = --reset && $found = 0 ]] ||
			assert_between "$committed" $((committed + 5)) $found "round $round's samples after $action"
		rm -f sonde_data/saved.db* left/*
	done
	ctl --start
	undisturbed ./split 100
	ctl --stop
	assert_samples $((kept + 80)) $((kept + 130)) "$(total)"
	sonde report -l | grep -q six
}

use_small_disk() {
	make_namespace
	mkdir small
	inside mount -t tmpfs -o "size=$1,mode=700" none small
	folder=small
}

fill_disk() {
	run ! inside dd if=/dev/zero of=small/filler bs=1M count=200
}

is_sampling() {
	ctl --status | grep -q '^Daemon running'
}

@test "on a full disk the daemon says so, and writes it all once there is room" {
	use_small_disk 8M
	ctl --event=cpu-clock:1000000 --image=./split --callgraph=64 --start
	ctl --dump
	fill_disk
	undisturbed ./split 300
	run -1 ctl --dump
	assert_output --partial full
	run -0 ctl --status
	assert_line --partial 'Samples are held in memory'
	run -1 ctl --save=first
	run -0 ctl --status
	assert_line --partial 'Sampling will go on once this is mended'
	inside rm small/filler
	wait_until is_sampling
	ctl --shutdown
	assert_samples 270 340 "$(total)"
}

@test "through write errors the memory is bounded, and what is dropped is counted" {
	ctl --event='uprobe:./swarm:tick text' --cpu-buffer-size=16384 --start
	pid=$(daemon_pid)
	ctl --dump
	prlimit --pid "$pid" --fsize=4096:
	for _ in $(seq 20); do
		./swarm calls 10000
		run -1 ctl --dump
	done
	assert_output --partial 'cannot write the session'
	[ -n "${SONDE_SANITIZED-}" ] || assert_between 1 60000 "$(private_memory "$pid")" "its kB"
	prlimit --pid "$pid" --fsize=unlimited:
	ctl --stop
	assert_equal "$(($(total) + $(query 'SELECT sum(count) FROM losses WHERE cause <= 4')))" 200000
	run -0 ctl --status
	assert_line --regexp '^[0-9]+ samples lost \(the session could not be written\)'
}

@test "a reader in the middle of a query holds up no commit, save or start" {
	ctl --start
	undisturbed ./split 100
	ctl --dump
	hold_open sonde_data/current.db
	undisturbed ./split 100
	ctl --dump
	ctl --save=first
	assert_samples 180 240 "$(samples_in sonde_data/first.db)"
	undisturbed ./split 100
	ctl --stop
	hold_open sonde_data/current.db
	ctl --start
	undisturbed ./split 100
	ctl --stop
	assert_samples 180 240 "$(total)"
}

@test "under overload and while stopped, stored and lost add up, and later samples are named" {
	# shellcheck disable=SC2016,SC2046 # the inner shell's parent is the recorder
	sonde record --session-dir=storm --event=page-faults:1 --stack-size=4K --cpu-buffer-size=512 -- sh -ec '
		storm() {
			for cpu; do taskset -c $cpu ./swarm faults 10000 & done
			./swarm processes 300
			wait
		}
		storm "$@"
		kill -STOP $PPID
		storm "$@"
		cp swarm late
		./late load ./plugin.so
		kill -CONT $PPID
		until sonde report --session-dir=storm -l comm:late 2>/dev/null | grep -q " fault$"; do
			./late faults 100
			sleep 0.2
		done' sh $(usable_cpus)
	lost=$(query 'SELECT sum(count) FROM losses WHERE cause <= 4' storm)
	assert_between 2000 1000000 "$lost" "the loss"
	assert_equal $(($(samples_in storm/current.db) + lost)) "$(query 'SELECT sum(value) FROM event_times' storm)"
}

# private_memory PID...: in kB.  The rings and the queue are shared, and of a fixed size.
private_memory() {
	for pid; do cat "/proc/$pid/status"; done | awk '/^RssAnon/ { sum += $2 } END { print sum }'
}

@test "memory stays flat and descriptors few, through many processes and binaries" {
	local processes=1000 plugins=100
	[ -z "${SONDE_SOAK-}" ] || processes=20000 plugins=1000
	[ -z "${SONDE_SANITIZED-}" ] || skip "the sanitizer holds on to freed memory"
	ctl --event=page-faults:1 --start
	pid=$(daemon_pid)
	worker=$(pgrep -P "$pid" sonde-worker)
	for round in 0 1 2 3 4; do
		./swarm processes $processes
		./swarm plugins $((round * plugins + 1)) $(((round + 1) * plugins))
		ctl --dump
		memory[round]=$(private_memory "$pid" "$worker")
		descriptors=$(find "/proc/$pid/fd" "/proc/$worker/fd" | wc -l)
		[ -z "${SONDE_SOAK-}" ] || echo "# round $round: ${memory[round]} kB, $descriptors descriptors" >&3
		assert_between 1 $((900 + 8 * $(nproc --all))) "$descriptors" "the descriptors"
	done
	assert_between 1 $((memory[1] + 16000)) "${memory[4]}" "the last kB"
	assert_between $((processes * 2)) $((processes * 5 + 10)) "$(query 'SELECT count(*) FROM processes')"
	assert_between $((plugins * 2)) $((plugins * 5)) "$(query "SELECT count(*) FROM images WHERE path LIKE '%/plugin%'")"
}

# is_sampled PROGRAM [ARG]...: a short run can fall wholly in the pause of a rotation.
is_sampled() {
	"./$1" "${@:2}" && ctl --dump && (($(reported 'session:*' "comm:$1") > 0))
}

await_rotation() {
	wait_until rotations $(($(grep -c 'rotated to' sonde_data/sonded.log) + 1))
}

@test "--since and --until span rotated sessions, and divide them without a gap" {
	ctl --rotate=1s --slice=100ms --start
	wait_until is_sampled split 100
	sleep 0.2 # two slices
	middle=$(date +%s.%N)
	sleep 0.2
	await_rotation
	wait_until is_sampled swarm load ./plugin.so
	await_rotation
	sonde report --since=1h >/dev/null
	ctl --shutdown
	all=$(samples_in sonde_data/*.db)
	assert_equal "$(reported --since=1h)" "$all"
	assert_equal "$(reported --until="$(date -u -d tomorrow +%FT%TZ)")" "$all"
	assert_equal "$(reported --until="@$middle")" "$(reported 'session:*' comm:split)"
	assert_equal "$(reported --since="@$middle")" "$(reported 'session:*' comm:swarm)"
	run -1 sonde report --until=1d
	assert_output --partial 'select the slices that start between them'
	run -2 sonde report --since=1h --until=2h
	run -2 sonde report --since=2026-02-30
}

@test "a report on a span of time says how much of it was not sampled" {
	ctl --start
	undisturbed ./split 50
	ctl --stop
	run -0 sonde report --since=1h
	refute_output --partial 'nothing was sampled'
	sqlite3 sonde_data/current.db 'UPDATE runs SET started = started - 1000e9;
		UPDATE batches SET time = time - 1000e9'
	ctl --start
	ctl --stop
	run -0 sonde report --since=1h
	assert_output --regexp 'nothing was sampled for 1[0-9]{3}\.[0-9] of these 1[0-9]{3}\.[0-9] seconds'
}

has_no_plugin() {
	! grep -rq plugged sonde_data/images
}

@test "--keep=TIME removes old rotated sessions and their images, but none that was saved" {
	ctl --start
	undisturbed ./split 100
	ctl --save=precious
	./swarm load ./plugin.so
	ctl --stop
	grep -rq '^plugged$' <(strings sonde_data/images/sha1-*)
	ctl --keep=1s --start
	wait_until has_no_plugin
	ctl --shutdown
	rm split
	sonde report -l session:precious | grep -q six
}

@test "--keep=SIZE rotates by size, and removes the oldest first" {
	for hour in 1 2 3 4; do
		head -c 1M /dev/zero >sonde_data/rotated-20260101T0${hour}0000.000Z.db
	done
	ctl --keep=8M --rotate=30000d --event='uprobe:./swarm:tick text' --cpu-buffer-size=16384 --start
	ctl --dump
	assert_equal "$(cd sonde_data && echo rotated-*)" "$(echo rotated-20260101T0{2,3,4}0000.000Z.db)"
	./swarm calls 5000
	wait_until rotations 1
	ctl --shutdown
	assert [ ! -e sonde_data/rotated-20260101T020000.000Z.db ]
	assert_between 1000 8192 "$(du -sk sonde_data | cut -f 1)" "the folder's kB"
}

@test "--rotate and --keep persist, and refuse what could be misread" {
	ctl --rotate=90m --keep=7d --keep=2G
	run -0 ctl --status
	assert_output --partial $'Limit: --rotate=90m\nLimit: --keep=7d\nLimit: --keep=2G'
	for setting in --keep={100,10K,0s,,soon} --rotate={1ms,2G}; do
		run -2 ctl "$setting"
	done
	ctl --keep=none --rotate=none
	run -0 ctl --status
	refute_output --partial Limit
	run -1 ctl --save=rotated-20260101T010000.000Z
	assert_output --partial 'a name for a rotated session'
}

@test "a long log is set aside" {
	head -c 9M /dev/zero >sonde_data/sonded.log
	ctl --start
	assert_between 1 5000 "$(stat -c %s sonde_data/sonded.log)"
	assert_between 9437184 9440000 "$(stat -c %s sonde_data/sonded.log.1)"
}
