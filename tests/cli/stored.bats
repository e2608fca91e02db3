#!/usr/bin/env bats
# Sessions of every format that was released must open, whole.  stored/make recorded them in a guest.

load helpers

setup() {
	enter_test_folder
	cp -R "$BATS_TEST_DIRNAME/stored/format-1" sonde_data
	chmod -R go-rwx,u+w sonde_data
}

@test "a format 1 session has all its samples, hits, waits and names" {
	assert_equal "$(query 'SELECT event, sum(count), sum(weight) FROM samples GROUP BY 1' | xargs)" \
		'cpu-clock|256|1024000000 off-cpu|121|7339402 uprobe:./costs:serve|101|101'
	sonde export --format=json >json
	assert_equal "$(jq -c '[.events[] | .count]' json)" '[256,121,101]'
	run -0 sonde report -l -g event:cpu-clock image:costs
	assert_line --regexp '^9 +52.9412 +costs.c:[0-9]+ +changing$'
	assert_line --regexp '^8 +47.0588 +costs.c:[0-9]+ +steady$'
	sonde export --format=folded 'event:uprobe*' | grep ';main;rare_path;serve;serve 1$'
	assert_equal "$(sonde hits --format=json | jq -s 'map(.args.ms) | add')" 595
	sonde report --waits | grep -E '% +sleep$'
	sonde annotate --assembly event:cpu-clock image:costs | grep -q '<changing>'
	cmp sonde_data/current.db "$BATS_TEST_DIRNAME/stored/format-1/current.db"
}

@test "a recording carries on in a format 1 session" {
	build split
	sonde record --append -e cpu-clock:4000000 -- ./split 100
	sonde report -l event:cpu-clock >table
	grep -q ' changing$' table
	grep -q ' six$' table
}
