#!/usr/bin/env bats
# sonde probes on a kernel that has kprobes and modules, but no debug package.

load helpers

setup_file() {
	prepare_job probe_points
	play probe_points
}

@test "kernel functions have their arguments from BTF" {
	results_of probe_points
	run -0 grep -A5 -x kprobe:vfs_read kernel
	assert_line '    struct file* file = x64 di'
	assert_line '    size_t count = u64 dx'
}

@test "a module's functions have theirs from its own BTF" {
	results_of probe_points
	run -0 cat module
	assert_line 'kprobe:brd:brd_submit_bio  struct bio* bio'
	assert_line 'kprobe:brd:brd_alloc' # a clone, for which BTF's prototype may not hold
	assert_regex "$(<elsewhere)" $'it is in the module brd.*\n1$'
}

@test "a function that the kernel forbids is refused with the reason" {
	results_of probe_points
	assert_regex "$(<unsafe)" $'do_int3 cannot be probed: .*unsafe.*\n1$'
}

@test "a global of the kernel is read by its name" {
	results_of probe_points
	run -0 sonde hits
	assert_line --regexp " limit=$(<limit)$"
}
