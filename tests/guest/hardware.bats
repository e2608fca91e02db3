#!/usr/bin/env bats
# Hardware counters: in the arm64 guest, or on this machine if GUEST_ARCH is not set.

load helpers

setup_file() {
	if [ -n "${GUEST_ARCH-}" ]; then
		prepare_job hardware
		play hardware -icount shift=0
		return
	fi
	[ "$(id -u)" = 0 ] || export LACK="needs root"
	[ "$(sonde events --format=json cycles | jq '.events[] | select(.name == "cycles") | .can_sample')" = true ] ||
		export LACK="this machine has no PMU that samples"
	[ -z "${LACK-}" ] || return 0
	prepare_job hardware
	mkdir -p "$JOB/results/hardware"
	cd "$JOB/results/hardware" || return
	PATH=$JOB/tree/programs:$PATH bash -eux "$GUEST/scenarios/hardware.sh" >log 2>&1 3>&- &&
		echo 0 >status || echo 1 >status
}

setup() {
	[ -z "${LACK-}" ] || skip "$LACK"
}

assert_split_on_each_cpu() {
	local cpu
	for cpu in $(<cpus); do
		fold_main "$1" "cpu:$cpu"
		assert_between 400 10000 "$(folded_total)" "the samples on CPU $cpu"
		assert_six_three_one 4
	done
}

@test "ctl on the cycle counter shows 6:3:1 on each CPU, with call graphs" {
	results_of hardware
	assert_split_on_each_cpu cycles
	run -0 sonde report -l --session-dir=cycles
	assert_output --partial "Counted CPU_CLK_UNHALTED events"
	refute_output --partial estimate
}

@test "ctl on a raw event shows 6:3:1 on each CPU, with call graphs" {
	results_of hardware
	assert_split_on_each_cpu raw
}

@test "the kernel and user flags of a hardware event hold" {
	results_of hardware
	fold_main kernel_only
	assert_share 80 100 ';main;in_kernel;.*;vfs_read;'
	# An overflow while the kernel has interrupts off is sampled once it is back in user code.
	assert_share 0 15 ';in_user$'
	fold_main user_only
	assert_share 90 100 ';main;in_user$'
	assert_share 0 1 ';vfs_read'
}

@test "record samples cycles by default" {
	results_of hardware
	assert_equal "$(query 'SELECT DISTINCT event FROM samples' default)" cycles
	fold_main default
	assert_share 30 65 ';main;in_user$'
	assert_share 30 65 ';main;in_kernel;.*;vfs_read;'
	run -0 sonde report --session-dir=default
	refute_output --partial "estimate:"
}

@test "stat counts the instructions of a known loop within 1%" {
	results_of hardware
	least=$(for try in loop?.json; do json_count "$try" instructions:u; done | sort -n | head -n 1)
	assert_between 99000000 101000000 "$least" instructions
	assert_equal "$(json_count loop1.json instructions:u metric.unit)" '"instructions per cycle"'
}
