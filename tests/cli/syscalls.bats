#!/usr/bin/env bats
# sonde syscalls, on processes that these tests start.
# shellcheck disable=SC2016,SC2030,SC2031 # awk programs; each test has its own $started

load helpers
load syscalls

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build calls
	PATH=$BATS_FILE_TMPDIR:$PATH
}

setup() {
	need_root
	enter_test_folder
	started=()
}

teardown() {
	kill -KILL "${started[@]}" 2>/dev/null || :
}

# Runs it with none of bats's descriptors, so that the program's own start at 3.
alone() {
	"$@" 3>&- 4>&- 5>&-
}

# start_calls ARG...: in the background as $target, with its input from descriptor 7.
start_calls() {
	mkfifo input
	calls "$@" <input >output 3>&- &
	target=$!
	started+=("$target")
	exec 7>input
}

# attach OPTION...: to $target, in the background as $tracer, logging to ./log.
attach() {
	sonde syscalls -o log -p "$target" "$@" 2>said 3>&- 7>&- &
	tracer=$!
	started+=("$tracer")
	wait_until grep -q attached said
}

has_two_threads() {
	grep -q '^Threads:.2$' "/proc/$target/status"
}

# Each call's name and result, but for results that differ from run to run.
calls_and_results() {
	plain "$1" | sed -E '/^---/d; s/^(set_tid_address|get[pt]id|getppid)\(.*/\1/; s/\(.*\) = / = /'
}

@test "calls and results are strace's, on real commands" {
	need strace strace
	seq 1000 >numbers
	for command in 'ls -l /etc/apt /missing' 'sort --parallel=1 -r numbers' 'tar cf /missing/x -T /missing' \
		'/usr/bin/python3 -I -c pass'; do
		read -ra words <<<"$command"
		expected=0
		strace -o theirs "${words[@]}" &>printed || expected=$?
		status=0
		sonde syscalls -o ours "${words[@]}" &>printed || status=$?
		assert_equal "$status" "$expected"
		assert [ "$(wc -l <ours)" -gt 30 ]
		diff <(calls_and_results theirs | grep -vE '^(brk|mmap|munmap) ') \
			<(calls_and_results ours | grep -vE '^(brk|mmap|munmap) ')
	done
}

@test "file, socket, memory and signal calls are decoded as strace decodes them" {
	alone sonde syscalls -o ours calls variety
	assert_variety ours
	need strace strace
	alone strace -o theirs calls variety
	comparable() {
		plain "$1" | sed -E '1,/^munmap/d; /^rt_sigreturn/d; s/(kill\(|pid=|getpid\(\) = )[0-9]+/\1/'
	}
	diff <(comparable theirs) <(comparable ours)
}

@test "-e trace=open shows which configuration files a program tried" {
	mkdir home
	echo 'set bell-style none' >home/.inputrc
	HOME=$PWD/home alone sonde syscalls -e trace=open -o log bash --login -i -c 'bind -v' &>printed </dev/null
	assert_logged log <<-EOF
		openat(AT_FDCWD, "/etc/profile", O_RDONLY) = 3
		openat(AT_FDCWD, "$PWD/home/.bash_profile", O_RDONLY) = -1 ENOENT (No such file or directory)
		openat(AT_FDCWD, "$PWD/home/.inputrc", O_RDONLY) = 3
	EOF
	run -1 grep -vE '^(openat\(|--- SIG|\+\+\+ exited)' log
}

@test "hostile strings, bad pointers, absent pages and refused calls are logged truly" {
	sonde syscalls -o log calls awkward
	assert_awkward log
	[ "$(uname -m)" != x86_64 ] || assert_mixed log
}

@test "a 32-bit program gets the 32-bit names and arguments" {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	build calls -m32 -idirafter /usr/include/x86_64-linux-gnu
	alone sonde syscalls -C -o log ./calls variety
	assert_logged log <<-'EOF'
		writev(3, [{iov_base="one ", iov_len=4}, {iov_base="two\n", iov_len=4}], 2) = 8
		pwrite64(3, "01234567890123456789012345678901"..., 40, 8) = 40
		mmap2(NULL, 8192, PROT_NONE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = A
		fcntl64(3, F_SETFD, FD_CLOEXEC) = 0
		renameat2(AT_FDCWD, "link", AT_FDCWD, "made", RENAME_NOREPLACE) = -1 EEXIST (File exists)
		System call usage summary for 32 bit mode:
	EOF
}

@test "sets take names, classes, expressions and negation" {
	names() {
		sonde syscalls -qq -e signal=none -o log "$@" calls variety
		cut -d'(' -f1 log | sort -u | xargs
	}
	assert_equal "$(names -e trace=open,listen)" 'listen openat openat2'
	assert_equal "$(names -e '%signal,?no_such_call')" 'kill rt_sigaction rt_sigprocmask rt_sigreturn'
	assert_equal "$(names --trace='/^(send|recv)m')" 'recvmsg sendmsg'
	run -0 names -e 'trace=!%network,close'
	assert_output --partial writev
	refute_output --regexp 'socket|close'
}

@test "-f follows processes and threads exactly, and without it only the first is logged" {
	sonde syscalls -f -e lseek -o log calls family 20000
	assert_family log 20000
	sonde syscalls -e lseek -o log calls family 100
	assert_equal "$(grep -c '^lseek' log)" 100
}

@test "an exec by a second thread is resumed under the process's id" {
	sonde syscalls -f -e execve -o log calls thread-exec
	pid=$(awk '{ print $1; exit }' log)
	grep -E "^$pid +<\.\.\. execve resumed>\) += 0$" log
	assert_regex "$(tail -n 1 log)" "^$pid +\+\+\+ exited with 0"
}

@test "in a pid namespace the ids are the namespace's, and its neighbours stay out of the log" {
	# The neighbour is process 2 as well, in a namespace of its own.
	unshare -pf --kill-child sh -c 'calls bursts 10 </dev/zero >/dev/null; :' 3>&- &
	started+=($!)
	disown
	unshare -pf --mount-proc sonde syscalls -f -e getpid,lseek -o log sh -c 'echo $$ >pid; sleep 0.2'
	assert_regex "$(head -n 1 log)" "^$(<pid) +getpid\(\) += $(<pid)$"
	run -1 grep 'lseek(-1' log
	unshare -pf --mount-proc sonde syscalls -f -e lseek -o log calls family 50
	assert_family log 50
}

@test "-p logs one thread, from the call that it was blocked in, and ends with it" {
	start_calls waiting 10
	wait_until has_two_threads
	attach
	exec 7>&-
	wait "$tracer"
	assert_regex "$(<said)" 'add -f for all of its 2 threads'
	assert_logged log <<<'read(0, "", 1) = 0'
	assert_equal "$(grep -c '^lseek' log)" 10
	assert_equal "$(tail -n 1 log)" '+++ exited with 0 +++'
}

@test "-f -p logs all threads" {
	start_calls waiting 10
	wait_until has_two_threads
	attach -f
	exec 7>&-
	wait "$tracer"
	assert_equal "$(grep -cE '^[0-9]+ +lseek' log)" 20
}

@test "a blocked call shows while it waits, and a signal leaves the process running" {
	start_calls bursts 1
	attach
	echo >&7
	wait_until eval 'grep -q "^write" log && tail -n 1 log | grep -qx "read(0, "'
	kill -TERM "$tracer"
	wait "$tracer"
	assert_equal "$(tail -n 1 log)" 'read(0,  <detached ...>'
	exec 7>&-
	wait "$target"
}

@test "dropped calls are counted exactly, where they are missing" {
	start_calls bursts 30000
	attach -e lseek --buffer-size=1M
	kill -STOP "$tracer"
	wait_until grep -q stopped "/proc/$tracer/status"
	echo >&7
	wait_until test -s output
	kill -CONT "$tracer"
	wait_until grep -q '^lseek(-1, 6000,' log
	echo >&7
	exec 7>&-
	wait "$tracer"
	assert_regex "$(<said)" '[0-9]+ calls were dropped.*--buffer-size'
	# Each call has its number in the burst, so every gap can be checked.
	run -0 awk '/^lseek/ { if ($2 + 0 != made++ % 30000) wrong++ }
		/ dropped \+\+\+$/ { made += $2; gaps++ }
		END { print made, wrong + 0, (gaps > 0) }' log
	assert_output '60000 0 1'
}

@test "-c counts calls and errors" {
	sonde syscalls -c -f -e lseek,wait4 -o log calls family 250
	assert_equal "$(head -n 1 log)" '% time     seconds  usecs/call     calls    errors syscall'
	grep -E '^[ 0-9.]{6} [ 0-9.]{11} [ 0-9]{11}      1000      1000 lseek$' log
	grep -E '^100\.00 .* total$' log
	run -1 grep 'lseek(' log
}

@test "-t, -tt, -ttt and -T show times" {
	sonde syscalls -t -e exit_group -o log true
	grep -E '^[0-9]{2}:[0-9]{2}:[0-9]{2} exit_group' log
	sonde syscalls -tt -e exit_group -o log true
	grep -E '^[0-9:]{8}\.[0-9]{6} exit_group' log
	before=$EPOCHREALTIME
	sonde syscalls -ttt -T -e clock_nanosleep -o log sleep 0.2
	assert_between "$before" "$EPOCHREALTIME" "$(awk '{ print $1; exit }' log)" "the time"
	assert_between 0.2 60 "$(sed -nE 's/.* = 0 <([0-9]+\.[0-9]{6})>$/\1/p' log)" "the duration"
}

@test "-s cuts buffers and argument lists, but not paths" {
	sonde syscalls -s 3 -e execve,write -o log /bin/echo four a b >printed
	grep -F 'execve("/bin/echo", ["/bi"..., "fou"..., "a", ...], ' log
	assert_logged log <<<'write(1, "fou"..., 9) = 9'
	head -c 70000 /dev/zero | tr '\0' x >long
	sonde syscalls -s 99999 -e write -o log dd if=long of=/dev/null bs=70000 status=none
	assert_equal "$(head -n 1 log | tr -s x)" 'write(1, "x"..., 70000) = 70000'
	assert_equal "$(head -n 1 log | tr -cd x | wc -c)" 65536
}

@test "the command's status is passed on, and so is a signal to sonde" {
	run -7 sonde syscalls -e none sh -c 'exit 7'
	assert_output '+++ exited with 7 +++'
	sonde syscalls -e clock_nanosleep -o log sleep 60 3>&- &
	started+=($!)
	wait_until grep -q nanosleep log
	kill -TERM $!
	status=0
	wait $! || status=$?
	assert_equal "$status" 143
	assert_equal "$(tail -n 1 log)" '+++ killed by SIGTERM +++'
}

@test "mistakes are explained, and start no command" {
	run -2 sonde syscalls -e trace=opnat touch ran
	assert_output --regexp "unknown system call 'opnat'.*openat"
	run -2 sonde syscalls -e trace=%files touch ran
	assert_output --partial '%file '
	run -2 sonde syscalls -e 'trace=/(' touch ran
	run -2 sonde syscalls -e inject=open touch ran
	run -2 sonde syscalls -ff touch ran
	run -2 sonde syscalls -p 12x
	run -2 sonde syscalls
	run -1 sonde syscalls -o missing/log touch ran
	assert_output --partial 'cannot write to missing/log'
	assert [ ! -e ran ]
	run -1 sonde syscalls -p "$(</proc/sys/kernel/pid_max)"
	assert_output --partial 'No such process'
	run -127 sonde syscalls ./missing
	run -1 sonde syscalls -o /dev/full touch ran
	assert_output --partial 'No space left'
}

@test "without the privilege it names the cause and the alternative, and keeps the old log" {
	echo old >log
	run -1 setpriv --bounding-set=-bpf,-perfmon,-sys_admin sonde syscalls -o log touch ran
	assert_output --regexp 'CAP_BPF and CAP_PERFMON.*strace'
	assert [ ! -e ran ]
	assert_equal "$(<log)" old
}
