#!/usr/bin/env bats
# What is done for speed must not change a result.

load helpers

# replay ARGUMENT... replays a Python service, and leaves what it prints in the file stages.
replay() {
	need_root
	[ -x "${SONDE_BUILD-}/tests/replay" ] || skip "replay is only in a build tree"
	need /usr/bin/python3 python3
	"$SONDE_BUILD/tests/replay" "$@" -- /usr/bin/python3 "$BATS_TEST_DIRNAME/../bench/service.py" 1000000 >stages
}

# By address, since the names of the machine's eBPF programs may change between two replays.
stacks_of() {
	sqlite3 "$1/current.db" "WITH RECURSIVE
		places AS (SELECT stacks.id, parent, coalesce(ending, '') || path || ' ' || offset AS place
			FROM stacks JOIN frames ON frames.id = frame JOIN images ON images.id = image),
		chains AS (SELECT id, place AS chain FROM places WHERE parent IS NULL UNION ALL
			SELECT places.id, chain || ';' || place FROM places JOIN chains ON chains.id = parent)
		SELECT chain, sum(count) FROM counts JOIN chains ON chains.id = stack GROUP BY 1 ORDER BY 1"
}

@test "several threads drain and unwind to the same stacks as one" {
	need sqlite3 sqlite3
	replay 700 64 1,4 0:6000
	[ "$(grep -c '"written": 6000, "overflowed": 0, "stored": 6000,' stages)" = 2 ]
	grep '"threads": 4' stages | grep sonde-copy | grep -q sonde-unwind
	stacks_of threads-1 >one
	stacks_of threads-4 >four
	grep -q 'libc.*python' one
	diff one four
}

@test "kernel names that are looked up one at a time are those of kallsyms" {
	need_root
	local text offset name
	text=$(awk '$3 == "_text" { print $1; exit }' /proc/kallsyms)
	[[ $text == *[1-9a-f]* ]] || skip "the kernel hides its addresses"
	sonde record -e cpu-clock -- dd if=/dev/zero of=/dev/null bs=64k count=30000 status=none
	query "SELECT offset || ' ' || name FROM symbols JOIN images ON images.id = image
		WHERE kind = 'kernel'" | while read -r offset name; do
		printf '%016x %s\n' $((0x$text + offset)) "$name"
	done >stored
	grep -q read stored
	awk 'NR == FNR { listed[$1 " " $3]; next } !($0 in listed)' /proc/kallsyms stored >strange
	assert_equal "$(cat strange)" ""
}

@test "totals stand in for counts, except where only some of their times or CPUs are wanted" {
	need_root
	need sqlite3 sqlite3
	build split
	sonde record -e cpu-clock -- ./split 400
	# A count that no sample has shows which were read.
	sqlite3 sonde_data/current.db "CREATE TABLE totals AS SELECT 1 AS id, 1 AS first,
		max(id) AS last, event, thread, cgroup, stack, 987654 AS count, weight FROM counts"
	for choice in --no-header --since=1h time:0-1000; do
		run -0 sonde report "$choice"
		assert_output --partial 987654
	done
	run -1 sonde report --until=1h
	for choice in time:0.2- time:0-0.2 cpu:0-4095 --separate=cpu; do
		run -0 sonde report "$choice"
		refute_output --partial 987654
	done
	sqlite3 sonde_data/current.db "UPDATE totals SET stack = 99999999"
	run -1 sonde report
	assert_output --partial "DROP TABLE totals"
}
