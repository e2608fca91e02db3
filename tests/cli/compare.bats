#!/usr/bin/env bats
# sonde compare.  The builds spin for set amounts of CPU time, so their difference is known.

load helpers

setup() {
	enter_test_folder
	export TMPDIR=$PWD/tmp
	mkdir tmp
}

# imported NAME LINE...
imported() {
	printf '%s\n' "${@:2}" | sonde import --name="$1" -
}

@test "a build that is 20% slower fails, with the function to blame" {
	build costs -DCHANGING_MS=160
	mv costs slower
	build costs
	run -3 --separate-stderr sonde compare --run './costs; echo noise' ./slower --repeat 5 \
		--fail-above=5% --format=json -o change.svg
	echo "$output" >json
	jq -e '.failed and .verdict == "slower" and .unit == "seconds" and .a.runs == 5' json
	assert_between 0.27 0.34 "$(jq .total.a json)"
	assert_between 12 28 "$(jq .total.percent json)"
	assert_equal "$(jq -c '.functions[0] | [.name, .verdict]' json)" '["changing","slower"]'
	assert_between 0.04 0.08 "$(jq '.functions[0].change' json)"
	grep -q '<title>changing (.*; before ' change.svg
	assert_equal "$(ls tmp)" ''
}

@test "two identical builds pass" {
	build costs
	cp costs same
	run -0 sonde compare --run ./costs ./same --repeat=3 --fail-above=5%
	assert_line 'B (3 runs): ./same'
}

@test "more work everywhere is seen, though no share moves" {
	imported old 'p;main;f 6000' 'p;main;g 4000'
	imported new 'p;main;f 9000' 'p;main;g 6000' 'other;main;h 1'
	run -3 sonde compare old new comm:p --fail-above=49 -o change.html
	# The variance of a count of samples is that count: 1.96 * sqrt(10000 + 15000).
	assert_line '    10000.0     15000.0     +5000.0      309.9    +50.0% * (total)'
	assert_line --regexp '^ +6000.0 +9000.0 .* \* f$'
	assert_line --partial 'One run shows only the noise of sampling'
	grep -q '"byAmount":true' change.html
	sonde compare old new comm:p --fail-above=51%
	run -0 sonde compare new old --fail-above=0 --inclusive
	assert_line --regexp '^ +15001.0 +10000.0 .* \* main$'
}

@test "no interval reaches below -100%" {
	imported old 'p;f 100'
	imported new 'p;f 1'
	run -0 sonde compare old new
	assert_output --partial '(95% interval -100.0% to -79.3%)'
}

@test "a slowdown that the spread of the runs explains passes" {
	imported a1 'p;f 1000' && imported a2 'p;f 1400' && imported a3 'p;f 1200'
	imported b1 'p;f 1200' && imported b2 'p;f 1600' && imported b3 'p;f 1400'
	run -0 sonde compare 'a*' b1,b2,b3 --fail-above=5%
	# Both deviate by 200, so the margin is t(4) * 200 * sqrt(2 / 3).
	assert_line '     1200.0      1400.0      +200.0      453.3    +16.7%   (total)'
	assert_line --partial 'No change beyond the noise'
	assert_line --partial 'could hide more than the limit of 5%'
}

@test "a few large allocations or waits are measurements, and not a few samples" {
	need_root
	echo 'void use(long size) {} int main(int count, char **words) { use(count * 1000); }' |
		gcc -xc -o user -
	run -3 sonde compare -e 'uprobe:./user:use weight=arg1' --run ./user './user more' \
		--repeat=2 --fail-above=5%
	assert_line --partial 'B has 100.0% more (95% interval +100.0% to +100.0%)'
}

@test "CPU time is compared between tools, and so is code without a name" {
	sonde import - <<<'sh 1 1.0: 500000000 task-clock:u: 401000 [unknown] (/bin/sh)'
	imported bare 'sh;sh+0x12 100'
	run -1 sonde compare bare current
	assert_output --partial 'sonde import --frequency'
	sonde import --name=timed -F 100 - <<<$'sh;sh+0x12 20\nsh;sh+0x34 5'
	run -0 sonde compare timed current -o change.svg
	assert_line --regexp '^ +250.0 +500.0 .* \[unnamed code in sh\]$'
}

@test "a side that leaves out the kernel is pointed out" {
	imported old 'p;f 100' && imported new 'p;f 100'
	run -0 sonde compare old new
	refute_output --partial kernel
	sqlite3 sonde_data/old.db 'UPDATE runs SET user_only = 1'
	run -0 sonde compare old new
	assert_output --partial 'some runs leave out the kernel'
}

@test "a side is a name, a file, a folder or braces" {
	imported old 'p;f 100'
	sonde import --session-dir='else where' - <<<'p;f 300'
	for side in 'else where' 'else where/current.db'; do
		assert_equal "$(sonde compare --format=json old "$side" | jq .total.change)" 200
	done
	assert_equal "$(sonde compare --format=json '{' session:old '}' '{' 'archive:else where' '}' | jq .total.b)" 300
}

@test "what cannot be compared is refused with the reason" {
	sonde import --name=old -F 100 - <<<'p;f 100'
	run -1 sonde compare old olf
	assert_output --partial "did you mean 'old'"
	sonde import - <<<'sh 1 1.0: 5 cycles: 12 f (/y)'
	run -1 sonde compare old current
	assert_output --partial 'same --event'
	run -1 sonde compare --run 'exit 7' true
	assert_output --partial "'exit 7' ended with the status 7"
	run -2 sonde compare /bin/true /bin/false
	assert_output --partial 'add --run'
	run -2 sonde compare old
	run -2 sonde compare old old --repeat=2
	run -2 sonde compare old old --fail-above=much
	run -2 sonde compare old old -o out.csv
	assert_equal "$(ls tmp)" ''
}
