#!/usr/bin/env bats
# System call logs on these kernels.

load helpers
load ../cli/syscalls

setup_file() {
	prepare_job syscalls
	build calls
	play syscalls
}

setup() {
	results_of syscalls
}

@test "system calls are logged with their arguments" {
	assert_variety variety
}

@test "hostile strings, absent pages and 32-bit calls are logged truly" {
	assert_awkward awkward
	[ "$GUEST_ARCH" != amd64 ] || assert_mixed awkward
}

@test "processes and threads are followed from inside a pid namespace" {
	assert_family family 200
}
