#!/usr/bin/env bats
# Kernel source lines from Debian's debug vmlinux.  It is an 860 MB download: make check-vmlinux.

load helpers

setup_file() {
	prepare_job vmlinux
	ls "$("$GUEST/fetch" vmlinux "$GUEST_ARCH" "$GUEST_SERIES")"/usr/lib/debug/boot/vmlinux-* \
		>"$JOB/tree/vmlinux_path"
	# shellcheck disable=SC2016
	sonde trace -r "$(<"$JOB/tree/vmlinux_path")" -m "$JOB/tree/inlined" -e '
		probe kernel.function("file_ppos").inline { if (pid() == target()) seen = ppfunc() }
		probe kernel.function("write_null") {
			if (pid() == target()) println(seen, " ", $count, " ", @var("init_task")->comm$)
		}
		global seen'
	play vmlinux
}

@test "a file that is not the running kernel is refused as vmlinux" {
	results_of vmlinux
	assert_regex "$(<wrong_file)" $'not a kernel.*\n1$'
}

@test "report -l -g gives kernel source lines, though the kernel was moved" {
	results_of vmlinux
	refute_regex "$(<text_address)" '^ffffffff81000000'
	run -0 sonde report -l -g
	assert_line --regexp ' chacha\.c:[0-9]+ +vmlinux[^ ]* .* chacha_permute$'
	fold_main sonde_data comm:half_kernel
	assert_share 35 65 ';main;in_kernel;.*;vfs_read;.*get_random_bytes_user'
}

@test "scripts probe the kernel's source lines and inlined functions" {
	results_of vmlinux
	assert_equal "$(grep -c '^line 4321$' statement)" 3
	# Three reads and three writes, after what the loader reads.
	assert_between 6 20 "$(grep -c '^file_ppos$' statement)"
}

@test "a build carries the kernel's inlined functions and globals to where it has no debug data" {
	results_of vmlinux
	assert_equal "$(<kept)" 'file_ppos 4321 "swapper/0"'
}

@test "a glob of files has those that another file includes" {
	run -0 sonde trace -r "$(<"$JOB/tree/vmlinux_path")" -l 'kernel.function("*@kernel/sched/c*.c").call'
	assert_line --partial '"wake_up_process@'
	assert_line --partial '"complete_all@'
}
