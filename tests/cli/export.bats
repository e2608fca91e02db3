#!/usr/bin/env bats
# sonde export and opgprof: what other people's readers make of each format.

load helpers
load export_sessions

setup_file() {
	make_export_sessions
}

# export_from SESSION [ARGUMENT]...
export_from() {
	local result=0
	sonde export --session-dir="$SESSIONS/$1" "${@:2}" 2>warnings || result=$?
	[ $result = 0 ] || cat warnings >&2
	return $result
}

pprof() {
	PPROF_TMPDIR=$PWD go tool pprof -symbolize=none -nodefraction=0 "$@"
}

# self_values FILE: "VALUE NAME" for each function that samples fell in, by name.
self_values() {
	if [[ $1 == *.pprof ]]; then
		pprof -top "$1" | sed -nE 's/^ *([1-9][0-9]*)( +[^ ]+){4}  (.*)/\1 \3/p' |
			sed -E 's/ \((partial-)?inline\)$//'
	else
		"$BATS_TEST_DIRNAME/read_export.py" "$1"
	fi | LC_ALL=C sort -k2
}

# gprof_values [ARGUMENT]...: the same from a flat profile.
gprof_values() {
	gprof -b -p "$@" | awk '$1 ~ /^[0-9.]+$/ && $3 > 0 { print int($3), $NF }' | LC_ALL=C sort -k2
}

@test "folded stacks are exact, sorted, and of one event" {
	run -0 export_from kiln --format=folded
	assert_output - <<-'EOF'
		glaze;main;paint 15
		kiln;main;fire;fire;fire 20
		kiln;main;fire;fire;inflate 5
		kiln;main;load;inflate 40
		kiln;main;load;inflate;page_fault 10
		oven;heat 10
	EOF
	run cat warnings
	assert_output --partial "12 samples lost"
	assert_output --partial "for another, add 'event:blocked'"
	run -0 export_from kiln --format=folded event:blocked
	assert_output "kiln;main;load 7"
}

@test "folded stacks of a real program have its inline frames" {
	export_from real -o out.folded
	assert_share 35 60 ';main;outer;folded_in(;|$)' out.folded
	assert_share 23 43 ';main;outer;plain(;|$)' out.folded
}

@test "all formats give the same value for each function, and the session's total" {
	need go golang-go
	local format
	export_from real -o out.folded
	self_values out.folded >expected
	assert_equal "$(awk '{ sum += $1 } END { print sum }' expected)" \
		"$(query 'SELECT sum(count) FROM samples' "$SESSIONS/real")"
	for format in html svg pprof json csv; do
		export_from real -o "out.$format"
		run -0 self_values "out.$format"
		assert_output "$(cat expected)"
	done
}

@test "names stay text in every format" {
	need go golang-go
	local format expected
	expected=$(
		cat <<-'EOF'
			1 </script><!--<script>
			6 =SUM(A1)
			7 [u8; 4]
			4 \x1b[31mred
			5 cut \xc3 \xff Grüße
			2 say "x", 'y' &amp; ]]>
			3 two\x0alines
		EOF
	)
	for format in html svg pprof json csv folded; do
		export_from odd -o "out.$format"
		run -0 self_values "out.$format"
		[ $format != folded ] || expected=${expected//;/:}
		assert_output "$expected"
	done
	run -1 grep -c $'\033' warnings
	assert_equal "$(head -n 1 out.folded)" '<i>:\x0a\xff;main;</script><!--<script> 1'
}

@test "a thread's own name stays one frame" {
	export_from real -o out.folded
	assert_share 8 25 '^a:b\\x0a<i>\\x1b\[2J\\xff;.*helper' out.folded
}

@test "csv counts a recursive function once, and has every event" {
	export_from kiln -o out.csv
	run cat out.csv
	assert_line --index 0 event,unit,function,image,file,line,self,self_percent,total,total_percent
	assert_line --index 1 cpu-clock,samples,inflate,/libz.so,,,45,45.0000,55,55.0000
	assert_line cpu-clock,samples,fire,/kiln,,,20,20.0000,25,25.0000
	assert_line blocked,microseconds,load,/kiln,,,7,100.0000,7,100.0000
}

@test "json has the events, losses, threads and lines" {
	export_from kiln -o out.json
	run -0 jq -c '[.events[] | [.name, .count, .weight]], .losses,
		(.samples[] | select(.comm == "glaze") | [.pid, .tid, .count, .ending])' out.json
	assert_output - <<-'EOF'
		[["cpu-clock",100,100000000],["blocked",7,7]]
		[{"cause":"ring-full","count":12}]
		[10,11,15,"whole"]
	EOF
	export_from real -o out.json
	run -0 jq -c '[.frames[] | select(.function == "folded_in") | [.inlined, .line]] | unique' out.json
	assert_output "[[true,9]]"
}

@test "pprof finds mappings, lines, inline frames, labels and losses" {
	need go golang-go
	export_from real -o out.pb.gz
	run -0 pprof -top -lines out.pb.gz
	assert_line "File: layers"
	assert_line --regexp "folded_in .*/layers.c:9 \(inline\)$"
	assert_line --regexp " outer .*/layers.c:20$"
	assert_line "Build ID: $(readelf -n "$SESSIONS/layers" | awk '/Build ID/ { print $3 }')"

	# It finds the instructions only if the addresses are right.
	run -0 pprof -disasm=plain "$SESSIONS/layers" out.pb.gz
	assert_line --regexp '^ +[1-9][0-9]* +[1-9][0-9]* +[0-9a-f]+: '

	export_from kiln -o out.pb.gz
	run -0 pprof -top -tagfocus=comm=glaze out.pb.gz
	assert_line --regexp '^Showing nodes accounting for 15, 15.00% of 100 total'
	assert_line --partial "12 samples lost"
	run -0 pprof -top -sample_index=blocked out.pb.gz
	assert_line --regexp '^ +7us +100% .* load$'
}

@test "gprof shows the same samples and callers" {
	export_from real -o out.json
	local expected
	expected=$(jq -r '.frames as $frames | [.samples[] | {count} +
		([$frames[.stack[]] | select(.inlined | not)] | last) | select(.image | test("/layers"))] |
		group_by(.function)[] | "\(map(.count) | add) \(.[0].function)"' out.json | grep -v @plt)

	run -0 "$COMPAT/opgprof" --session-dir="$SESSIONS/real" "$SESSIONS/layers"
	run -0 gprof_values "$SESSIONS/layers"
	assert_equal "$(grep -E ' (outer|plain|helper)$' <<<"$output")" \
		"$(grep -E ' (outer|plain|helper)$' <<<"$expected")"
	run -0 gprof -b -qplain "$SESSIONS/layers"
	assert_line --regexp '^ +[0-9.]+ +[0-9.]+ +[0-9]+/[0-9]+ +outer '

	export_from real --format=gprof >same.gmon
	cmp gmon.out same.gmon
	"$COMPAT/opgprof" --session-dir="$SESSIONS/real" -t 42 -o hot.gmon "$SESSIONS/layers"
	run -0 gprof_values "$SESSIONS/layers" hot.gmon
	assert_output "$(grep ' outer$' <<<"$expected")"
}

@test "gprof's 16-bit bins do not saturate" {
	export_from real -o small.gmon
	cp -r "$SESSIONS/real" large
	sqlite3 large/current.db 'UPDATE counts SET count = count * 10000'
	sonde export --session-dir=large -o large.gmon
	run -0 gprof_values "$SESSIONS/layers" large.gmon
	assert_output "$(gprof_values "$SESSIONS/layers" small.gmon | sed 's/ /0000 /')"
	assert_line --regexp '^[0-9]{7} outer$'
}

@test "a difference matches functions by name" {
	run -0 export_from kiln --format=folded event:cpu-clock '{' "archive:$SESSIONS/old" '}' '{' '}'
	assert_line "kiln;main;fire;fire;fire 160 20"
	assert_line "kiln;main;gone 20 0"
	assert_line "oven;heat 0 10"
	export_from kiln -o out.svg event:cpu-clock '{' "archive:$SESSIONS/old" '}' '{' '}'
	grep -F '<title>load (50 samples, 50.00%; before 20, 10.00%)</title>' out.svg
	run -2 export_from kiln --format=csv '{' "archive:$SESSIONS/old" '}' '{' '}'
	assert_output --partial "csv cannot show a difference"
}

@test "the page holds source lines, unless they are unwanted, stale or no source" {
	cp "$PROGRAMS/spin.h" "$PROGRAMS/split.c" .
	gcc -O2 -g split.c -o split
	sonde record -o out.html -- ./split 100
	grep -qF 'SPIN_MS(ms * 0.6);' out.html
	run -1 grep -c 'is newer than the binary' out.html

	sonde export --no-source -o out.html
	run -1 grep -cF 'SPIN_MS' out.html

	touch -d '1 hour' split.c
	sonde export -o out.html
	grep -q 'is newer than the binary' out.html

	mv split.c secrets
	ln -s secrets split.c
	sonde export -o out.html
	run -1 grep -cF 'SPIN_MS(ms * 0.6);' out.html
	grep -q 'not named like source code' out.html
}

@test "wrong usage is refused with the remedy" {
	run -2 export_from kiln
	assert_output --partial "name a format with --format, or a file with -o"
	run -2 export_from kiln --format=foldid
	assert_output --partial "did you mean 'folded'"
	run -2 export_from kiln -o out.png
	assert_output --partial ".html"
	run -1 export_from kiln -o missing/out.html
	assert_output --partial "cannot write missing/out.html: No such file or directory"
	run -2 sonde record -o out.png -- touch ran
	assert [ ! -e ran ]
}

@test "a failed export leaves the earlier file, and a link stays a link" {
	echo earlier >out.gmon
	run -1 export_from kiln -o out.gmon
	assert_output --partial "gprof needs the file of /kiln"
	assert_equal "$(cat out.gmon)" earlier

	ln -s target link.csv
	export_from kiln -o link.csv
	assert [ -L link.csv ]
	grep -q inflate target
	run -1 export_from kiln --format=csv -o /dev/full
	assert_output --partial "No space left on device"
}
