#!/usr/bin/env bats
# Whole stacks on an arm64 CPU that has pointer authentication.

load helpers

setup_file() {
	prepare_job stacks
	"$TEST_CC" -O2 -g -mbranch-protection=pac-ret+leaf -o leaves_signed "$PROGRAMS/leaves.c"
	play stacks -cpu max,pauth-impdef=on,sve=off,sme=off -icount shift=3 -smp 1
}

assert_whole_leaves() {
	local main=';_start;.*;main'
	assert_share 10 40 "$main;calls_leaf;leaf(;|\$)"
	assert_share 10 40 "$main;calls_brief"
	assert_share 3 40 "$main;calls_brief;brief(;|\$)"
	assert_share 10 40 "$main;$(printf 'recurse;%.0s' {1..100})calls_leaf;leaf(;|\$)"
	assert_share 10 40 "$main;raises;.*;__kernel_rt_sigreturn;handler;calls_leaf;leaf(;|\$)"
	assert_share 8 40 "$main;reads_clock;.*clock_gettime"
	# A stale link register would skip a caller or show one twice.
	assert_share 0 0 ';(main|calls_brief|recurse|handler);leaf|;main;brief|;brief;brief|;calls_leaf;calls_leaf'
}

@test "stacks are whole through leaves, prologues, recursion, signals and the vDSO" {
	results_of stacks
	fold_main plain
	assert_whole_leaves
}

@test "stacks are whole where return addresses are signed" {
	results_of stacks
	assert_regex "$(<features)" ' paca'
	fold_main signed
	assert_whole_leaves
}

@test "kernel frames lie under user frames" {
	results_of stacks
	fold_main kernel
	assert_share 30 75 ';_start;.*;main;in_kernel;[^;]*read;.*;vfs_read;'
}

@test "an arm64 session reads the same on this machine as in the guest" {
	results_of stacks
	fold signed
	diff folded_in_guest folded
}
