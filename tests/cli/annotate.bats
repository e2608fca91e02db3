#!/usr/bin/env bats
# annotate, on invented samples in real programs.

load helpers
load sessions

setup_file() {
	make_template
}

# kiln [COMPILER] [FLAG]...: builds src/kiln.c, and gives it samples on known lines.
kiln() {
	"${1:-gcc}" -O0 -g -fPIE -pie "${@:2}" -o kiln "$PWD/src/kiln.c"
	session <<-'EOF'
		event cycles
		450 ./kiln:main ./kiln:kiln.c:11
		150 ./kiln:main ./kiln:kiln.c:10
		150 ./kiln:kiln.h:5
		250 ./kiln:main vmlinux:schedule
	EOF
}

setup() {
	enter_test_folder
	mkdir src
	cp "$PROGRAMS"/kiln.[ch] src
}

@test "source lines get their samples, and inlined code its own lines" {
	kiln
	sonde annotate --source -x ./kiln | sed "s|$PWD||; s/ \$/ ./" >listing
	diff -u - listing <<'EOF'
/* .
 * Command line: sonde annotate --source -x ./kiln .
 * .
 * Interpretation of command line:
 * Output annotated source file with samples
 * Output all files
 * .
 * CPU: Core 2, speed 2400 MHz (estimated)
 * Counted cycles events (what it counts) with a unit mask of 0x00 (No unit mask) count 100000
 */
/* .
 * Total samples for file : "/src/kiln.c"
 * .
 *    600 80.0000
 */


               :/* Annotated by tests, which know its line numbers. */
               :#include <stdlib.h>
               :
               :#include "kiln.h"
               :
               :volatile long heat;
               :
               :__attribute__((noinline)) long fire(long rounds) /* fire total:    600 80.0000 */
               :{
   150 20.0000 :	while (rounds--)
   450 60.0000 :		heat += rounds;
               :	return heat;
               :}
               :
               :int main(int argc, char **argv) /* main total:    150 20.0000 */
               :{
               :	long rounds = atol(argv[argc - 1]);
               :
               :	fire(rounds);
               :	glaze(&heat, rounds);
               :	return 0;
               :}
/* .
 * Total samples for file : "/src/kiln.h"
 * .
 *    150 20.0000
 */


               :/* Code that is inlined from another file. */
               :static inline __attribute__((always_inline)) void glaze(volatile long *surface, long rounds)
               :{
               :	while (rounds--)
   150 20.0000 :		*surface ^= rounds;
               :}
EOF
}

@test "report -gdf gives the lines of functions and of addresses" {
	kiln
	run --separate-stderr sonde report -ndgfx
	assert_line --index 0 --regexp "^[0-9a-f]{8} 600      80.0000  $PWD/src/kiln.c:8 +fire\$"
	assert_line --regexp "^  [0-9a-f]{8} 450      75.0000  $PWD/src/kiln.c:11\$"
	assert_line --regexp "^  [0-9a-f]{8} 150      100.000  $PWD/src/kiln.h:5\$"
	assert_equal "$(rows -lg -s debug)" \
		'250 25.0000 (no location information) vmlinux schedule; 600 60.0000 kiln.c:8 kiln fire; 150 15.0000 kiln.c:15 kiln main'
}

@test "a function written in assembly has a location too" {
	printf '%s\n' .text '.type soak, %function' soak: nop ret '.size soak, . - soak' >soak.s
	gcc -g -shared -Wa,--noexecstack -o soak.so soak.s
	printf '%s\n' 'event cycles' '1 ./soak.so:soak.s:5' | session
	assert_equal "$(rows -lg)" '1 100.000 soak.s:4 soak'
}

@test "files are chosen by name, folder, symbol and threshold" {
	kiln
	files() { sonde annotate -s "$@" 2>/dev/null | sed -n 's|.*for file : .*/\(.*\)"|\1|p' | xargs; }
	assert_equal "$(files --include-file='*.h')" kiln.h
	assert_equal "$(files --include-file=src --exclude-file=kiln.h)" kiln.c
	assert_equal "$(files -t 20)" kiln.c
	assert_equal "$(files -e fire)" kiln.h
	refuses 1 --threshold sonde annotate -s -t 99
}

@test "what cannot be shown is counted, with the remedy" {
	kiln
	mv src/kiln.h .
	sonde annotate -s >/dev/null 2>warnings
	grep -F '25.00% of the samples cannot be shown: their code has no line data in vmlinux' warnings
	grep -F "15.00% of the samples cannot be shown: there is no source file $PWD/src/kiln.h" warnings
	sonde annotate -a 2>&1 >/dev/null | grep -F '25.00% of the samples cannot be shown: there is no code for vmlinux'

	mv src moved
	refuses 1 --search-dirs sonde annotate -s
	sonde annotate -s -b "$PWD/src" -d moved | grep -F '450 45.0000 :'
	sonde annotate -s -d moved,. | grep -F '150 15.0000 :		*surface'
	strip -g kiln
	refuses 1 'build with -g' sonde annotate -s
}

@test "a source that changed after the build is pointed out, and keeps its samples" {
	kiln
	sonde annotate -sx 2>warnings >/dev/null
	drop_chance_warnings
	assert_equal "$(cat warnings)" ''
	sed -i '11,$d' src/kiln.c
	touch -d '+1 minute' src/kiln.c
	sonde annotate -sx 2>warnings | grep -F '450 60.0000 :<credited to lines past the end>'
	grep -F 'src/kiln.c is newer than' warnings
	sonde annotate -sax 2>&1 >/dev/null | grep -F 'src/kiln.c is newer than'
}

@test "line ends are counted as compilers count them, and source stays text" {
	kiln
	sonde annotate -sx >plain
	# shellcheck disable=SC2016 # Perl's variable
	for script in 's/\n/\r\n/' 's/\n/\r/' 's/^/\xef\xbb\xbf/ if $. == 1' 'chomp if eof'; do
		perl -pe "$script" "$PROGRAMS/kiln.c" >src/kiln.c
		kiln
		sonde annotate -sx | diff plain -
	done
	perl -pe 's/Annotated/\e[2J\xe9\0\xc3\xa9/' "$PROGRAMS/kiln.c" >src/kiln.c
	sonde annotate -sx | grep -F '/* \x1b[2J\xe9\x00é by tests'
}

@test "--output-dir keeps line numbers, and writes nowhere else" {
	mkdir -p deep/er
	kiln gcc -fdebug-prefix-map="$PWD=../.."
	(cd deep/er && "$COMPAT/opannotate" --session-dir=../../sonde_data -s -o ../out)
	copy=$(find deep/out -name kiln.c)
	assert_equal "$(sed -n 11p "$copy")" $'   450 45.0000 :\t\theat += rounds;'
	grep -F 'Command line: opannotate' "$copy"

	kiln gcc -fdebug-prefix-map="$PWD=."
	refuses 1 'is the original' sonde annotate -s -o .
	mkdir linked
	ln -s "$PWD/src" linked/src
	refuses 1 'links in it are not followed' sonde annotate -s -o linked
	cmp src/kiln.c "$PROGRAMS/kiln.c"
}

# Keeps the address of each instruction, and the target of each branch.
skeleton() {
	perl -ne 'print "$1 ", /\s(?:j\w+|call|bl?|b\.\w+|[ct]bn?z)\s.*?(\w+ <.*?>)/, "\n" if /(\w+):\t/'
}

# same_as_objdump OBJDUMP FUNCTION
same_as_objdump() {
	"$1" --disassemble="$2" --no-show-raw-insn kiln | skeleton >expected
	sonde annotate -a -i "$2" | skeleton | diff expected -
	grep -q '<' expected
}

@test "instructions and their targets are objdump's" {
	kiln
	same_as_objdump objdump fire
	same_as_objdump objdump main
	run --separate-stderr sonde annotate --assembly -x
	assert_line ' * Output annotated assembly listing with samples'
	assert_line --regexp '^ {15}:0{12}[0-9a-f]{4} <fire>: /\* fire total:    600 80.0000 \*/$'
	assert_line --regexp $'^   450 60.0000 : +[0-9a-f]+:\t[a-z]'
	assert_line --regexp '[0-9a-f] <atol@plt>$'
}

@test "arm64 code is disassembled on any machine" {
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	kiln aarch64-linux-gnu-gcc
	same_as_objdump aarch64-linux-gnu-objdump fire
	same_as_objdump aarch64-linux-gnu-objdump main
	sonde annotate -a | grep -P ':\tbl\t[0-9a-f]+ <fire>$'
}

@test "x86 has both syntaxes, and keeps step over instructions that capstone lacks" {
	[ "$(uname -m)" = x86_64 ] || skip "needs an x86-64 assembler"
	# shellcheck disable=SC2016 # the assembler's constants
	sed -i 's/return heat;/asm("kmovd %k0, %ecx; vpcmpub $4, 64(%rdi,%rdx), %ymm17, %k1; vpternlogd $1, 0x1234(%rsi), %ymm17, %ymm18; vptestnmb (%rsp), %ymm17, %k0"); &/' src/kiln.c
	kiln
	same_as_objdump objdump fire
	sonde annotate -a | grep -P '\tmov    %rsp,%rbp$'
	sonde annotate -a --objdump-params='-M intel' | grep -P '\tmov    rbp,rsp$'
}

@test "source and assembly interleave" {
	kiln
	sonde annotate -sax >listing
	grep -A 1 -F 'heat += rounds;' listing | grep -F '450 60.0000 :'
	grep -A 2 -F "$PWD/src/kiln.h:" listing | grep -F 'while (rounds--)'
	assert_equal "$(awk '/^ +[0-9]+ +[0-9.]+ :/ { sum += $1 } END { print sum }' listing)" 750
}

@test "flags that do not go together are refused" {
	refuses 2 '--source, --assembly or both' sonde annotate
	refuses 2 'cannot be used with --assembly' sonde annotate -a -o out
	refuses 2 'needs --search-dirs' sonde annotate -s -b /src
	refuses 1 'needs --assembly' "$COMPAT/opannotate" -s --objdump-params=-Mintel
}
