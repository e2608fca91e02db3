#!/usr/bin/env bats
# The eBPF back end of sonde trace on a guest's kernel, whose verifier is not this machine's.
# shellcheck disable=SC2016

load helpers

setup_file() {
	local seed cli=$GUEST/../cli
	prepare_job engine
	mkdir "$JOB/tree/engine"
	cd "$JOB/tree/engine" || return
	build hundreds
	build traced
	build related -O0
	mv related related_O0
	build related
	cp "$cli"/scripts/{run,compare,language.cases,probes.cases} "$GUEST/kernel_probes.cases" .
	for seed in 101 102; do
		python3 "$cli/random_script.py" $seed 6 >random$seed.stp
	done
	play 'script_engine language dtrace'
}

@test "random scripts print the same in the kernel as in the interpreter" {
	results_of script_engine
	assert_equal "$(<random.out)" ''
	assert_equal "$(grep -ac '^handler' random102.stp.kernel)" 6
}

@test "each kind of probe point fires, kprobes among them" {
	results_of script_engine
	assert_regex "$(<cases.out)" '^[0-9]+ cases, 0 wrong$'
}

@test "hundreds of entries and returns that share events are told apart" {
	results_of script_engine
	for n in {100..399}; do
		printf 'f%d a%d=%#x b%d=%#x\nf%d return=%#x\n' "$n" "$n" "$n" "$n" $((2 * n)) "$n" $((n + 1))
	done >expected
	grep '^f[0-9]' hundreds.out | diff expected -
}

@test "root's kprobes are not held to the limit on open files" {
	results_of script_engine
	assert_equal "$(<few_files.out)" ''
}

@test "two threads give exact totals" {
	results_of script_engine
	assert_equal "$(<totals.out)" $'traced 5000\ntraced 5000\n10000'
}

@test "a kprobe prints the kernel's stack and the whole of the user's" {
	results_of script_engine
	assert_regex "$(awk '{ sub(/\+.*/, "", $3); printf "%s ", $3 }' stacks.out)" \
		'^tick (descend ){10}outer main .*_start do_exit .*do_syscall_64 .*exit .*_start $'
}

@test "modules' functions give arguments and return values, and statements are found by address" {
	results_of script_engine
	read -r in_module in_kernel <addresses
	assert_equal "$(<modules.out)" "$(
		printf '%s\n' {,}'module("brd").function("brd_submit_bio") 8192'$'\n'"module(\"brd\").statement($in_module) brd_submit_bio $in_module 8192"
		printf '%s\n' {,}'module("9p").function("v9fs_file_write_iter").return 4321 4321'
		printf '%s\n' {,}"kernel.statement($in_kernel) write_null $in_kernel 1234"
	)"
}

@test "each feature of the language gives its output as eBPF" {
	results_of language
	assert_regex "$(<cases)" '^[0-9]{2,} cases, 0 wrong$'
}

@test "kernel functions and tracepoints give their arguments, with types from BTF" {
	results_of language
	assert_equal "$(<kernel_data)" 'kernel.function("vfs_read").return greeting 6 1 1
sched_process_exit "head" 1'
}

@test "-L knows system calls by their old names, and the arguments of tracepoints" {
	results_of language
	run -0 cat listed
	assert_line --regexp '^kernel.function\("__x64_sys_open"\)'
	assert_line 'kernel.trace("sched:sched_wakeup") $p:struct task_struct*'
	assert_line "  did you mean 'sched_switch'?"
}

@test "a return probe cuts no stack, and a timer's delete loses no update" {
	results_of script_engine
	grep -q ': _start+' returns.out
	assert_equal "$(tail -n 1 returns.out)" 1
	assert_equal "$(<deleted.out)" 12000
}

@test "a function that the kernel bars is refused by name, and passed over by a glob" {
	results_of script_engine
	assert_regex "$(<barred.out)" 'notify_die.*exit 1$'
	assert_regex "$(<passed_over.out)" '"blocking_notifier_call_chain"'
	refute_regex "$(<passed_over.out)" '"atomic_notifier_call_chain"'
}

@test "dtrace -n sched::: traces every tracepoint of the scheduler" {
	results_of dtrace
	assert_equal "$(head -n 1 sched.err)" "dtrace: description 'sched:::' matched $(grep -c ' vmlinux ' sched.list) probes"
	for name in switch wakeup process_exec process_exit; do
		grep -Eq "^ +[0-9]+ +[0-9]+ +:sched_$name \$" sched.out
	done
}

@test "D follows a system call into the kernel's functions" {
	results_of dtrace
	assert_equal "$(sed 's/+0x.*//' calls.out | xargs)" \
		'dd 1 return 1234 5 write 1234 5 write_null 1234 5 vmlinux`write_null vmlinux`vfs_write 5'
}

@test "D finds a function in a module that is not named" {
	results_of dtrace
	assert_equal "$(tail -n +2 in_module.list | xargs)" '1 fbt 9p v9fs_file_write_iter entry'
}
