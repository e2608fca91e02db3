# sonde usdt and dtrace: probes are built into real programs, and read back with other tools.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	sonde usdt -h -s "$PROGRAMS/oven.d"
	sonde usdt -G -s "$PROGRAMS/oven.d"
}

setup() {
	enter_test_folder
	cp "$BATS_FILE_TMPDIR"/oven.[ho] .
	PATH=$COMPAT:$PATH
}

# compile_oven COMPILER [FLAG]...: makes ./main.o, and allows no warning.
compile_oven() {
	"$@" -I. -Wall -Wextra -pedantic -Wconversion -Wundef -Werror -c -o main.o "$PROGRAMS/oven.c"
}

# notes FILE: each distinct probe, with the sizes of its arguments.
notes() {
	readelf -nW "$1" | sed -n 's/.*Name: //p; s/.*Arguments://p' | paste -d '' - - |
		sed 's/@[^ ]*//g; s/ *$//' | LC_ALL=C sort -u
}

assert_oven_notes() {
	assert_equal "$(notes "$1")" "batch__done 8 -4
dozen -8 -8 -8 -8 -8 -8 -8 -8 -8 -8 -8 -8
forms -4 8 8 -4 -4 -4
guarded -4
heat 8f 4f
lit
widths -1 1 -2 2 -4 4 -8 8"
}

# What gdb reads at each hit.  It raises the semaphore of the guarded probe itself.
assert_gdb_reads_oven() {
	need gdb gdb
	local probe
	while read -r probe; do
		printf 'break -probe-stap oven:%s\ncommands\nsilent\nprintf %s\ncontinue\nend\n' \
			"${probe%% *}" "${probe#* }"
	done <<-'END' | sed "s/@/\$_probe_arg/g" >script
		lit "> lit\n"
		batch__done "> %s %d\n", @0, @1
		widths "> %d %d %d %d %d %ld %ld %ld\n", @0, @1, @2, @3, @4, @5, @6, @7
		forms "> %d %s %d %d %d\n", @0, @1, @3, @4, @5
		dozen "> %d %d %d\n", @0, @9, @11
		guarded "> guarded %d\n", @0
	END
	run gdb -nx -batch -readnever -x script -ex run ./oven
	assert_equal "$(grep -E '^(>|evaluations)' <<<"$output")" "> lit
> a -1
> b 0
> c 1
> last 1
> -1 255 -2 65535 -3 4294967295 -4 5
> -42 stoneware -7 -3 1
> 1 10 12
> guarded 2
evaluations: 2"
}

# macros TEXT [OPTION]...: the firing macros that a provider file gives.
macros() {
	printf '%b' "$1" >p.d
	dtrace -h -s p.d "${@:2}" && sed -n '/^#define SONDE/d; s/^#define \(.*)\) __extension__.*/\1/p' p.h | xargs
}

# refuses TEXT PLACE-AND-MESSAGE
refuses() {
	run -1 macros "$1"
	assert_line --index 0 "dtrace: error: p.d:$2"
	assert [ ! -e p.h ]
}

@test "gdb reads every argument, from C and C++ by gcc and clang" {
	need clang clang
	local compiler
	for compiler in "gcc -std=c89 -O0" "gcc -O2 -flto" "clang -std=c89 -O2" \
		"g++ -x c++ -std=c++98 -O2" "clang++ -x c++ -std=c++20 -O0"; do
		echo "$compiler"
		# shellcheck disable=SC2086 # it has flags
		compile_oven $compiler
		"${compiler%% *}" -O2 -o oven main.o oven.o
		assert_oven_notes oven
		assert_equal "$(./oven)" "evaluations: 1"
		assert_gdb_reads_oven
	done
}

@test "probes outlast each linker's garbage collection, and strip" {
	need ld.lld lld
	need mold mold
	compile_oven gcc -O2 -ffunction-sections
	for linker in bfd lld mold; do
		gcc -s -fuse-ld=$linker -Wl,--gc-sections -o oven main.o oven.o
		run readelf -SnW oven
		assert_output --partial ' .stapsdt.base '
		refute_output --regexp '(Base|Semaphore): 0x0{16}'
		assert_gdb_reads_oven
	done
}

@test "sonde records the probes of a stripped program, and raises their semaphores" {
	need_root
	need ld.lld lld
	compile_oven gcc -O2
	# lld lays out the semaphores' page in a way of its own.
	gcc -s -fuse-ld=lld -o oven main.o oven.o
	run -0 sonde record --event='usdt:./oven:oven:batch-done arg1:string arg2' \
		--event=usdt:./oven:oven:{widths,heat,guarded} -- ./oven
	assert_line 'evaluations: 2'
	assert_equal "$(sonde hits --format=json | jq -c '[.args[]]')" '["a",-1]
["b",0]
["c",1]
["last",1]
[-1,255,-2,65535,-3,4294967295,-4,5]
[1.5,0.5]
[2]'
}

@test "arm64 gets the same notes, with its own registers" {
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	need clang clang
	CC=aarch64-linux-gnu-gcc dtrace -G -s "$PROGRAMS/oven.d"
	for compiler in aarch64-linux-gnu-gcc "clang --target=aarch64-linux-gnu"; do
		# shellcheck disable=SC2086 # it has flags
		compile_oven $compiler -O2
		aarch64-linux-gnu-gcc -o oven main.o oven.o
		assert_oven_notes oven
		run readelf -nW oven
		assert_line --regexp 'Arguments:( -8@x[0-9]+){12}$'
	done
}

@test "C++ templates, inline functions and two headers go into one shared library" {
	echo 'provider door { probe moved(int, int, int, int); };' >door.d
	dtrace -h -s door.d
	dtrace -G -s door.d
	cat >door.cc <<-'END'
		#include "oven.h"
		#include "door.h"
		#include "door.h"
		enum class Side : unsigned char { left };
		template <class T> __attribute__((noipa)) void swing(const T &angle, bool shut)
		{
			DOOR_MOVED(angle, shut, Side::left, nullptr);
		}
		void NAME(short angle) { swing(angle, !angle); OVEN_LIT(); }
	END
	g++ -O2 -fPIC -Wall -Wextra -Wold-style-cast -Werror -DNAME=push -c -o push.o door.cc
	g++ -O2 -fPIC -DNAME=pull -c -o pull.o door.cc
	g++ -shared -Wl,-z,defs,-z,text -o libdoor.so push.o pull.o door.o oven.o
	assert_equal "$(notes libdoor.so)" $'lit\nmoved -2 1 1 8'
	assert_equal "$(readelf -n libdoor.so | grep -c 'Name: moved')" 1
	refute grep semaphore <(nm -D libdoor.so)
}

@test "the command lines and edits of CPython, PostgreSQL, glib and libuv work" {
	echo BEGIN >conftest.d
	run -0 dtrace -G -s conftest.d -o conftest.o
	assert_output ""
	assert [ -s conftest.o ]

	printf 'provider python { probe gc__start(int); };\n#pragma D attributes A/B provider python provider\n' >py.d
	dtrace -o py.h -h -s py.d
	sed -i 's/PYTHON_/PyDTrace_/' py.h
	printf '#define Oid unsigned int\nprovider postgresql { probe smgr__read(Oid, char *); };\n' >pg.d
	dtrace -C -h -s pg.d -o pg.tmp
	sed 's/POSTGRESQL_/TRACE_POSTGRESQL_/g' pg.tmp >pg.h
	echo 'provider glib { probe main__after_check(void*); };' >glib.d
	dtrace -64 -C -h -xnolibs -s glib.d -o glib.tmp
	sed -E 's/define (_SDT|STAP)_HAS_SEMAPHORES 1/undef \1_HAS_SEMAPHORES/' glib.tmp >glib.h
	cat >all.c <<-'END'
		#include "py.h"
		#include "glib.h"
		#include "pg.h"
		int main(int count, char **words)
		{
			PyDTrace_GC_START(count);
			GLIB_MAIN_AFTER_CHECK(words);
			TRACE_POSTGRESQL_SMGR_READ(1U, *words);
			return (int)sleep(0) + PyDTrace_GC_START_ENABLED() + !GLIB_MAIN_AFTER_CHECK_ENABLED();
		}
	END
	gcc -Wall -Werror -c all.c
	cp all.o before.o
	CC="gcc -pipe" CFLAGS="-flto -Werror -DX='a b'" dtrace -o py.o -G -s py.d all.o
	dtrace -C -G -s pg.d all.o -o pg.o -x nolibs -k -fPIC -DPIC
	cmp all.o before.o
	gcc -o all all.o py.o pg.o
	./all
	assert_equal "$(notes all)" $'gc__start -4\nmain__after_check 8\nsmgr__read 4 8'
	assert_equal "$(readelf -n all | grep -cE 'Semaphore: 0x0{16}')" 1
}

@test "provider files are read as people write them" {
	local expected='K_A_B(arg1, arg2) K_C()' text
	for text in 'provider k { probe a__b(int, char *p); probe c(); };' \
		'\xef\xbb\xbf#pragma D x\r\nprovider k {\r\n// probe no();\r\nprobe a_b(int,\r\nint)\r\nprobe c(void) }' \
		'// x\rprovider k {\rprobe a__b(int, int);\r#if 0\rprobe c();\r}' \
		'typedef struct provider { int probe; } t;\nprovider k { probe a__b(t *, int) : (x); probe c(); probe c(); }' \
		'#define X \\\n provider no { \nprovider /* probe no(); */ k { probe a__b(void (*)(int, int), int v[2]); }; provider k { probe c() };'; do
		assert_equal "$(macros "$text")" "$expected"
	done
}

@test "-C passes -I, -D and -U to \$CPP, and errors name the included file" {
	mkdir 'my includes'
	echo 'probe NAME(PAIR);' >'my includes/part.d'
	local text='#include <stdint.h>\nprovider linux {\n#include "part.d"\n#ifdef NO\nprobe no();\n#endif\n};'
	assert_equal "$(macros "$text" -C -I 'my includes' -DNAME=up -D PAIR=int,int -DNO -UNO)" \
		'LINUX_UP(arg1, arg2)'
	CPP='gcc -E' run -1 macros "$text" -C '-Imy includes' -DNAME=7up
	assert_line "dtrace: error: my includes/part.d:1:7: expected the probe's name, not '7up'"
	run -1 macros "$text" -C
	assert_line 'dtrace: error: cannot preprocess p.d: cpp failed with status 1'
}

@test "a syntax error has its file, line and a caret" {
	run -1 macros 'provider k {\n\t/* \xc3\xa9 */ probe a(int;\n};'
	assert_output "dtrace: error: p.d:2:21: expected ',' or ')', not ';'
   /* é */ probe a(int;
                      ^"
	refuses 'provider k {\n probe a-b(); }' "2:9: a name cannot have a '-'"
	refuses 'provider k { prob a(); }' "1:14: expected 'probe' or '}', not 'prob'"
	refuses 'provder k { probe a(); }' '1:13: this probe is in no provider'
	refuses 'provider k { probe a(int,); }' "1:26: expected an argument's type, not ')'"
	refuses 'provider k { probe a; }' "1:21: expected '(', not ';'"
	refuses 'provider k { probe a();\n\n' "1:24: expected 'probe' or '}', but the file ends"
	refuses '\n/* provider k { probe a(); }' '2:1: this comment has no end'
	refuses 'provider k { probe a(a,b,c,d,e,f,g,h,i,j,k,l,m); }' '1:46: a probe has at most 12 arguments'
	refuses 'provider k { probe a_b(); probe a__b(); }' '1:33: k:a_b has the macro K_A_B already'
	refuses 'provider k { probe a(x); probe a(); }' '1:32: this probe was declared before, with 1 argument'
	refuses 'provider k { \e[2J }' "1:14: expected 'probe' or '}', not '\\x1b'"
}

@test "wrong command lines and missing tools are explained, and D scripts refused" {
	echo 'provider k { probe a(); };' >k.d
	run -2 sonde usdt -s k.d
	assert_output --partial 'give either -h'
	run -2 sonde usdt -G k.d
	assert_output --partial 'with -s FILE'
	run -2 sonde usdt -h -s k.d -o ./k.d
	assert_output --partial 'would replace k.d'
	run -1 sonde usdt -h -s absent.d
	assert_output --partial 'absent.d: No such file'
	run -1 sonde usdt -h -s k.d -o /dev/full
	assert_output --partial 'No space left'
	CC=no-such-cc run -1 sonde usdt -G -s k.d
	assert_output --partial 'cannot run no-such-cc'
	run -2 dtrace -h -s k.d -n BEGIN
	assert_output --partial 'is for tracing'
}
