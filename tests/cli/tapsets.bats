#!/usr/bin/env bats
# The tapsets for system calls, processes and the rest, and the scripts that come with sonde.
# shellcheck disable=SC2016

load helpers
load tapsets

SOURCES=$BATS_TEST_DIRNAME/../..

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build errands
}

setup() {
	enter_test_folder
	cp "$BATS_FILE_TMPDIR/errands" .
}

# watch SCRIPT-OR-OPTION...: runs errands under it.
watch() {
	need_root
	run -0 sonde trace -c ./errands "$@"
}

@test "system calls, processes, signals and the scheduler are reported as they happened" {
	ERRAND=milk watch -o out "$BATS_TEST_DIRNAME/tapsets/errands.stp"
	assert_output ''
	assert_errands out
}

@test "a 32-bit program's calls have their own numbers and registers" {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	build errands -m32 -D_FILE_OFFSET_BITS=64 -idirafter /usr/include/x86_64-linux-gnu
	watch -e 'probe syscall.pwrite64, syscall.close {
		if (pid() == target()) printf("%s %d: %s\n", name, fd, argstr) }'
	assert_line 'pwrite64 40: 40, "twelve", 6, 5000000000'
	assert_line 'close 987: 987'
}

@test "every call of sonde syscalls has its points, and all of them share one handler" {
	run -0 sonde trace -L 'syscall.kill*'
	assert_output 'syscall.kill name:string argstr:string pid:long sig:long sig_name:string'
	run -0 sonde trace -l 'nd_syscall.*.return'
	assert_between 290 600 "${#lines[@]}"
	run -0 sonde trace -v -p2 -e 'probe syscall.* { log(name . argstr) }'
	assert_output --partial 'analysed 1 probe'
}

@test "a script's globals may have the names of arguments" {
	watch -e 'global fd, name; probe syscall.close { if (pid() == target()) fd["n"] += $fd == 987 }
		probe end { name[1] = fd["n"]; println(name[1]) }'
	assert_output 7
}

@test "an alias's filter runs before its user's" {
	run -0 sonde trace -e 'global zero; probe safe = begin { if (!zero) next }
		probe safe { if (1 / zero) next; log("wrong") } probe oneshot { zero = 1; log("done") }'
	assert_output 'done'
}

@test "a wrong call or argument is explained" {
	run -1 sonde trace -p2 -e 'probe syscall.opnat { exit() }'
	assert_output --partial "did you mean 'syscall.openat'"
	run -1 sonde trace -p2 -e 'probe syscall.read { println($fp) }'
	assert_output --partial 'it has $fd $buf $count'
}

@test "only the tapsets that a script uses are parsed" {
	run -0 sonde trace -v -p2 -e 'probe begin { name = "x"; println(name, pid()) }'
	assert_output --regexp ' 0 tapsets'
}

@test "the helpers for text, time and bookkeeping give known results" {
	sonde trace -o out "$BATS_TEST_DIRNAME/tapsets/helpers.stp" first
	grep -Eq "^ +2 \\|@ +1$" out
	run head -n 10 out
	assert_output - <<-'END'
		ENOENT EPERM E#3333 ERESTARTSYS -13 (EACCES) 0x1f 022
		SIGHUP SIGSTKFLT SIGSYS SIGRTMIN+2 SIGINT|SIGTERM
		1m6.051s 0m0.000007s 7 15 -1 -1
		first||
		1 2 2 1 0
		kept 1, kept 2
		1 1 0
		1 0 100
		5
		[a] count=2 min=1 max=3 sum=4 avg=2
	END
}

@test "a prometheus probe serves an array" {
	mkdir served
	run -0 --separate-stderr sonde trace --procfs=served -c 'cat served/__prometheus' -e 'global hits
		probe begin { hits["a\"b", 2] = 5 }
		probe prometheus {
			@prometheus_dump_array2(hits, "hits", "path", "code")
			@prometheus_dump_array2_map(hits, "errors", "path", "code", sprint, sprint, errno_str) }'
	assert_output $'hits{path="a\\"b",code="2"} 5\nerrors{path="a\\"b",code="ENOENT"} 5'
}

@test "input probes see each character and each line" {
	run -0 sonde trace -T 60 -e 'global n; probe input.char { n += strlen(char) }
		probe input.line { printf("%d %s", n, line); if (line == "end\n") exit() }' <<<$'one\n\nend'
	assert_output $'4 one\n5 \n9 end'
}

@test "the reference is what the tapsets' comments say" {
	"$SOURCES/doc/tapset_reference.py" "$SOURCES/trace/tapset" >reference
	diff "$SOURCES/doc/tapsets.md" reference || fail 'run "make tapset-reference"'
}

@test "shipped scripts are listed and found by name, unless a file has that name" {
	run -0 sonde trace --scripts
	assert_line 'opensnoop    Who opens which files, and with what result.'
	run -1 sonde trace opensnop
	assert_output --partial "did you mean 'opensnoop'"
	echo 'probe oneshot { log("mine") }' >opensnoop
	run -0 sonde trace opensnoop
	assert_output mine
}

@test "opensnoop and unlinksnoop name the target's files, and nobody else's" {
	watch opensnoop
	assert_line --regexp '^ *[0-9]+ errands +[0-9]+ +"errand.txt"$'
	assert_line --regexp ' errands +ENOENT +"no such errand"$'
	assert_equal "$(grep -vc ' errands ' <<<"$output")" 1
	watch unlinksnoop
	assert_output --regexp $'^[A-Z ]+\n *[0-9]+ errands +"errand.txt"$'
}

@test "execsnoop, exitsnoop and sigsnoop follow the target's children" {
	watch execsnoop
	assert_line --index 2 --regexp ' 0 ./errands two words$'
	watch exitsnoop
	assert_line --index 1 --regexp ' errands +[0-9]+ status 3$'
	watch sigsnoop
	assert_line --regexp '^ *[0-9]+ errands +SIGUSR1 +[0-9]+ errands$'
}

@test "syscount, syserrors and rwtop count exactly" {
	watch syscount
	assert_line --regexp '^ +5 nanosleep$'
	watch syserrors
	assert_line --regexp '^ +7 errands +close +EBADF$'
	watch rwtop
	assert_line --regexp "^ +[0-9]+ +$((1206 + $(wc -c <port))) errands$"
}

@test "slowcalls shows the sleeps, and runqlat the waits after them" {
	watch slowcalls -G ms=29
	assert_equal "$(grep -Ec ' errands +[0-9]{5,} nanosleep +0$' <<<"$output")" 5
	watch slowcalls -G ms=1000000
	assert_equal "${#lines[@]}" 1
	watch runqlat
	assert_line --regexp '^count=[1-9][0-9]* min='
}

@test "tcpconnect and tcpaccept show both ends of a connection" {
	watch tcpconnect
	assert_output --regexp $'^[A-Z ]+\n'" *[0-9]+ errands +$(<port) 127.0.0.1$"
	watch tcpaccept
	assert_output --regexp $'^[A-Z ]+\n'" *[0-9]+ errands +$(<port) 127.0.0.1$"
}

@test "the rest of the aliases and functions fit this kernel, and the verifier takes them" {
	need_root
	run -0 sonde trace -u -p4 "$BATS_TEST_DIRNAME/tapsets/everything.stp"
	assert_output ''
}
