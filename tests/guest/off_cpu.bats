#!/usr/bin/env bats
# off-cpu on the whole machine, in a cgroup, and without root.

load helpers
load ../cli/off_cpu

setup_file() {
	prepare_job off-cpu
	build waiter
	play off_cpu
}

@test "off-cpu on the whole machine has a program's waits, and none after its exit" {
	results_of off_cpu
	cd all
	fold sonde_data comm:waiter
	assert_known_waits
	assert_share 0 10 do_exit
	fold sonde_data
	assert_between 1200000 60000000 "$(waited '^sleep;.*nanosleep$')"
	assert_share 0 0 '^swapper'
	assert_share 0 0 'stack lost'
}

@test "off-cpu in a cgroup has its waits alone" {
	results_of off_cpu
	fold group
	assert_between 200000 60000000 "$(waited '^sleep;.*nanosleep$')"
	assert_share 100 100 '^(sh|sleep);'
	assert_regex "$(<cgroup_refused)" 'lacks the perf_event controller'
}

@test "stat counts off-cpu on whole CPUs" {
	results_of off_cpu
	assert_between 500000 6000000000 "$(json_count counts off-cpu)"
}

@test "off-cpu works without root at perf_event_paranoid 1" {
	results_of off_cpu
	cd user
	fold sonde_data event:off-cpu
	assert_between 500000 $(($(measured long_sleep) + 10)) "$(waited ';main;measure;long_sleep;')"
}
