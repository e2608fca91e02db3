#!/usr/bin/env bats
# sonde probes.  Listing sets no probe, and the values that sites yield are in tests/unit.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build ledger
}

setup() {
	enter_test_folder
	cp "$BATS_FILE_TMPDIR/ledger" .
}

line_with() {
	grep -n -m1 -F "$1" "$PROGRAMS/ledger.c" | cut -d: -f1
}

@test "a program's functions and static probes are listed with their arguments" {
	run -0 sonde probes ./ledger
	assert_line "uprobe:./ledger:settle  struct order* order, int qty, const char* note  [ledger.c:$(line_with 'long settle')]"
	assert_line "uprobe:./ledger:tick  int step  [ledger.c:$(line_with 'void tick('), inlined]"
	assert_line --regexp '^uprobe:./ledger:cloned  .* int spare \(unreadable\), long int factor '
	assert_line 'usdt:./ledger:ledger:entry__made  short arg1, unsigned long arg2, long arg3'
	refute_output --regexp 'frame_dummy|\.cold|\.isra'
	run -0 sonde probes uretprobe:./ledger:settle
	assert_output --partial 'settle  long int retval'
}

@test "-v gives the address that nm does, and every inlined copy" {
	address=$(nm ledger | sed -n 's/^0*\(.*\) T settle$/\1/p')
	run -0 sonde probes -v uprobe:./ledger:settle
	assert_line --partial "at 0x$address in settle, file offset"
	run -0 sonde probes "uprobe:./ledger:0x$address"
	assert_output --partial 'settle  struct order* order'
	run -0 sonde probes -v uprobe:./ledger:tick
	assert_equal "$(grep -c ' in ticks, ' <<<"$output")" 2
}

@test "a cold part is no second entry of its function" {
	nm ledger | grep -q checked.cold || skip "this compiler made no cold part"
	run -0 sonde probes -v 'uprobe:./ledger:check*'
	assert_equal "$(grep -c ' at 0x' <<<"$output")" 1
}

@test "the lines of a function are listed with the variables that each can read" {
	build ledger -O0
	run -0 sonde probes 'uprobe:./ledger:tally@ledger.c:*'
	assert_line "uprobe:./ledger:tally@ledger.c:$(line_with 'in the loop')  int count, long int sum, int i, long int square"
	refute_output --partial settle
}

@test "programs are found on PATH, and libraries by their short names" {
	mkdir bin lib
	mv ledger bin
	echo 'int weigh_parcel(int grams) { return grams; }' | gcc -g -shared -xc -o lib/libparcel.so.2 -
	echo 'INPUT(libparcel.so.2)' >lib/libparcel.so
	PATH=$PWD/bin:$PATH run -0 sonde probes uprobe:ledger:main
	assert_output --partial 'int argc, char** argv'
	LD_LIBRARY_PATH=$PWD/lib run -0 sonde probes uprobe:libparcel
	assert_output --partial 'uprobe:libparcel:weigh_parcel  int grams'
	run -1 sonde probes uprobe:libparcel
	assert_output --partial 'neither a program on PATH nor an installed library'
}

@test "libc has arguments from its debug package, and an IFUNC leads to the chosen function" {
	dpkg -s libc6-dbg &>/dev/null || skip "libc6-dbg is not installed"
	run -0 sonde probes uprobe:libc:malloc
	assert_line --regexp '^uprobe:libc:malloc  size_t bytes  \[malloc\.c:[0-9]+\]$'
	run -0 sonde probes -v uprobe:libc:strlen
	assert_line --regexp ' at 0x[0-9a-f]+ in __strlen_[a-z0-9_]+,'
}

@test "Debian's python3.11 has static probes with semaphores, and exported functions" {
	need /usr/bin/python3.11 python3.11
	run -0 sonde probes usdt:/usr/bin/python3.11:python:function-entry
	assert_output 'usdt:/usr/bin/python3.11:python:function__entry  unsigned long arg1, unsigned long arg2, int arg3'
	run -0 sonde probes -v usdt:/usr/bin/python3.11:gc__start
	assert_output --partial 'semaphore at 0x'
	run -0 sonde probes 'uprobe:/usr/bin/python3.11:PyList_*'
	assert_line --partial ':PyList_Append'
}

@test "every static probe of PostgreSQL is listed, and every operand can be read" {
	postgres=/usr/lib/postgresql/15/bin/postgres
	need $postgres postgresql-15
	run -0 sonde probes -v usdt:$postgres
	assert_equal "$(grep -c ' at 0x' <<<"$output")" "$(readelf -n $postgres | grep -c NT_STAPSDT)"
	assert_equal "$(grep -c ' arg[0-9]* = ' <<<"$output")" \
		"$(readelf -n $postgres | grep Arguments: | grep -o @ | wc -l)"
}

@test "Go functions are listed, and a return probe on one is refused with the reason" {
	need go golang-go
	printf 'package main\n//go:noinline\nfunc pay(cents int) int { return cents + 1 }\nfunc main() { println(pay(4)) }\n' >pay.go
	go build pay.go
	run -0 sonde probes uprobe:./pay:main.pay
	assert_output 'uprobe:./pay:main.pay  int cents  [pay.go:3]'
	run -1 sonde probes uretprobe:./pay:main.pay
	assert_output --partial 'Go moves its stacks'
}

@test "tracepoints are listed with their fields" {
	need_root
	grep -qw tracefs /proc/filesystems || skip "this kernel has no tracefs"
	run -0 sonde probes 'tracepoint:sched:sched_swi*'
	assert_line --regexp '^tracepoint:sched:sched_switch  char prev_comm\[16\], pid_t prev_pid, '
	run -1 sonde probes tracepoint:sched:sched_swich
	assert_output --partial sched_switch
}

@test "what matches nothing is an error with the reason and near names" {
	run -1 sonde probes uprobe:./ledger:setle
	assert_output --partial "did you mean 'settle'"
	run -1 sonde probes usdt:./ledger:ledger:ration
	assert_output --partial 'it has ledger:entry__made, ledger:ratio'
	strip ledger
	run -1 sonde probes uprobe:./ledger:settle
	assert_output --partial 'it is stripped'
	printf '#!/bin/sh\n' >script
	run -1 sonde probes uprobe:./script
	assert_output --partial 'probe its interpreter'
	run -1 sonde probes kprobe:no_such_module:f
	assert_output --partial "no module 'no_such_module' is loaded"
	run -1 sonde probes uporbe:./ledger
	assert_output --partial "did you mean 'uprobe'"
	run -2 sonde probes
}

@test "a name with control characters cannot drive the terminal" {
	objcopy --redefine-sym "settle=$(printf 'red\033[31m')" ledger
	run -0 sonde probes 'uprobe:./ledger:red*'
	assert_output --partial 'red\x1b[31m'
}
