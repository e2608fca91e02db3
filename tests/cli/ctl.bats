#!/usr/bin/env bats
# sonde ctl and the daemon.  --image narrows every daemon to this file's own copy of a program.
# shellcheck disable=SC2030,SC2031 # setup and teardown run in the shell of their test

load helpers
load daemon

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build split
}

setup() {
	need_root
	enter_test_folder
	cp "$BATS_FILE_TMPDIR/split" .
	folder=sonde_data
	ctl --setup --no-vmlinux --event=cpu-clock:1000000 --callgraph=64 --image=./split
}

teardown() {
	[ -z "${target-}" ] || kill "$target" 2>/dev/null || :
	end_daemon
}

has_samples() {
	[ "$(total)" -gt 0 ]
}

@test "a 6:3:1 program is reported so, with the right total, on each CPU" {
	for cpu in $(usable_cpus); do
		ctl --reset
		ctl --start
		undisturbed taskset -c "$cpu" ./split 1000
		ctl --stop
		sonde export --format=folded >folded
		assert_split "$(query "SELECT sum(count) FROM samples WHERE cpu = $cpu")"
	done
	run -0 sonde report -l ./split
	assert_line --regexp '^[0-9]+ +(5[5-9]|6[0-4])\.[0-9]+ .*six$'
}

@test "start, status, stop and shutdown say what they did" {
	run -0 ctl --status
	assert_output "Daemon not running
Session-dir: $PWD/sonde_data
Event 0: cpu-clock:1000000:0:1:1
Separate options: none
vmlinux file: none
Image filter: $PWD/split
Call-graph depth: 64"
	run -0 ctl --start
	assert_output $'Using log file sonde_data/sonded.log\nDaemon started.\nProfiler running.'
	pid=$(daemon_pid)
	assert_equal "$(cat "/proc/$pid/comm")" sonded
	run -0 ctl --start
	assert_output --partial 'sampling already'
	run -0 ctl --stop
	assert_output 'Stopping profiling.'
	run -0 ctl --status
	assert_line "Daemon paused: pid $pid"
	run -0 ctl -h
	assert_line 'Killing daemon.'
	wait_until has_ended "$pid"
	assert_equal "$(query 'SELECT count(*) FROM runs')" 1
	grep -q 'asked to shutdown' sonde_data/sonded.log
}

@test "without a daemon, --stop does nothing and --dump says so" {
	run -0 ctl --stop
	assert_output 'Daemon not running'
	run -0 ctl --shutdown
	run -1 ctl --dump
	assert_output --partial 'no daemon is running in sonde_data'
}

@test "--dump stores every sample so far, and a paused daemon takes none" {
	ctl --start-daemon
	undisturbed ./split 100
	ctl --start
	undisturbed ./split 200
	ctl --dump
	first=$(total)
	assert_samples 180 230 "$first"
	ctl --stop
	undisturbed ./split 100
	ctl --start
	ctl --dump
	assert_equal "$(total)" "$first"
	undisturbed ./split 200
	ctl --dump
	assert_samples 360 460 "$(total)"
}

@test "a process that ran before the start is followed, and commits need no --dump" {
	./split 600000 3>&- &
	target=$!
	wait_until grep -q /split /proc/$target/maps
	ctl --start
	wait_until has_samples
	sonde export --format=folded >folded
	assert_share 90 100 '^split;_start;.*;main;work;six(;|$)'
	assert_equal "$(query 'SELECT DISTINCT pid FROM samples')" $target
}

@test "--save and --reset work with or without a daemon, which carries on" {
	ctl --start
	undisturbed ./split 200
	run -0 ctl --save=first
	assert_output 'Signalling daemon... done'
	assert_equal "$(total)" 0
	undisturbed ./split 100
	run -1 ctl --save=first
	assert_output --partial 'exists already'
	run -1 ctl --save=../outside
	ctl --reset
	undisturbed ./split 300
	ctl --shutdown
	assert_samples 270 340 "$(total)"
	ctl --save=second
	ctl --reset
	run -1 ctl --save=third
	assert_output --partial 'no session to save'
	rm split
	sonde report -l session:first | grep -q six
	sonde report -l session:second | grep -q six
}

@test "the daemon and its worker end when their folder is removed" {
	ctl --start
	pid=$(daemon_pid)
	target=$pid
	worker=$(pgrep -P "$pid")
	mv sonde_data old
	rm -r old
	wait_until has_ended "$pid"
	target=
	wait_until has_ended "$worker"
}

@test "a killed daemon leaves a stale socket, and the next carries on in its session" {
	ctl --start
	undisturbed ./split 200
	ctl --dump
	pid=$(daemon_pid)
	worker=$(pgrep -P "$pid")
	kill -KILL "$pid"
	wait_until has_ended "$pid"
	wait_until has_ended "$worker"
	[ -S sonde_data/sonded.sock ]
	run -0 ctl --status
	assert_line 'Daemon not running'
	ctl --start
	undisturbed ./split 200
	ctl --stop
	assert_samples 360 460 "$(total)"
	assert_equal "$(query 'PRAGMA integrity_check; PRAGMA foreign_key_check')" ok
}

@test "SIGTERM stores the last samples" {
	ctl --start
	pid=$(daemon_pid)
	undisturbed ./split 200
	kill "$pid"
	wait_until has_ended "$pid"
	assert_samples 180 230 "$(total)"
	[ ! -e sonde_data/sonded.sock ]
}

@test "two starts at once give one daemon" {
	ctl --start &
	first=$!
	ctl --start
	wait $first
	assert_equal "$(grep -c 'started, pid' sonde_data/sonded.log)" 1
}

@test "settings need no --setup, persist, and go with --start" {
	ctl --event page-faults:100 --event task-clock:2000000 --separate=kernel,cpu -F 49
	run -0 ctl --status
	assert_line 'Frequency: 49 Hz'
	assert_line 'Event 0: page-faults:100:0:1:1'
	assert_line 'Event 1: task-clock:2000000:0:1:1'
	assert_line 'Separate options: library kernel cpu'
	assert_line 'Call-graph depth: 64'
	ctl --start
	run -0 ctl --callgraph=0 --event=default --buffer-size=100 --start
	assert_equal "$(query 'SELECT group_concat(max_depth) FROM runs')" 64,0
}

@test "bad settings leave the saved ones as they were" {
	cp sonde_data/daemonrc before
	run -1 ctl --setup --callgraph=3 --event=cpu-clok:1000000
	assert_output --partial cpu-clock
	run -1 ctl --setup --event=cpu-clock:5
	assert_output --partial 'below the minimum 10000'
	run -1 ctl --setup --event=cpu-clock:many
	assert_output --partial "invalid count 'many'"
	run -1 ctl --callgraph=3 --vmlinux=absent
	run -1 ctl --vmlinux=./split
	run -1 ctl --xen=file
	run -2 ctl --separate=lib,colour
	run -2 ctl --callgraph=-1
	run -2 ctl --setup --start --stop
	run -2 ctl --stop --callgraph=3
	run -2 sonde ctl --setup
	cmp before sonde_data/daemonrc
}

@test "a settings file that was edited by hand is read, or refused with its line" {
	printf '\xef\xbb\xbf# mine\r\r\n callgraph = 7 \r\nimage=%s' "$PWD/split" >sonde_data/daemonrc
	run -0 ctl --status
	assert_line 'Call-graph depth: 7'
	printf '\ncallgrph=3\n' >>sonde_data/daemonrc
	run -1 ctl --start
	assert_output --partial "daemonrc:5: unknown setting 'callgrph'"
	assert_output --partial "did you mean 'callgraph'"
	run ctl --status
	assert_line 'Daemon not running'
}

@test "any path works for the folder and the image" {
	folder=$PWD/$(printf 'long %.0s' {1..40})/"it's %41?;"
	program=$'./new\nline %41, '
	cp split "$program"
	ctl --event=cpu-clock --image="$program" --start
	"$program" 100
	ctl --stop
	has_samples
}

@test "opcontrol prints OProfile's lines" {
	run -0 "$COMPAT/opcontrol" --session-dir="$folder" --event=default -s 3>&-
	assert_line --regexp '^Using default event: [a-z-]+'
	assert_line 'Using 2.6+ OProfile kernel interface.'
	run -0 "$COMPAT/opcontrol" --init
	run -0 "$COMPAT/opcontrol" -l
	assert_output --partial cpu-clock
	run -0 "$COMPAT/opcontrol" --session-dir="$folder" --deinit
	assert_line 'Killing daemon.'
}
