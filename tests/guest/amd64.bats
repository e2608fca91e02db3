#!/usr/bin/env bats
# What needs a whole machine: unfiltered sessions, modules, BPF, CPU hotplug and the sysctls.

load helpers
load ../cli/manual

setup_file() {
	prepare_job machine
	echo 'char _text[1]; int main(void) { return 0; }' | gcc -Wl,--build-id -xc -o other_kernel -
	cp "$PROGRAMS/split.py" .
	build costs
	gcc -O2 -g -pthread -o shop "$SOURCE/doc/examples/shop.c"
	sed -n "${MACHINE_SECTION}p" "$SOURCE/README.md" | shown_commands >../readme_commands
	sed -n -e 's/^Environment=/export /p' -e 's|^ExecStart=@bindir@/\(.*\)|\1; ./shop; sonde ctl --status|p' \
		-e 's|^ExecStop=@bindir@/||p' "$SOURCE/daemon/systemd/sonde.service.in" >../unit_commands
	play 'whole_machine overload record_all cpu_gap no_pmu python manual restricted'
}

@test "an unfiltered ctl session names functions of the kernel and of its modules" {
	results_of whole_machine
	fold sonde_data comm:dd
	assert_share 15 100 ';vfs_write;ext4_[a-z_]+;'
	assert_share 0 2 '\[unknown|0x[0-9a-f]{16}'
	fold sonde_data
	assert_share 0.01 50 ';brd_submit_bio'
	assert_regex "$(<report_in_guest)" ' ext4(\.ko)? .* ext4_[a-z_]+'
}

@test "a module is an image of its own, though it was loaded while recording" {
	results_of whole_machine
	run -0 sonde report
	assert_line --regexp '[0-9] ext4(\.ko)?$'
}

@test "the session goes on through a CPU going offline and back" {
	results_of whole_machine
	samples() { query "SELECT sum(count) FROM samples WHERE comm = '$1' AND cpu = $2"; }
	assert_between 40 200 "$(samples split_before 1)" "the samples before"
	assert_between 40 200 "$(samples split 0)" "the samples meanwhile"
	assert_between 80 320 "$(samples split_after 1)" "the samples after"
	fold_main sonde_data comm:split_after
	assert_six_three_one
	assert_regex "$(<ctl_status)" 'pid [0-9]+'
}

@test "what a stopped daemon stored and lost is what the kernel counted, and it goes on naming" {
	results_of overload
	lost=$(query 'SELECT sum(count) FROM losses WHERE cause <= 4')
	counted=$(query 'SELECT sum(value) FROM event_times')
	assert_between 1000 1000000 "$lost" "the loss"
	# Each CPU may be between counting a fault and sampling it when the events are disabled.
	assert_between $((counted - 2)) "$counted" $(($(query 'SELECT sum(count) FROM counts') + lost))
	fold sonde_data comm:afterwards
	assert_share 0 5 '\[unknown|0x[0-9a-f]{12}'
}

@test "record -a has whole stacks, with kernel frames under user frames" {
	results_of record_all
	fold_main sonde_data comm:split
	assert_six_three_one
	fold_main sonde_data comm:half_kernel
	assert_share 35 65 ';_start;.*;main;in_kernel;[^;]*read;entry_SYSCALL_64[a-z_]*;do_syscall_64;.*vfs_read;'
}

@test "BPF programs are named, whether loaded before or while recording" {
	results_of record_all
	fold_main sonde_data comm:bpf_spin cpu:0
	assert_share 50 100 ';main;run_program;.*;bpf_prog_[0-9a-f]+_early_bird(;|$)'
	fold_main sonde_data comm:bpf_spin cpu:1
	assert_share 50 100 ';main;run_program;.*;bpf_prog_[0-9a-f]+_late_comer(;|$)'
}

@test "stat counts a list of CPUs, and each CPU apart" {
	results_of cpu_gap
	on_cpu() { jq ".counts[] | select(.cpu == $2) | .count" "$1"; }
	assert_between 4000 4500 "$(json_count cpu1.json page-faults)" "faults on CPU 1"
	assert_between 4000 4500 "$(on_cpu all.json 0)" "faults on CPU 0"
	assert_between 0 500 "$(on_cpu all.json 1)" "faults on the other CPU"
	assert_between 4000 5500 "$(on_cpu hotplug.json 1)" "faults before and after going offline"
	assert_regex "$(<log)" "CPU 1 went offline"
	assert_regex "$(<refused)" "CPU 1 is not online"
}

@test "record follows a command onto a CPU that was offline at the start" {
	results_of cpu_gap
	assert_between 100 380 "$(query "SELECT sum(count) FROM samples WHERE comm = 'split' AND cpu = 1")"
}

@test "without a PMU the default is cpu-clock, and cycles is refused with the reason" {
	results_of no_pmu
	assert_regex "$(<fallback)" cpu-clock
	assert_equal "$(query 'SELECT DISTINCT event FROM samples')" cpu-clock
	assert_regex "$(<refused)" $'no hardware counters.*\n1$'
}

@test "a vmlinux with another build ID is refused" {
	results_of no_pmu
	assert_regex "$(<other_kernel)" $'build ID.*\n1$'
}

@test "kptr_restrict leaves kernel time under one labelled frame, and is explained once" {
	results_of restricted
	fold_main hidden
	assert_share 35 65 ';main;in_kernel;[^;]*read;\[kernel[^;]*\]$'
	assert_share 35 65 ';main;in_user'
	assert_equal "$(grep -c kptr_restrict hidden.err)" 1
}

@test "without root, record profiles user code and says what it cannot see" {
	results_of restricted
	fold_main user
	assert_six_three_one
	assert_regex "$(<user.err)" kernel
	assert_regex "$(<all_refused)" $'perf_event_paranoid.*\n1$'
}

@test "without root, stat marks its counts as the user's and refuses a false zero" {
	results_of restricted
	assert_regex "$(<stat_user)" ' 2,[0-9]{3}  page-faults:u'
	refute_regex "$(<stat_user)" '[0-9]  context-switches'
	assert_regex "$(<switches_refused)" $'perf_event_paranoid=1.*\n1$'
}

@test "the doctor finds what the kernel refuses, and its commands mend it" {
	results_of restricted
	assert_regex "$(<doctor_hidden)" 'no +kernel addresses'
	assert_equal "$(grep '^no' doctor_root | cut -c 6-23 | xargs)" \
		'PMU kernel debug file'
	assert_regex "$(<doctor_refused)" $'^no +own programs.*paranoid is 3.*\n1$'
}

@test "at Debian's perf_event_paranoid, the refusal gives the value and the remedy" {
	results_of restricted
	assert_regex "$(<record_refused)" $'perf_event_paranoid is 3.*sysctl.*\n1$'
	assert_regex "$(<stat_refused)" $'perf_event_paranoid is 3.*sysctl.*\n1$'
}

@test "this kernel takes the programs that read Python's frames, blocked threads and wakers" {
	results_of python
	fold sonde_data event:cpu-clock
	assert_share 0.01 100 ';_PyEval_EvalFrameDefault;<module>;main;warm_up'
	fold sonde_data event:off-cpu
	assert_share 1 100 ';start_thread;.*;await_work;Event.wait;Condition.wait;.*futex'
	run -0 sonde report --waits -t 0
	assert_output --regexp 'post_entry.*% ended by python3, in:.*contended.<locals>.audit'
}

@test "the README's commands and the systemd unit's profile the whole machine" {
	results_of manual
	grep -E '^[0-9]+ +[0-9.]+ +find_item$' readme
	grep -i 'rotat.*1h' unit
	grep -E '^ *[0-9]+ +[0-9.]+ +shop$' always_on
}

@test "latency times a kernel function, and alloc finds the C library" {
	results_of manual
	jq -e '.calls == 100 and .max >= 2e8 and any(.slowest[0].stack[]; . == "rare_path")' latency.json
	fold allocations
	assert_between 400361795 400400000 "$(folded_total)"
}
