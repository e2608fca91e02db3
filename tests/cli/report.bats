#!/usr/bin/env bats
# report, annotate and archive on real recordings, and other people's readers on their output.

load helpers
load sessions

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build split
	sonde record --event=cpu-clock:500000 -- ./split 600
	export SESSION=--session-dir=$PWD/sonde_data SPLIT=$PWD/split
}

# cell FUNCTION COLUMN ARGUMENT...: that cell of the function's row.
cell() {
	sonde report --no-header "${@:3}" | awk -v name="$1" -v column="$2" '$NF == name && !/^ / { print $column }'
}

@test "a program that splits its time 6:3:1 is reported so" {
	assert_between 54 66 "$(cell six 2 "$SESSION" -l "$SPLIT")"
	assert_between 25 35 "$(cell three 2 "$SESSION" -l "$SPLIT")"
	assert_between 6 14 "$(cell one 2 "$SESSION" -l "$SPLIT")"
	assert_between 95 100 "$(cell main 4 "$SESSION" --inclusive)"
	assert_equal "$(sonde report "$SESSION" -nl | awk '{ sum += $1 } END { print sum }')" \
		"$(query 'SELECT sum(count) FROM samples' "$BATS_FILE_TMPDIR/sonde_data")"
}

@test "a binary is known by a relative path, a link, its name, PATH or a copy" {
	expected=$(rows "$SESSION" -l "$SPLIT")
	mkdir bin
	ln -s "$SPLIT" bin/link
	cp "$SPLIT" copy
	for binary in "$(realpath --relative-to=. "$SPLIT")" bin/link split link ./copy; do
		assert_equal "$(PATH=$PWD/bin:$PATH rows "$SESSION" -l "$binary")" "$expected"
	done
}

@test "time: tells the start of a run from its end" {
	assert_between 80 100 "$(cell six 2 "$SESSION" -l split time:-0.2)"
	early=$(cell six 1 "$SESSION" -l time:-0.2) late=$(cell six 1 "$SESSION" -l time:0.2-)
	assert_equal $((early + late)) "$(cell six 1 "$SESSION" -l)"
}

@test "op2calltree reads opreport -gdf, with the same counts" {
	need op2calltree kcachegrind-converters
	"$COMPAT/opreport" "$SESSION" -gdf | op2calltree >/dev/null
	assert_equal "$(awk '/^fn=/ { inside = $0 == "fn=six" } inside && /^0x/ { sum += $3 } END { print sum }' oprof.out.*)" \
		"$(cell six 1 "$SESSION" -l)"
	assert_equal "$(awk '/^summary:/ { sum += $2 } END { print sum }' oprof.out.*)" \
		"$(query 'SELECT sum(count) FROM samples' "$BATS_FILE_TMPDIR/sonde_data")"
}

@test "gprof2dot reads opreport -cgf, with the same shares" {
	need gprof2dot 'gprof2dot 2025.04.14 or older, from conda-forge'
	gprof2dot --help | grep -q oprofile || skip "this gprof2dot no longer reads OProfile's reports"
	"$COMPAT/opreport" "$SESSION" -cgf | timeout 60 gprof2dot -f oprofile >graph.dot
	share=$(sed -n 's/.*\\nsix\\n[0-9.]*%\\n(\([0-9.]*\)%).*/\1/p' graph.dot)
	assert_between -0.01 0.01 "$(cell six 2 "$SESSION" -l | awk -v share="$share" '{ printf "%.3f", $1 - share }')"
	grep -E 'work" -> ".*six" ' graph.dot
}

@test "--quality finds a stripped program, and says what helps" {
	build split -s
	sonde record -- ./split 200
	run --separate-stderr sonde report --quality
	assert_line --index 1 --regexp '^ +[0-9]+ +[0-9]\.[0-9]+ +(9[5-9]|100)\.[0-9]+  split$'
	assert_line --index 2 --partial 'unnamed: it is stripped'
	assert_line --index 3 --partial 'fix: build it with -g'
	assert_regex "$(rows -l ./split)" '^[0-9]+ [0-9.]+ split\+0x[0-9a-f]+; '
	run --separate-stderr "$COMPAT/opreport" --session-dir=sonde_data -nl split
	assert_line --index 0 --regexp ' \(no symbols\)$'
}

@test "an archive reports, annotates and compares with binaries and sources gone" {
	mkdir gone
	cd gone
	cp "$PROGRAMS"/{split.c,spin.h} .
	gcc -O2 -g -gsplit-dwarf -o split split.c
	sonde record -- ./split 200
	sonde report -dg >../details
	sonde annotate -s split >../source
	sonde annotate -sa split >../both
	sonde archive -o ../before

	sed -i 's/ms \* 0.6/ms * 0.1/' split.c
	gcc -O1 -g -Wl,--build-id=none -o split split.c
	objcopy --only-keep-debug split split.symbols
	objcopy --strip-all --add-gnu-debuglink=split.symbols split
	sonde record -- ./split 400
	"$COMPAT/oparchive" --session-dir=sonde_data -o ../after
	enter_test_folder
	rm -r gone
	mkdir elsewhere
	mv before after elsewhere
	cd elsewhere

	sonde report -dg archive:before | diff ../details -
	sonde annotate -s split archive:before 2>warnings | diff -I 'Command line' ../source -
	sonde annotate -sa split archive:before 2>>warnings | diff -I 'Command line' ../both -
	drop_chance_warnings
	assert_equal "$(cat warnings)" ''
	sonde annotate -s archive:after | grep -E '^ +[0-9]+ +[0-9.]+ :.*ms \* 0.3'
	assert_between -85 -45 "$(cell six 3 split '{' archive:before '}' '{' archive:after '}')"
	assert_between 50 150 "$(cell three 3 split '{' archive:before '}' '{' archive:after '}')"
	assert_equal "$(find before after -type f -perm /077)" ''
}

@test "an archive has the source of inlined code that got no sample" {
	echo 'static inline int rare(int n) { volatile int v = n; return v * 3; }' >rare.h
	printf '%s\n' '#include "rare.h"' 'int main(int argc, char **argv) {' \
		'for (volatile int i = 0; i < 100000000; i++) if (i < 0) return rare(argc);' '}' >often.c
	gcc -O1 -g -o often often.c
	sonde record -- ./often
	run -0 --separate-stderr sonde archive --list-files
	assert_line "$PWD/rare.h"
}

@test "an archive lists its files, can leave out sources, and replaces no recording" {
	run --separate-stderr sonde archive "$SESSION" --list-files
	assert_line "$BATS_FILE_TMPDIR/sonde_data/current.db"
	assert_line --regexp '/split\.c$'
	sonde archive "$SESSION" --no-sources -o packed
	sonde archive "$SESSION" --no-sources -o packed
	assert_equal "$(find packed -name '*.c')" ''
	assert_equal "$(rows -l archive:packed)" "$(rows -l "$SESSION")"

	cp -r "$BATS_FILE_TMPDIR/sonde_data" other
	refuses 1 'holds sessions' sonde archive "$SESSION" -o other
	refuses 1 'holds sessions' sonde archive archive:packed -o packed
	refuses 2 '-o DIR' sonde archive "$SESSION"
}

@test "root does not archive a private file that another user's program names as its source" {
	need_root
	cp "$PROGRAMS"/{split.c,spin.h} .
	gcc -O2 -g -o split split.c
	chmod 600 split.c
	chown nobody split
	sonde record -- ./split 50
	run sonde archive -o packed
	assert_success
	assert_output --partial 'split.c is left out'
	assert_equal "$(find packed -name split.c)" ''
}

@test "each command's help has examples" {
	for command in report annotate archive; do
		sonde "$command" --help | grep -A 9 '^Examples:' | grep "  sonde $command"
		"$COMPAT/op$command" '-?' | grep -A 9 '^Examples:' | grep "  op$command"
	done
}
