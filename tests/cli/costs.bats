#!/usr/bin/env bats
# Who allocates most, and which calls are slow: the event alloc, weights, and sonde latency.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build costs
	# A copy of the C library, so that no other process meets the probes.
	mkdir lib
	cp "$(gcc -print-file-name=libc.so.6)" lib
}

setup() {
	need_root
	enter_test_folder
	cp "$BATS_FILE_TMPDIR/costs" .
	export TMPDIR=$PWD/tmp
	mkdir tmp
}

bytes_of() {
	awk -v name=";main;$1;" 'index($0, name) { sum += $NF } END { print sum }' folded
}

@test "alloc gives each caller the bytes that it asked for, once" {
	# The ring holds every call, so none is lost however late it is read.
	record_folded -e "alloc:$BATS_FILE_TMPDIR/lib/libc.so.6" --stack-size=2K --cpu-buffer-size=4096 -- \
		env "LD_LIBRARY_PATH=$BATS_FILE_TMPDIR/lib" ./costs allocate
	assert_equal "$(for name in tiny huge zeroed grown aligned; do bytes_of $name; done | xargs)" \
		'32000 400000000 300000 1500 28295'
	run -0 sonde report -l --inclusive
	assert_output --partial '(shown in bytes)'
	assert_line --regexp ' 400000000 .* huge$'
}

@test "alloc refuses a count, and a file without malloc" {
	run -1 sonde record -e alloc:100 -- true
	assert_output --partial 'alloc takes no count'
	run -1 sonde record -e alloc:./costs -- true
	assert_output --partial 'has no malloc'
}

@test "latency pairs calls through recursion and longjmp, and shows who made the slowest" {
	sonde latency --format=json --slowest=20 'uprobe:./costs:serve ms levels' -- ./costs wait >json 2>warnings
	assert_equal "$(jq -c '[.calls, .without_return, .without_entry, .lost, ([.histogram[].calls] | add)]' json)" \
		'[100,1,0,0,100]'
	jq -e '.min >= 2e6 and .p50 < .p99 and .p99 >= 2e8 and .max >= 4e8 and .p99 < .max' json
	jq -c '.slowest[] | [.args, .result, .stack[:3]]' json >slowest
	# A stall can make any call the slowest.
	jq -e '[.slowest[].length] as $lengths | $lengths == ($lengths | sort | reverse) and $lengths[0] == .max' json
	grep -Fx '[{"ms":200,"levels":2},{"retval":2},["serve","rare_path","main"]]' slowest
	grep -Fx '[{"ms":200,"levels":1},{"retval":1},["serve","serve","rare_path"]]' slowest
	grep -q 'not seen to return: 1 ' warnings
	assert_equal "$(ls tmp)" ''
}

@test "latency times a system call, and prints a histogram and stacks" {
	run -0 sonde latency --slowest=20 syscall:clock_nanosleep -- ./costs wait
	assert_line --regexp '^100 calls, '
	assert_line --regexp '^min [0-9.]+ ms, p50 [0-9.]+ ms, p90 .*, p99 .*, max '
	assert_line --regexp '^ +[0-9]+ ms +[0-9]+ ms +[0-9]+  #{40}$'
	assert_line --regexp '^    rare_path  .*costs.c:[0-9]+$'
}

@test "latency says what it can time, and that nothing was called" {
	run -1 sonde latency usdt:./costs:a:b -- true
	assert_output --partial 'syscall:NAME'
	run -2 sonde latency syscall:read
	run -1 sonde latency uprobe:./costs:serve -- ./costs allocate
	assert_output --partial 'no call both began and returned'
}
