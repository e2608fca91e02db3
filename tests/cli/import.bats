#!/usr/bin/env bats
# sonde import, of files that perf and Go wrote and of files that people edited.

load helpers

folded() {
	sonde export --format=folded "$@"
}

@test "folded stacks come back as they were, and every view takes them" {
	printf '%s\n' 'a b;main;x<y> (z.py:1) 9007199254740993' 'sh;main;six 6' 'sh;main;three 3' >in
	run -0 sonde import in
	assert_output --partial '9007199254741002 samples from folded stacks'
	folded | diff in -
	run -0 sonde report -l --inclusive comm:sh
	assert_line --regexp '^6 +66\.6667 .*six$'
	assert_line --regexp ' 9 +100\.000 .*main$'
	for format in html svg pprof json csv; do
		sonde export --format=$format -o out.$format
	done
	sonde report -c | grep -q three
	sonde import out.pprof
	folded | diff in -
	assert_equal "$(query 'SELECT sum(count) FROM samples WHERE comm = "sh"')" 9
}

@test "a file whose lines start with frames gets no thread names" {
	printf '%s\n' 'main 1' 'main;work 2' >in
	sonde import - <in
	folded | diff in -
	sonde report -l | grep -E '^1 .*main$'
}

@test "CRLF, CR, marks, blank lines, tabs, UTF-16 and gzip change nothing" {
	printf '%s\n' 'sh;a b 3' 'sh;é 2' >wanted
	printf '\xef\xbb\xbfsh;a b\t1 \r\n\r\n# made by hand 2\r\n  sh; é   2.0\rsh;a b 2' >edited
	iconv -f utf-8 -t utf-16 wanted >wide
	gzip <edited >packed
	for file in edited wide packed; do
		sonde import $file
		folded | diff wanted -
	done
}

@test "fractions keep their shares, with a warning" {
	run -0 sonde import - <<<$'sh;a 0.25\nsh;b 1.5\nsh;c 1e1'
	assert_output --partial 'multiplied by 100'
	assert_equal "$(folded | xargs)" 'sh;a 25 sh;b 150 sh;c 1000'
}

@test "a difference is not taken for a profile in silence" {
	run -0 sonde import - <<<$'sh;a 1 2\nsh;b 3 4'
	assert_output --partial 'two numbers'
}

@test "the text of perf script keeps its names without images, and a tracepoint's text is no frame" {
	sonde import - <<<$'  sh 7 1.0: 5 cycles:  401000 work+0x12\n  sh 7 1.1: a:b: 12 bytes'
	assert_equal "$(folded event:cycles)" 'sh;work 1'
	assert_equal "$(folded event:a:b)" 'sh;[unknown]+0x0 1'
}

@test "a line that cannot be read is named, and the sessions stay as they were" {
	sonde import - <<<'sh;kept 1'
	run -1 sonde import - <<<$'sh;a 1\n\nsh;b many\n7\nsh;c -1\nsh;\e[2J'
	assert_output --regexp 'line 3 does not end with a count: sh;b many.*line 4 has no stack.*line 5 .*line 6 '
	refute_output --partial $'\e'
	run -1 sonde import - <<<'sh;a 18446744073709551615'
	assert_output --partial 'add up to more than'
	run -1 sonde import /dev/null
	assert_output --partial 'no samples'
	gzip <<<'sh;a 1' | head -c 20 >short.gz
	run -1 sonde import short.gz
	assert_output --partial 'cut short'
	run -1 sonde import /bin/sh
	assert_output --partial 'folded stacks, pprof and'
	assert_equal "$(folded)" 'sh;kept 1'
	[ ! -e sonde_data/previous.db ]
}

@test "the earlier session becomes the previous, and a named one is never replaced" {
	sonde import - <<<'sh;f 10'
	sonde import - <<<'sh;f 20'
	sonde import --name=theirs - <<<'sh;f 30'
	run -1 sonde import --name=theirs - <<<'sh;f 40'
	run -1 sonde import --name=../out - <<<'sh;f 40'
	assert_equal "$(folded '{' session:previous '}' '{' '}')" 'sh;f 10 20'
	assert_equal "$(folded session:theirs)" 'sh;f 30'
}

@test "perf.data is answered with a command that works, with or without call graphs" {
	need perf linux-perf
	build split
	# Its ring holds every sample.
	perf record -q -N -m 4M -e cpu-clock -c 1000000 --call-graph dwarf,4096 -o perf.data ./split 500
	run -1 sonde import perf.data
	assert_output --partial 'perf script -i perf.data | sonde import -'
	perf script --no-inline -i perf.data >text
	sonde import text
	sonde export --format=folded >folded
	assert_share 55 65 '^split;.*main;work;six(;|$)'
	assert_share 25 35 '^split;.*main;work;three(;|$)'
	samples=$(grep -c '^split ' text)
	assert_equal "$(query 'SELECT sum(count), sum(weight) / 1000000 FROM samples')" "$samples|$samples"
	assert_between 1 $((samples - 1)) "$(folded time:0-0.05 | awk '{ sum += $NF } END { print sum }')"

	perf record -q -N -e cpu-clock -o perf.data ./split 200
	perf script -i perf.data | sonde import -
	sonde export --format=folded >folded
	assert_share 50 70 '^split;six$'
}

@test "Go's CPU and heap profiles have the totals and lines that Go gives them" {
	need go golang-go
	export GOCACHE=$BATS_TEST_TMPDIR/cache
	go build -o profiled "$PROGRAMS/profiled.go"
	./profiled cpu.pb.gz heap.pb.gz
	sonde import cpu.pb.gz
	total=$(go tool pprof -top -sample_index=samples cpu.pb.gz | sed -n 's/.* of \([0-9]*\) total.*/\1/p')
	assert_equal "$(query 'SELECT sum(count) FROM samples')" "$total"
	sonde export --format=folded >folded
	assert_share 70 100 '^profiled;runtime.main;main.main;main.spin(;|$)'
	sonde annotate --source | grep -E '^ *[0-9]+ +[0-9.]+ .*(sum \+= i|i < rounds)'

	sonde import heap.pb.gz
	# The collector may start there, and allocate a little too.
	assert_between 10485760 10600000 \
		"$(folded event:inuse_space | sed -n 's/^profiled;runtime.main;main.main;main.hoard //p')"
	zcat cpu.pb.gz | head -c -3 >short
	run -1 sonde import short
	assert_output --partial 'cut short'
}
