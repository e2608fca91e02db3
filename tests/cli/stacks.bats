#!/usr/bin/env bats
# Whole stacks, for every way of building and for stacks that are hard to walk.

load helpers

# The C library's own frames have names only where its debug package is installed.
ENTRY='^[^;]+;_start;[^;]+;[^;]+;main;'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build awkward
}

need_x86_64() {
	[ "$(uname -m)" = x86_64 ] || skip "the program is written for x86-64"
}

# split_is_whole [FLAG]...: each sample of split's has its exact stack.
split_is_whole() {
	build split "$@"
	record_folded -- ./split 200
	assert_share 90 100 "${ENTRY}work;(six|three|one)(;|\$)"
	assert_share 0 0 '\[cut: (no|wrong|address).*;(work|six|three|one)(;|$)'
}

# awkward KIND [RECORD-OPTION]...
awkward() {
	record_folded "${@:2}" -- "${AWKWARD:-$BATS_FILE_TMPDIR/awkward}" "$1"
}

build_32() {
	need_x86_64
	[ -e /usr/lib32/crt1.o ] || skip "libc6-dev-i386 is not installed"
	build "$1" -m32 -idirafter /usr/include/x86_64-linux-gnu
	"./$1" 0 || [ $? != 126 ] || skip "this kernel runs no 32-bit programs"
}

@test "gcc at -O0 and -O2" {
	split_is_whole -O0
	split_is_whole -O2
}

@test "clang at -O0 and -O2" {
	need clang clang
	TEST_CC=clang split_is_whole -O0
	TEST_CC=clang split_is_whole -O2
}

@test "the bfd, gold, lld and mold linkers, with their PLT stubs" {
	need_x86_64
	need ld.lld lld
	need mold mold
	for linker in bfd gold lld mold; do
		split_is_whole -fuse-ld=$linker
		build awkward -fuse-ld=$linker
		AWKWARD=./awkward awkward through_plt
		assert_share 85 100 "${ENTRY}through_plt;pthread_testcancel.plt(;|\$)"
	done
}

@test "fixed-address, static and static PIE programs" {
	split_is_whole -no-pie
	split_is_whole -static
	split_is_whole -static-pie
}

@test "a program without a build ID" {
	split_is_whole -Wl,--build-id=none
	run query "SELECT identity FROM images WHERE path LIKE '%/split'"
	assert_output "sha1-$(sha1sum <./split | cut -d ' ' -f 1)"
}

@test "a program with .debug_frame only" {
	split_is_whole -fno-asynchronous-unwind-tables -fno-unwind-tables
	readelf -S split | grep -q debug_frame
}

@test "a program with frame pointers and no unwind data" {
	split_is_whole -g0 -O0 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer
}

@test "32-bit programs, through their own vDSO and signal frames" {
	build_32 split
	record_folded -- ./split 200
	assert_share 90 100 "${ENTRY}work;(six|three|one)(;|\$)"
	build_32 awkward
	AWKWARD=./awkward awkward in_vdso
	assert_share 90 100 "${ENTRY}in_vdso;"
	assert_between 20 1000 "$(query "SELECT sum(count) FROM samples WHERE image = '[vdso]'")"
	AWKWARD=./awkward awkward in_signal
	assert_share 90 100 "${ENTRY}in_signal;raise_signal;faulting;[^;]+;handler;burn(;|\$)"
}

@test "a signal handler, entered from the first instruction of a function" {
	awkward in_signal
	assert_share 90 100 "${ENTRY}in_signal;raise_signal;faulting;[^;]+;handler;burn(;|\$)"
}

@test "the signal trampoline has its name, and its callers while it returns" {
	build awkward -static
	AWKWARD=./awkward awkward in_signal
	assert_share 90 100 ';faulting;(__restore_rt|[^;]*sigreturn);handler;burn(;|$)'
	AWKWARD=./awkward awkward many_signals
	assert_share 2 100 ';many_signals;.*;(__restore_rt|[^;]*sigreturn);.*sys_rt_sigreturn'
	assert_share 0 1 'no unwind data'
}

@test "a handler on an alternate stack is marked as cut" {
	awkward on_other_stack
	assert_share 90 100 '^awkward;\[cut: continues on another stack\];faulting;[^;]+;handler;burn(;|$)'
}

@test "the vDSO" {
	awkward in_vdso
	assert_share 90 100 "${ENTRY}in_vdso;[^;]*clock_gettime"
	assert_between 20 1000 "$(query "SELECT sum(count) FROM samples WHERE image = '[vdso]'")"
}

@test "realigned and alloca frames" {
	awkward odd_frames
	assert_share 90 100 "${ENTRY}odd_frames;realigned;burn(;|\$)"
}

@test "a call that never returns" {
	awkward last_call
	assert_share 90 100 "${ENTRY}last_call;never_returns;burn(;|\$)"
}

@test "a frame that only libunwind can describe" {
	need_x86_64
	awkward expression
	assert_share 90 100 "${ENTRY}expression;computed_frame;burn(;|\$)"
}

@test "a coroutine's stack is whole at its own start" {
	awkward coroutine
	assert_share 90 100 '^awkward;[^;[]+;burn(;|$)'
}

@test "hand-written assembly in libc" {
	awkward in_libc
	assert_share 90 100 "${ENTRY}in_libc;[^;]+\$"
}

@test "hand-written assembly in libcrypto" {
	need openssl openssl
	record_folded -- openssl speed -seconds 1 -bytes 4096 sha512 rsa2048
	assert_share 0 1 '\[cut'
	assert_share 10 60 ';__libc_start_main.*;EVP_Digest;'
	assert_share 30 90 ';__libc_start_main.*;BN_mod_exp_mont'
}

@test "recursion 600 frames deep, with the default settings" {
	awkward recursion
	assert_share 90 100 "${ENTRY}recursion;(descend;)+burn(;|\$)"
	run awk '/;burn [0-9]+$/ { print gsub(/descend;/, "") }' folded
	assert_output 600
}

@test "kernel frames under user frames" {
	need_root
	awkward in_kernel
	assert_share 80 100 "${ENTRY}in_kernel;[^;]*read;.*;vfs_read;"
}

@test "a stack larger than its copy is marked, and the report names the option" {
	awkward recursion --stack-size=4K
	assert_share 90 100 '^awkward;\[cut: stack larger than its copy\];(descend;)+burn(;|$)'
	run sonde report -c
	assert_output --partial -- --stack-size
	assert_output --regexp '(9[0-9]|100)(\.[0-9]+)?%'
}

@test "frame pointers reach past the largest copy" {
	awkward large_frames
	assert_share 90 100 '^awkward;\[cut: stack larger than its copy\];large;large;large;large;burn(;|$)'
	build awkward -fno-omit-frame-pointer
	AWKWARD=./awkward awkward large_frames
	assert_share 90 100 ';main;large_frames;large;large;large;large;large;burn(;|$)'
}

@test "the depth limit keeps the innermost frames, and says so" {
	awkward recursion --callgraph=3
	assert_share 80 100 '^awkward;\[cut: depth limit\];descend;descend;burn$'
}

@test "code without unwind data ends the stack, and says so" {
	need_x86_64
	awkward no_rule
	assert_share 90 100 '^awkward;\[cut: no unwind data\];bare_frame;burn(;|$)'
}

@test "damaged unwind data costs one file its callers, with a warning" {
	build split -g0
	mv split sound
	for section in .eh_frame .eh_frame_hdr; do
		cp sound split
		read -r offset size < <(readelf -SW split | sed 's/^.*\] //' |
			awk -v name=$section '$1 == name { print $4, $5 }')
		head -c $((16#$size)) /dev/zero | tr '\0' '\376' |
			dd of=split bs=1 seek=$((16#$offset)) conv=notrunc status=none
		run -0 sonde record -- sh -c './split 200; ./sound 200'
		assert_output --regexp 'warning: stacks end in .*/split: its unwind data .* is damaged'
		sonde export --format=folded >folded
		assert_share 35 60 '^split;\[cut: no unwind data\];(six|three|one)(;|$)'
		assert_share 35 60 '^sound;_start;.*;main;work;(six|three|one)(;|$)'
	done
}
