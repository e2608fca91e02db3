#!/usr/bin/env bats
# The tapsets for system calls, processes and the scheduler on these kernels.

load helpers
load ../cli/tapsets

setup_file() {
	prepare_job tapsets
	build errands
	cp "$GUEST/../cli/tapsets/errands.stp" .
	play tapsets
}

setup() {
	results_of tapsets
}

@test "system calls, processes, signals and the scheduler are reported as they happened" {
	assert_errands errands.out
}

@test "a system call's return has its arguments, and the scheduler and interrupts are seen" {
	run cat machine.out
	assert_line 'closed 987 987 7'
	assert_line 'on 1 soft 1'
}

@test "biolatency counts each of the target's reads" {
	run cat biolatency.out
	assert_line --index 0 --regexp '^loop[0-9]+, in microseconds$'
	assert_line --index 1 --regexp '^count=25 min='
}
