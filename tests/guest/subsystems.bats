#!/usr/bin/env bats
# The tapsets, the classic scripts and some of SystemTap's examples, against the amounts of
# tests/programs/known_load.c.  The examples are slow to start, so only Linux 6.1 runs them.
# shellcheck disable=SC2016

load helpers
load examples/helpers

V6=0000:0000:0000:0000:0000:0000:0000:0001

setup_file() {
	prepare_examples subsystems
	[ "$GUEST_SERIES" = 6.1 ] || rm "$JOB/tree/examples/checked"
	GUEST_TIMEOUT=900 play subsystems
}

# output_of SCRIPT: for assert_line, without padding.  Sets load, victim and runner to the load's pids.
output_of() {
	results_of subsystems
	[ "$(<"$1.status")" = 0 ] || fail "$1 failed: $(<"$1.err")"
	read -r load victim runner <pids
	run -0 awk '{ $1 = $1 } NF' "$1.out"
}

only_with_examples() { [ "$GUEST_SERIES" = 6.1 ] || skip "Linux 6.1 runs these"; }

# assert_lines COUNT PATTERN
assert_lines() { assert_equal "$(grep -cxE "$2" <<<"$output") of $2" "$1 of $2"; }

# total COLUMN PATTERN: over the reports that a timer may have split it into.
total() { awk -v pattern="$2" "\$0 ~ pattern { n += \$$1 } END { print n + 0 }" <<<"$output"; }

@test "the aliases for files, block I/O, memory and networking give their variables" {
	output_of variables
	assert_output "$(<"$GUEST/examples/variables.expected")"
}

@test "a dump of tcp.receive shows a connection from its SYN to its reset" {
	output_of dump
	assert_line -n 0 'Source IP Dest IP SPort DPort U A P R S F'
	local to='127.0.0.2 127.0.0.1 5002 5001' back='127.0.0.1 127.0.0.2 5001 5002'
	assert_line "$to 0 0 0 0 1 0"
	assert_line "$back 0 1 0 0 1 0"
	assert_line "$to 0 1 0 0 0 1"
	assert_line "$back 0 1 0 1 0 0"
	assert_line "$V6 $V6 5002 5001 0 1 1 0 0 0"
	# A slow machine may send a segment again.
	assert_between 3 9 "$(grep -cx "$to 0 1 1 0 0 0" <<<"$output")"
}

@test "the classics on vfs.read, syscall.close.return, sys_open and procfs" {
	only_with_examples
	output_of first_read
	assert_equal "$(sort -u <<<"$output")" read
	output_of totals
	# 32 from the file and 5 from the disk, after the loader's few.
	assert_between 37 45 "$(total 3 "^known_load .$load.:")"
	sort -c -s -k3,3nr <<<"$output"
	output_of others
	assert_lines 1 'close -9 \(EBADF\)'
	assert_lines 7 __x64_sys_open
	assert_equal "$(<status_file)" 'failed to close: 1'
}

@test "examples: inodewatch, inodewatch2, traceio2 and iodevstats" {
	only_with_examples
	output_of inodewatch
	assert_lines 16 "known_load\($load\) vfs_write 0x100001/[0-9]+"
	assert_lines 32 "known_load\($load\) vfs_read 0x100001/[0-9]+"
	output_of inodewatch2
	assert_output --regexp "^known_load\($load\) notify_change 0x100001/[0-9]+ 100640 0$"
	output_of traceio2
	assert_lines 48 "known_load\($load\) vfs_(read|write) 0x100001"
	output_of iodevstats
	assert_line 'known_load 1, 1 32 64 2048 16 64 4096'
}

@test "examples: ioblktime, mbrwatch and deviceseeks" {
	only_with_examples
	output_of ioblktime
	assert_equal "$(total 4 '^nullb0 W') $(total 4 '^nullb0 R')" '9 5'
	output_of mbrwatch
	assert_lines 5 "device nullb0 sector 0 read, process known_load\[$load\]"
	assert_lines 5 '0x[0-9a-f]+ : __x64_sys_pread64\+.*'
	output_of deviceseeks
	assert_line 'Device: nullb0'
	assert_line --regexp '^16 \|@+ 8$'
	assert_line --regexp '^-8 \|@+ 4$'
}

@test "examples: pfaults, numa_faults and overcommit" {
	only_with_examples
	output_of pfaults
	# The load's pages are at 1342177280, and the example prints a "d" after each address.
	assert_lines 60 "[0-9]+:$load:1342[0-9]{6}d:w:minor:[0-9]+"
	assert_lines 40 "[0-9]+:$load:1342[0-9]{6}d:r:minor:[0-9]+"
	output_of numa_faults
	read -r _ _ reads writes nodes < <(grep "^known_load $load " <<<"$output")
	assert_between 40 1000 "$reads"
	assert_between 60 1000 "$writes"
	assert_equal "$nodes" "0:$((reads + writes))"
	output_of overcommit
	assert_output "overcommit blocked malloc, process known_load ($load), 268435456 pages"
}

@test "examples: tcp_connections, connect_stat, accept2close and tcpipstat" {
	only_with_examples
	output_of tcp_connections
	assert_line -n 1 "0 known_load $load 5001 127.0.0.2"
	assert_line -n 2 "0 known_load $load 5001 $V6"
	output_of connect_stat
	assert_lines 2 "127.0.0.1: known_load \($load\),0,0 -> bash .* \(1\),0,0"
	output_of accept2close-nd
	assert_lines 2 ".* $load known_load 5 [0-9]+ ms"
	output_of tcpipstat
	assert_regex "${lines[*]}" '127.0.0.2:5002 <-> 127.0.0.1:5001 -+ Socket: Bytes Sent = 3000 Messages sent = 3 [^-]*ActiveOpens = 1 '
	assert_regex "${lines[*]}" '127.0.0.1:5001 <-> 127.0.0.2:5002 -+ Socket: Bytes Received = 3000 [^-]*EstabResets = 1 [^-]*PassiveOpens = 1 '
}

# The client sends 4 datagrams, and 6 segments unless it repeats some.
@test "examples: netfilter_summary, who_sent_it and nettop" {
	only_with_examples
	output_of netfilter_summary
	assert_between 10 16 "$(total 5 '^127.0.0.2 --> 127.0.0.1 :')"
	assert_between 3832 8000 "$(total 7 '^127.0.0.2 --> 127.0.0.1 :')"
	output_of who_sent_it
	assert_between 5 20 "$(grep -cx "known_load\[$load\] sent packet to 127.0.0.1:5001" <<<"$output")"
	output_of nettop
	assert_between 7 60 "$(total 4 "^$load 0 lo .* known_load")"
	assert_equal "$(total 5 ' lo ')" "$(total 4 ' lo ')"
}

@test "examples: sigkill, forktracker, execsnoop and opensnoop" {
	only_with_examples
	output_of sigkill
	assert_output "SIGKILL was sent to known_load (pid:$victim) by known_load uid:0"
	output_of forktracker
	assert_line --partial "known_load ($load:$load) created $victim:$victim"
	assert_line --partial "known_load ($runner) is exec'ing \"/usr/bin/true\""
	output_of execsnoop-nd
	assert_line --regexp " 0 $load $runner true true .?two words.?$"
	output_of opensnoop-nd
	assert_lines 7 "0 $load known_load -2 /no/such/file"
}
