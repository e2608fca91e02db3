#!/usr/bin/env bats
# CPython's frames, on tests/programs/split.py.
# shellcheck disable=SC2030,SC2031 # teardown runs in the shell of its test

load helpers

LOOP=_PyEval_EvalFrameDefault

setup() {
	need_root
	enter_test_folder
	cp "$PROGRAMS/split.py" .
}

teardown() {
	[ -z "${target-}" ] || kill -KILL "$target" 2>/dev/null || :
	[ -z "${recorder-}" ] || touch go
	[ ! -e daemon ] || sonde ctl --session-dir=daemon --shutdown
	remove_nobodys_folder
}

is_warm() {
	[ -n "$(query "SELECT name FROM symbols WHERE name = 'warm_up'" "$@")" ]
}

# profile COMMAND...: starts the work once its frames are seen.  ./folded has the work alone.
profile() {
	rm -rf sonde_data go
	"$@" >said 2>&1 3>&- &
	recorder=$!
	wait_until is_warm
	touch go
	wait "$recorder"
	sonde export --format=folded >all
	grep -v ';warm_up' all >folded
}

assert_python_split() {
	assert_share 0 2 '\[unnamed Python|\[cut: more Python'
	sed -i '/;burn[; ]/!d' folded
	assert_share 54 66 ';six;burn(;|$)'
	assert_share 24 36 ";consume;[^ ]+;$LOOP;three;burn(;|\$)"
	assert_share 6 14 ";sort;[^ ]+;$LOOP;Größe.one;burn(;|\$)"
}

# check_version PYTHON
check_version() {
	profile sonde record -- "$1" -IS split.py threads 500
	assert_python_split
	assert_share 97 100 ";start_thread;[^ ]+;$LOOP;Thread._bootstrap;Thread._bootstrap_inner;Thread.run;"
	assert_share 0.1 50 ';burn;[^ ]*clock_gettime'

	# Callers have the line of their call, and the time goes to the loop.
	local calls='SELECT DISTINCT frames.offset & 0xfffff FROM frames JOIN symbols USING (image)
		WHERE frames.offset - symbols.offset BETWEEN 1 AND size'
	assert_equal "$(query "$calls AND name = 'six' ORDER BY 1 DESC LIMIT 1")" "$(line_of 'burn(6 ')"
	sonde annotate --source >annotated 2>/dev/null
	assert_regex "$(grep 'the hot line' annotated)" '^ *[1-9][0-9]+ '
	run -0 sonde report --inclusive -g
	assert_line --regexp " split.py:$(line_of 'def three') .* three\$"
}

# find_python VERSION: prints the path of one that runs, which a shim of pyenv's on PATH may not.
find_python() {
	local python
	while read -r python; do
		"$python" -ISc 'import sys; print(sys.executable)' 2>/dev/null && return
	done < <(type -ap "python$1")
	return 1
}

line_of() {
	grep -nF "$1" split.py | cut -d : -f 1
}

# embed LIBRARY: builds ./embedded, which is an interpreter by way of it.
embed() {
	echo 'int Py_BytesMain(int, char **); int main(int c, char **v) { return Py_BytesMain(c, v); }' |
		gcc -xc -o embedded - -xnone "$1" -Wl,-rpath,"${1%/*}"
}

@test "Debian's stripped Python 3.11 is split 6:3:1 over threads, a generator and a callback" {
	check_version /usr/bin/python3
	run -0 sonde export --format=svg
	assert_output --partial 'Größe.one ('
	run -0 sonde export --format=html
	assert_output --partial 'the hot line'
	for format in pprof json csv; do
		sonde export --format=$format -o exported
		zgrep -qa 'split\.py' exported
	done
	sonde archive -o archived
	sonde export --format=folded --session-dir=archived | cmp - all
}

@test "so is Python 3.12" {
	python=$(find_python 3.12) || skip "it is not installed (bootstrap gets it with micromamba)"
	check_version "$python"
}

@test "so is Python 3.13" {
	python=$(find_python 3.13) || skip "it is not installed (bootstrap gets it with micromamba)"
	check_version "$python"
}

@test "so is a forked child of a program that has libpython, in a pid namespace" {
	embed "/usr/lib/$(gcc -dumpmachine)/libpython3.11.so.1.0"
	profile sonde record -- unshare --pid --fork env PYTHONHOME=/usr ./embedded -S split.py forked 500
	assert_python_split
	assert_share 97 100 "^embedded;_start;.*;$LOOP;<module>;main;forked;plain;"
}

@test "sonde itself can be in a pid namespace" {
	profile unshare --pid --fork --mount-proc sonde record -- /usr/bin/python3 -IS split.py plain 100
	assert_share 1 100 ';main;plain;six;burn'
}

@test "the daemon reads a process that is running already" {
	cp /usr/bin/python3 interpreter
	PYTHONHOME=/usr ./interpreter -S split.py plain 500 >said 3>&- &
	target=$!
	wait_until grep -q ready said
	sonde ctl --session-dir=daemon --start --no-vmlinux --callgraph=64 --image=./interpreter 3>&-
	wait_until is_warm daemon
	touch go
	wait "$target"
	sonde ctl --session-dir=daemon --stop
	sonde export --format=folded --session-dir=daemon >folded
	assert_python_split
}

@test "functions that follow each other at one address keep their own names" {
	profile sonde record -- /usr/bin/python3 -IS split.py generated 500
	sed -i '/;burn[; ]/!d' folded
	for number in {0..9}; do
		assert_share 5 15 ";generated;made_$number;burn"
	done
}

@test "a stack that is too deep keeps its inner frames, and says so" {
	profile sonde record -- /usr/bin/python3 -IS split.py deep 100
	sed -i '/;six;burn[; ]/!d' folded
	assert_share 90 100 ";$LOOP;\\[cut: more Python frames\\];(deep;)+plain;six;burn"
}

@test "waits have Python's frames: from before the recording, on a lock, and in the waker" {
	local python
	for python in /usr/bin/python3 $(find_python 3.13); do
		rm -f go ready
		"$python" -IS split.py contended 300 >ready 3>&- &
		target=$!
		wait_until grep -q ready ready
		profile sonde record --event=cpu-clock,off-cpu -p "$target"
		run -0 --separate-stderr sonde report --waits -t 0
		local held_up=${output%%Idle, by stack*} idle=${output#*Idle, by stack}
		assert_regex "$held_up" 'lock 0x[0-9a-f]+ in process.*post_entry.*% ended by python.*<locals>.audit'
		assert_regex "${idle//$'\n'/}" 'Condition.wait +Event.wait +await_work'
	done
}

@test "threads that compute wait for the GIL" {
	profile sonde record --event=cpu-clock,off-cpu -- /usr/bin/python3 -IS split.py threads 200
	run -0 sonde report --waits -t 0
	assert_regex "${output%%Idle, by stack*}" '% +lock the GIL in python3.11.* burn'
}

@test "without the privilege the native stack is kept, and the reason is given" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "needs perf_event_paranoid at 2"
	touch go
	enter_nobodys_folder split.py go
	local why='python3.11 have no Python frames: that needs root, or CAP_BPF'
	run -0 as_nobody bin/sonde record -- /usr/bin/python3 -IS split.py plain 300
	assert_output --partial "$why"
	run -0 --separate-stderr sonde export --format=folded -o folded
	assert_regex "${stderr-}" "$why"
	assert_share 70 100 "^python3;_start;.*;$LOOP"
	assert_share 0 0 'burn|\[Python'
	run -0 as_nobody bin/sonde record -- true
	refute_output --partial Python
}

@test "so it is for another version" {
	build split -rdynamic -xc - -xnone <<<'const long Py_Version = 0x030e00f0;
		void _PyEval_EvalFrameDefault(void) {}'
	run -0 sonde record -- ./split 200
	assert_output --partial 'split have no Python frames: it is Python 3.14, and sonde reads'
	run -0 sonde report -l
	assert_output --partial 'it is Python 3.14'
	assert_line --regexp ' six$'
}

@test "--no-python gives the interpreter's own stacks" {
	touch go
	record_folded --no-python -- /usr/bin/python3 -IS split.py plain 300
	assert_share 70 100 ";$LOOP"
	assert_share 0 0 'burn|\[Python'
}
