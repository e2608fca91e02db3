#!/usr/bin/env bats
# The emulated Cortex-A57: its event list, more events than its seven counters, and scripts.

load helpers

setup_file() {
	prepare_job counters
	build till
	play 'script_arm64 shared_counters catalogue' -icount shift=0
}

@test "stat scales shared counters, and calls the totals estimates" {
	results_of shared_counters
	for event in instructions:u r8:u; do
		assert_equal "$(json_count long.json $event estimate)" true
		assert_between 0 320000000 "$(json_count long.json $event raw_count)" "raw $event"
		assert_between 380000000 420000000 "$(json_count long.json $event)" "scaled $event"
	done
	assert_regex "$(<long.txt)" '~[0-9,]+  instructions:u .*\(estimate: counted [0-9.]+% of the time\)'
}

@test "stat tells an event that never got a counter from zero" {
	results_of shared_counters
	assert_between 1000 10000000 "$(json_count short.json instructions:u)" instructions
	assert_equal "$(json_count short.json r0008)" null
}

@test "a report on shared counters says that its totals are estimates" {
	results_of shared_counters
	run -0 sonde report --session-dir=shared event:cycles
	assert_output --regexp 'cycles.* [4-8][0-9](\.[0-9]+)?% of the time'
	assert_output --partial estimate
}

@test "the list has the model's events, and marks what cannot be opened" {
	results_of catalogue
	about() { jq -c --arg name "$1" '.events[] | select(.name == $name) | [.can_sample, .reason]' events.json; }
	assert_equal "$(jq -r .cpu_type events.json)" arm_ac57
	assert_equal "$(about CPU_CYCLES)" '[true,null]'
	assert_equal "$(about armv8_pmuv3/cpu_cycles/)" '[true,null]'
	assert_equal "$(about branch-misses)" '[false,"this CPU does not have it"]'
	assert_equal "$(about L1D_CACHE_REFILL)" '[false,"this CPU does not have it"]'
	assert_regex "$(<absent_code)" 'r3: this CPU does not have it'
	assert_regex "$(<refused)" 'branch-misses: this CPU does not have it'
}

@test "libpfm4's names and sysfs's count the same instructions" {
	results_of catalogue
	for event in INST_RETIRED armv8_pmuv3/event=0x8/ armv8_pmuv3/inst_retired/; do
		assert_between 20000000 24000000 "$(json_count named.json $event)" $event
	done
}

@test "where the kernel has lowered its sample rate, record follows it and says so" {
	results_of catalogue
	assert_regex "$(<slowed.err)" 'sampling at 500 Hz, not 999'
	assert_equal "$(query 'SELECT name, frequency FROM events' slowed)" 'cycles|500'
}

@test "a hardware event follows a command onto a CPU that comes online" {
	results_of catalogue
	fold_main returned comm:split cpu:1
	assert_between 120 240 "$(folded_total)" "the samples on CPU 1"
}

@test "scripts probe the cycle counter, by its name and as a raw event" {
	results_of script_arm64
	assert_regex "$(<counters.out)" '^[0-9]+ [0-9]+$'
	read -r named raw <counters.out
	# The program takes 200 million cycles.
	assert_between 180 220 "$named" "the hits of perf.hw.cpu_cycles"
	assert_between 90 110 "$raw" "the hits of the raw event"
}

@test "a script on a counter that the CPU lacks is refused" {
	results_of script_arm64
	assert_regex "$(<absent.out)" 'this machine cannot sample that event.*exit 1$'
}

@test "scripts read arguments, return values and whole stacks from arm64's registers" {
	results_of script_arm64
	assert_equal "$(<functions.out)" '1 7 -2
2 7 -4
3 7 -6
-4 8 8
10 8 -20
a=0xffffffffffffffff b=0xff c=0xfffffffffffffed4 d=0xee6b2800 e=0xfffffffed5fa0e00 f=0xffffffffffffffff seventh=0xfffffffffffffff9 -1
do_exit code=0x0'
	assert_regex "$(awk '{ sub(/\+.*/, "", $3); printf "%s ", $3 }' stack.out)" \
		'^tick (nest ){3}(once )?main .*_start $'
}
