#!/usr/bin/env bats
# Processes that come and go, files that change, and containers.
# shellcheck disable=SC2016 # the scripts in quotes are for the recorded shell

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build lives
	for name in alpha omega; do
		gcc -O2 -g -DNAME=$name -o $name "$PROGRAMS/named.c"
		gcc -O2 -g -DNAME=$name -o $name.bare -Wl,--build-id=none "$PROGRAMS/named.c"
		gcc -O2 -g -DNAME=$name -shared -fPIC -o $name.so "$PROGRAMS/named.c"
	done
}

setup() {
	enter_test_folder
	cp "$BATS_FILE_TMPDIR"/{lives,alpha*,omega*} .
}

teardown() {
	[ -z "${target-}" ] || kill "$target" 2>/dev/null || :
}

need_namespaces() {
	unshare --mount --pid --fork true 2>/dev/null || skip "namespaces cannot be made here"
}

assert_half_each() {
	assert_share 35 60 ';main;run;alpha(;|$)'
	assert_share 35 60 ';main;run;omega(;|$)'
}

@test "threads have their own names and whole stacks" {
	record_folded -- ./lives threads
	assert_share 35 60 '^left;[^;[]+;[^;[]+;in_thread(;|$)'
	assert_share 35 60 '^right;[^;[]+;[^;[]+;in_thread(;|$)'
	assert_equal "$(query "SELECT count(DISTINCT pid) || ' ' || count(DISTINCT tid) FROM samples
		WHERE comm IN ('left', 'right')")" "1 2"
}

@test "a fork without exec keeps its parent's mappings" {
	record_folded -- ./lives forks
	assert_share 90 100 '^lives;_start;.*;main;forks;in_child(;|$)'
}

@test "an exec from a thread" {
	record_folded -- ./lives exec ./alpha
	assert_share 90 100 '^alpha;_start;.*;main;run;alpha(;|$)'
}

@test "a main thread that exits first" {
	record_folded -- ./lives main-leaves 3200 200
	assert_share 90 100 '^lives;[^;[]+;[^;[]+;outlive(;|$)'
}

@test "attaching to a process whose main thread has gone" {
	./lives main-leaves 0 60000 3>&- &
	target=$!
	wait_until grep -q zombie /proc/$target/status
	record_folded -p $target --duration=500ms
	assert_share 90 100 '^lives;[^;[]+;[^;[]+;outlive(;|$)'
}

@test "a pid that is used again is another process" {
	need_namespaces
	# The same two steps twice, so that both programs get the pid 501.
	unshare --pid --fork --mount-proc sonde record -- sh -c '
		for name in alpha omega; do echo 500 >/proc/sys/kernel/ns_last_pid; ./$name; done; :'
	sonde export --format=folded >folded
	assert_share 35 60 '^alpha;_start;.*;main;run;alpha(;|$)'
	assert_share 35 60 '^omega;_start;.*;main;run;omega(;|$)'
	assert_equal "$(query 'SELECT count(*) FROM processes WHERE pid = 501')" 2
}

@test "another library at the address of one that was closed" {
	run -0 --separate-stderr sonde record -- ./lives libraries ./alpha.so ./omega.so
	assert_equal "${lines[0]}" "${lines[1]}"
	sonde export --format=folded >folded
	assert_share 35 60 ';main;libraries;run;alpha(;|$)'
	assert_share 35 60 ';main;libraries;run;omega(;|$)'
}

@test "a program that runs from a memfd" {
	record_folded -- ./lives memory ./alpha 400
	[ ! -e alpha ]
	assert_share 90 100 ';_start;.*;main;run;alpha(;|$)'
}

@test "threads that end before their first sample are counted as lost" {
	need_root
	run sonde record --event=cpu-clock:4000000 -- ./lives brief-threads
	assert_output --regexp '[0-9]+ samples lost \(threads ended before'
	assert_between 0 1 "$(query "SELECT (SELECT sum(value) FROM event_times) / 4000000 -
		(SELECT coalesce(sum(count), 0) FROM counts) - sum(count) FROM losses")"
	run sonde report
	assert_output --partial 'samples lost (threads ended before'
}

@test "processes that live a millisecond" {
	record_folded -F 9999 -- sh -c 'for i in $(seq 300); do ./alpha 0.5; done'
	assert_between 250 300 "$(query "SELECT count(DISTINCT pid) FROM samples WHERE comm = 'alpha'")"
	grep '^alpha;' folded >theirs
	assert_share 20 100 ';_start;.*;main;run;alpha(;|$)' theirs
	assert_share 0 0 '\[cut: (no|wrong|address).*;alpha(;|$)' theirs
	assert_share 0 1 'no known mapping' theirs
}

@test "a binary that is replaced while recording keeps its names" {
	record_folded -- sh -c 'cp alpha app; ./app 300; rm app; cp omega app; ./app 300; rm app'
	assert_half_each
}

@test "a binary that is overwritten in place keeps its names, with or without a build ID" {
	for ending in '' .bare; do
		record_folded -- sh -c "cp alpha$ending app; ./app 400; cat omega$ending >app; ./app 400"
		assert_half_each
	done
}

@test "large binaries without a build ID are told apart by a byte at their end" {
	cp alpha.bare first
	truncate -s 17M first
	cp first second
	printf a >>first
	printf b >>second
	record_folded -- sh -c './first 100; ./second 100'
	assert_share 80 100 ';main;run;alpha(;|$)'
	run query "SELECT count(DISTINCT identity) FROM images WHERE size > 17000000 AND path LIKE '$PWD/%'"
	assert_output 2
}

@test "a binary that is rebuilt after the recording keeps its names" {
	cp alpha app
	sonde record -- ./app
	cp omega app
	sonde export --format=folded >folded
	assert_share 90 100 ';main;run;alpha(;|$)'
}

@test "without a kept copy, it has no names rather than another file's" {
	for ending in '' .bare; do
		cp alpha$ending app
		sonde record --image-cap=0 -- ./app
		cp omega$ending app
		run -0 sonde export --format=folded -o folded
		assert_output --partial /app
		assert_share 0 0 'omega|alpha'
		assert_share 90 100 ';app\+0x[0-9a-f]+(;|$)'
	done
}

@test "a running program that was upgraded before the recording began" {
	cp alpha app
	./app 60000 3>&- &
	target=$!
	wait_until grep -q /app /proc/$target/maps
	mv omega app
	record_folded -p $target --duration=500ms
	assert_share 90 100 '^app;_start;.*;main;run;alpha(;|$)'
}

@test "a container's file is not confused with the host's at the same path" {
	need_namespaces
	mkdir bin
	cp omega bin/app
	record_folded -- sh -c 'bin/app 300; unshare --mount --pid --fork sh -c "
		mount -t tmpfs none bin; cp alpha bin/app; bin/app 300"'
	assert_half_each
	assert_equal "$(query "SELECT count(DISTINCT identity) FROM images WHERE path = '$PWD/bin/app'")" 2
}

@test "a container with a root of its own, on an overlay" {
	need_namespaces
	mkdir -p lower/bin top root
	gcc -O2 -static -DNAME=alpha -o lower/bin/sh "$PROGRAMS/named.c"
	local mount='mount -t tmpfs none top && mkdir top/upper top/work &&
		mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work none root'
	unshare --mount sh -c "$mount" || skip "this kernel mounts no overlay"
	record_folded -- unshare --mount --pid --fork sh -c "$mount && exec chroot root /bin/sh 400"
	assert_share 85 100 '^sh;_start;.*;main;run;alpha(;|$)'
}
