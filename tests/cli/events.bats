#!/usr/bin/env bats
# sonde events and ophelp.  The encodings themselves are in tests/unit/event_test.c.

load helpers

need_x86_tables() {
	[ "$(uname -m)" = x86_64 ] || skip "libpfm4 has Intel's and AMD's tables only on x86"
}

@test "events lists another CPU's events in OProfile's layout" {
	need_x86_tables
	run -0 sonde events --cpu-type=core 'l2_rq*'
	assert_line -n 0 'oprofile: available events for CPU type "Intel Core"'
	assert_line -n 1 'L2_RQSTS: (counter: all)'
	assert_line -n 2 $'\tL2 cache requests (min count: 500)'
	assert_line -n 3 $'\tUnit masks (default 0x7f)'
	assert_line -n 4 $'\t----------'
	assert_line -n 5 $'\t0x40: (name=self) This core'
	sonde events --cpu-type=skl >list
	assert_between 90 99 "$(expand list | wc -L)" "the longest line"
}

@test "events --encode shows what the kernel is asked for" {
	need_x86_tables
	run -0 sonde events --cpu-type=core --encode L2_RQSTS:500
	assert_output --regexp '^type=4 config=0x7f2e .*period=500 '
	run -0 sonde events --encode L2_RQSTS:500:0xc0:0:1 --cpu-type=core --format=json
	assert_equal "$(jq -c '[.config, .exclude_kernel]' <<<"$output")" '["0xc02e",1]'
}

@test "what events says can be counted here is what stat can count" {
	sonde events --format=json >list
	assert_equal "$(jq -r '.events[] | select(.name == "cpu-clock") | .can_sample' list)" true
	jq -r '.events[] | select(.kind == "hardware" or .kind == "cache")
		| [.name, .can_count, .reason] | @tsv' list >generic
	assert_between 40 60 "$(wc -l <generic)" "the number of generic events"
	while IFS=$'\t' read -r name can_count reason; do
		run sonde stat -e "$name" true
		if [ "$can_count" = true ]; then
			assert_success
		else
			assert_failure 1
			assert_output --partial "cannot open event $name: $reason"
			assert_regex "$(sonde events "$name")" "Not available here: $reason"
		fi
	done < <(sed -n '1~8p' generic)
}

@test "a pattern finds names, masks and descriptions, or suggests a name" {
	need_x86_tables
	names() { sonde events --format=json "$@" | jq -r '.events[].name' | xargs; }
	assert_equal "$(names 'M??OR-faults')" "minor-faults major-faults"
	assert_equal "$(names 'waited for a disk')" major-faults
	assert_equal "$(names --cpu-type=skl stalls_l3_miss)" CYCLE_ACTIVITY
	run -1 sonde events cpu-clokc
	assert_output --partial "did you mean 'cpu-clock'?"
	run -1 sonde events --cpu-type=zen --encode cpu-clock
	assert_output --partial amd64_fam19h_zen3
	run -2 sonde events one two
}

@test "ophelp answers OProfile's questions" {
	need_x86_tables
	ophelp() { "$COMPAT/ophelp" --cpu-type "$@"; }
	assert_equal "$(ophelp i386/core_2 L2_RQSTS)" 46
	assert_equal "$(ophelp i386/core_2 INST_RETIRED_ANY_P)" 192
	assert_equal "$(ophelp skl -r)" "Intel Skylake"
	assert_equal "$(ophelp core -e "$(ophelp core -d)" L2_RQSTS:500)" "0 1"
	assert_equal "$(ophelp core -u L2_RQSTS:500)" 127
	assert_equal "$(ophelp core -i -u L2_RQSTS:0xc0)" 192
	assert_equal "$(ophelp skl -u UOPS_ISSUED:500:stall_cycles)" stall_cycles
	assert_equal "$(ophelp skl -E UOPS_ISSUED:500:stall_cycles)" $((0x1800000))
	run -1 ophelp core --callgraph 4 -e L2_RQSTS:7499
	assert_output --partial "below the minimum 7500"
	ophelp skl --xml >list.xml
	python3 -c 'import xml.etree.ElementTree as x
assert x.parse("list.xml").find("event[@event_name=\"L2_RQSTS\"]/unit_masks").get("default") == "255"'
}

@test "ctl --list-events takes a pattern, a CPU type and a format" {
	need_x86_tables
	run -0 sonde ctl --session-dir=unused --list-events --cpu-type=core --format=json 'l2_rq*'
	assert_equal "$(jq -r '.events[].name' <<<"$output")" L2_RQSTS
	run -0 "$COMPAT/opcontrol" --session-dir=unused -l major-faults
	assert_output "$(sonde events major-faults)"
	run -2 sonde ctl --session-dir=unused --status --cpu-type=core
	assert_output --partial "only with --list-events"
}

@test "OProfile's names are listed on every CPU, once" {
	need_x86_tables
	for type in core skl amd64_fam19h_zen3; do
		sonde events --cpu-type=$type >list
		for name in CPU_CLK_UNHALTED INST_RETIRED LLC_MISSES LLC_REFS BR_MISS_PRED_RETIRED; do
			assert_equal "$type $name $(grep -c "^$name: " list)" "$type $name 1"
		done
	done
}

@test "ophelp prints an event's code without its unit mask or settings" {
	need_x86_tables
	code() { "$COMPAT/ophelp" --cpu-type "$@"; }
	assert_equal "$(code core LLC_MISSES)" $((0x2e))
	assert_equal "$(code skl UOPS_ISSUED.STALL_CYCLES)" $((0x0e))
	assert_equal "$(code skl OFFCORE_RESPONSE_0)" $((0xb7))
	assert_equal "$(code amd64_fam19h_zen3 OP_CACHE_HIT_MISS)" $((0x28f))
	assert_equal "$(code amd64_fam19h_zen3 OP_CACHE_HIT_MISS.OC_MISS)" $((0x28f))
}
