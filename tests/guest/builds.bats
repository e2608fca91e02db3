#!/usr/bin/env bats
# Builds that are made here and run in the guest, by root, stapdev, stapusr and others.
# shellcheck disable=SC2016

load helpers

setup_file() {
	local script='probe kernel.function("vfs_write") { if (pid() == target()) println($count, " ", $file->f_inode->i_rdev) }'
	prepare_job builds
	build parcels
	mkdir ../builds
	cd ../builds || return
	sonde trace -m writes -r "$("$GUEST/fetch" kernel amd64 6.1)" -e "$script"
	sonde trace -m tapsets -r "$("$GUEST/fetch" kernel amd64 6.1)" -e '
		probe syscall.write { if (pid() == target()) println(name, " ", fd, " ", count) }
		probe vfs.write.return { if (pid() == target()) println(name, " ", bytes_written) }'
	sonde trace -m module -r "$("$GUEST/fetch" kernel amd64 6.1)" -e '
		probe module("9p").function("v9fs_file_write_iter") { if (pid() == target()) println($from->count) }'
	sonde trace -m misfit -r "$("$GUEST/fetch" kernel amd64 6.12)" -e "$script"
	sonde trace -m ship -p4 -c ../programs/parcels -e 'probe process.function("ship") { println($price) }'
	strip ../programs/parcels
	play builds
}

setup() {
	results_of builds
}

# The device is /dev/null.
WRITES=$'4321 1048579\n4321 1048579\nstatus 0'

refused() {
	assert_regex "$(<"$1.out")" "$2.*"$'\nstatus 1$'
}

@test "a build for the guest's kernel runs there, and one for another is refused" {
	assert_equal "$(<root.out)" "$WRITES"
	refused misfit 'does not fit this kernel: it is for 6\.12'
}

@test "builds hold the tapsets and probe modules, for root and for stapusr" {
	assert_equal "$(<root_tapsets.out)" $'write 1 4321\nvfs.write 4321\nwrite 1 4321\nvfs.write 4321\nstatus 0'
	assert_equal "$(<usr_tapsets.out)" "$(<root_tapsets.out)"
	assert_equal "$(<usr_module.out)" $'4321\n4321\nstatus 0'
}

@test "a running script has only CAP_BPF, CAP_PERFMON, CAP_SYSLOG and CAP_IPC_LOCK in effect" {
	assert_equal "$(<dev_running.out)" $'CapEff:\t000000c400004000\n1\nstatus 0'
}

@test "a user runs at most 16 scripts at a time" {
	refused too_many 'already runs 16 scripts for you'
	assert_equal "$(<another_user.out)" $'exit 1001\nstatus 0'
	assert_equal "$(<after_them.out)" $'exit 1004\nstatus 0'
}

@test "stapdev runs any script, and its commands and files are the caller's" {
	assert_equal "$(tr -s '\t ' ' ' <dev.out | sed 's/ $//')" 'mine
Uid: 1001 1001 1001 1001
Groups: 501
CapPrm: 0000000000000000
CapAmb: 0000000000000000
status 0'
	assert_equal "$(<open/output)" 'exit 1001'
	assert_equal "$(cat open/system owners)" $'1001\n1001\n1001'
}

@test "stapdev gains no right to files" {
	refused dev_script 'secret.stp: Permission denied'
	refused dev_output 'forbidden: Permission denied'
	refused dev_procfs '/etc/sonde.*Permission denied'
}

@test "stapusr runs the builds that root has put in place" {
	assert_equal "$(<usr.out)" "$WRITES"
	assert_equal "$(<usr_probe.out)" $'100\n200\n300\nstatus 0'
}

@test "stapusr runs nothing else" {
	refused usr_script 'members of stapdev may run any script'
	refused usr_elsewhere 'may run only the builds in /etc/sonde/builds'
	refused usr_loose 'loose.sonde can be changed by others than root'
	refused usr_own_file "may probe only root's files"
	refused usr_own_text "may probe only root's files"
}

@test "others are refused, and so is everyone once the daemon has gone" {
	refused other_script 'members of stapdev may run any script'
	refused other 'members of stapdev may run any script'
	refused stopped 'while sonded runs'
}

@test "Ctrl-C and the caller's death end the script, and no probe is left" {
	assert_equal "$(cat INT.out KILL.out left_over)" $'began\nended\nbegan\nended'
}
