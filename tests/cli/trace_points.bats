#!/usr/bin/env bats
# The rarer probe points and options of sonde trace.  Every script keeps to the command it starts.
# shellcheck disable=SC2016 # the dollars are the scripts'

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build related -O0
	mv related related_O0
	build related
	build traced
}

setup() {
	need_root
	enter_test_folder
	cp "$BATS_FILE_TMPDIR"/* .
}

@test "PLT probes give the name, the arguments and the result of each call" {
	run -0 sonde trace -c './related 7' -e '
		probe process.plt("[sf]*") { println($$name, $$name == "strtol" ? " " . user_string(long_arg(1)) : "") }
		probe process.plt("strtol").return { println(pp(), " ", returnval()) }'
	assert_output "strtol 7
process(\"$PWD/related\").plt(\"strtol\").return 7
fflush"
	run -0 sonde trace -l 'process("./related").library("*").plt("*alloc")'
	assert_line --regexp '^process\(".*/libc\.so\.6"\)\.plt\("realloc"\)$'
	run -1 sonde trace -c ./related -e 'probe process.plt("absent") { exit() }'
	assert_output --partial "has no PLT entry for 'absent'"
}

@test "a label fires each time that it is passed" {
	run -0 sonde trace -c './related_O0 3' -e 'probe process.function("first").label("ag*") { println($$name, " ", $rounds) }'
	assert_output $'again 3\nagain 2\nagain 1'
	run -1 sonde trace -c ./related_O0 -e 'probe process.function("main").label("again") { exit() }'
	assert_output --partial "main has no label 'again'"
}

@test "a callee fires only when that function calls it" {
	run -0 sonde trace -c './related 2' -e 'probe process.function("first").callee("shared") { println("first ", $value) }
		probe process.function("main").callee("shared") { println("main ", $value) }
		probe process.function("first").callee("fol*") { println(ppfunc()) }'
	assert_output $'main 100\nfirst 2\nfirst 1\nfolded'
	run -1 sonde trace -c ./related_O0 -e 'probe process.function("main").callees { exit() }'
	assert_output --partial 'only with both -g and -O'
}

@test "@cast takes types from headers, and leaves no file" {
	mkdir temporary
	TMPDIR=$PWD/temporary run -0 sonde trace -c ./related -e 'probe process.plt("fflush") {
		println(@cast(long_arg(1), "FILE", "<stdio.h>")->_fileno, " ", @cast_module_sizeof("<stdio.h><time.h>", "struct timespec")) }'
	assert_output '1 16'
	rmdir temporary
	run -1 sonde trace -e 'probe begin { println(@cast_module_sizeof("<absent.h>", "int")) }'
	assert_output --partial 'taking types from <absent.h>'
}

@test "-t counts the hits of both kinds of handler" {
	run -0 sonde trace -t -c './traced threads 50' -e 'global n
		probe process.function("tick").call { if ($round) next; n++ } probe end { println(n) }'
	assert_line --index 0 2
	assert_line --regexp '^process.*tick.*, hits: 100, ns: [1-9][0-9]* avg, [0-9]+ in all$'
	assert_line --regexp '^end, hits: 1, '
}

@test "skipped hits are counted, and more than MAXSKIPPED end the session" {
	local command="python3 $BATS_TEST_DIRNAME/claim_areas.py ./traced threads 3"
	local script='probe process("./traced").function("tick").call { log("ran") } probe end, error { log(pp()) }'
	run -0 sonde trace -DMAXSKIPPED=6 -c "$command" -e "$script"
	assert_output $'end\nWARNING: Number of errors: 0, skipped probes: 6'
	run -1 sonde trace -DMAXSKIPPED=5 -c "$command" -e "$script"
	assert_line --partial 'ERROR: Skipped too many probes, check MAXSKIPPED'
	assert_line error
	refute_line end
}

@test "cache events ask the kernel for the right counter" {
	run strace -f -o calls -e trace=perf_event_open sonde trace -c true -e '
		probe perf.hw_cache.dtlb.write.miss.sample(5000) { if (pid() == target()) exit() }'
	((status == 0)) || assert_output --partial 'this machine cannot sample that event'
	assert_regex "$(<calls)" 'TYPE_HW_CACHE.*RESULT_MISS<<16\|PERF_COUNT_HW_CACHE_OP_WRITE<<8\|PERF_COUNT_HW_CACHE_DTLB, sample_period=5000,'
	assert_equal "$(sonde trace -l 'perf.hw_cache.*.*.*' | wc -l)" 42
}

@test "get_cycles() runs at the rate of the processor's counter" {
	[ "$(uname -m)" = x86_64 ] || skip "the test reads the counter as x86 does"
	gcc -x c -o rate - <<'END'
#include <stdio.h>
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1e6 + t.tv_nsec / 1e3; }
int main(void) {
	for (;;) {
		double a = now(), first = __builtin_ia32_rdtsc(), b = now();
		nanosleep(&(struct timespec){ 0, 20000000 }, NULL);
		double c = now(), last = __builtin_ia32_rdtsc(), d = now();
		if (b - a + d - c < 200)
			return printf("%.0f\n", (last - first) / (c - a)) < 0;
	}
}
END
	run -0 sonde trace -c ./traced -e 'probe process.function("main").call {
		println(get_cycles() / $1 * 100 / (ktime_get_ns() / 1000)) }' "$(./rate)"
	assert_regex "$output" '^(9[5-9]|10[0-4])$'
}
