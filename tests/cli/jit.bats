#!/usr/bin/env bats
# Generated code, named from perf maps.  Each runs with a /tmp of its own, which ends with it.

load helpers

setup() {
	enter_test_folder
	unshare --mount --pid --fork true 2>/dev/null || skip "namespaces cannot be made here"
}

# record_in_container COMMAND...: the command has the pid 1 there, and keeps its working folder.
record_in_container() {
	record_folded -- unshare --mount --pid --fork --mount-proc \
		sh -c 'mount -t tmpfs none /tmp && exec "$@"' sh "$@"
}

build_generated() {
	[ "$(uname -m)" = x86_64 ] || skip "the program is written for x86-64"
	build generated
}

@test "code that is replaced keeps the name that it had at the time" {
	build_generated
	record_in_container ./generated 'first one' 'second;one'
	assert_share 30 65 ';main;call;first one$'
	assert_share 30 65 ';main;call;second.one$'
	assert_share 0 0 half
}

@test "a map in the host's /tmp is stored with the session" {
	build_generated
	run -0 --separate-stderr sonde record -- ./generated only
	rm "$output"
	sonde export --format=folded >folded
	assert_share 90 100 '^generated;_start;.*;main;call;only$'
}

@test "a map that is a link, or that is older than the process, is not used" {
	build_generated
	record_folded -- unshare --mount --pid --fork sh -c '
		mount -t tmpfs none /tmp && ln -s /tmp/elsewhere /tmp/perf-1.map && exec ./generated linked'
	assert_share 0 0 linked
	assert_share 80 100 ';main;call;[^;]*0x[0-9a-f]+$'
	need node nodejs
	cp "$PROGRAMS/hot.js" .
	record_in_container sh -c 'echo "0 7fffffffffff stale" >/tmp/perf-1.map &&
		touch -d yesterday /tmp/perf-1.map && exec node - <hot.js'
	assert_share 0 0 stale
	assert_share 50 100 ';anon[^;]*$'
}

@test "Node.js, in a container that has gone" {
	need node nodejs
	cp "$PROGRAMS/hot.js" .
	record_in_container sh -c 'exec node --perf-basic-prof --interpreted-frames-native-stack \
		--no-turbo-inlining --logfile=/tmp/log --no-logfile-per-isolate - <hot.js'
	assert_share 60 100 '^node;_start;.*hotOuter[^;]*;[^;]*hotInner[^;]*$'
	assert_share 0 1 '\[cut'
}

@test "Java, which writes its map at exit, in a container that has gone" {
	need javac openjdk-17-jdk-headless
	javac -d . "$PROGRAMS/Hot.java"
	record_in_container sh -c 'cp Hot.class /tmp && cd /tmp && exec java -XX:+PreserveFramePointer \
		-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
		-XX:CompileCommand=dontinline,Hot::inner Hot'
	assert_share 50 100 '^java;[^[]*;JavaMain;.*;int Hot.inner\(int\)$'
}
