# sonde dtrace.  Every probe keeps to a process that the test starts.
# shellcheck disable=SC2016,SC2154 # $target is D's, and run sets $stderr

load helpers

setup_file() {
	export PROVIDER=pottery$$x POTTERY=$BATS_FILE_TMPDIR/pottery
	cd "$BATS_FILE_TMPDIR" && build pottery -O0 -DPROVIDER="$PROVIDER"
}

teardown() {
	local pid
	for pid in $(jobs -pr); do
		[[ " ${started[*]} " != *" $pid "* ]] || kill "$pid" || :
	done
}

started=()

# start PROGRAM: runs it in the background until it has printed something, as $last.
start() {
	"$@" >"started${#started[@]}" 3>&- &
	last=$!
	started+=("$last")
	wait_until test -s "started$((${#started[@]} - 1))"
}

# on_pottery BATCHES PROGRAM [OPTION]...
on_pottery() {
	need_root
	run -0 --separate-stderr timeout 60 sonde dtrace -qn "$2" -c "$POTTERY $1" "${@:3}"
}

@test "expressions, formats and the exit status" {
	run -3 sonde dtrace -qn 'BEGIN { a["k"] = $1; self->s = basename("/a/b/");
		printf("%d %s %x %d %s", a["k"] / 2, self->s, -1, (char)200, substr("hello", -3)); exit(3); }' 9
	assert_output '4 b ffffffff -56 llo'
}

@test "aggregations are sorted, cut and cleared" {
	run -0 sonde dtrace -qn 'BEGIN { @a["x"] = sum(5); @a["y"] = sum(2); @a["z"] = sum(1); trunc(@a, 2);
		printa("%s=%@d ", @a); clear(@a); printa("%s=%@d ", @a); @l = lquantize(12, 0, 10, 5); exit(0); }'
	assert_line --index 0 'y=2 x=5 x=0 y=0 '
	assert_line --regexp '^ +>= 10 \|@{40} 1 +$'
}

@test "stddev is right for small and large spreads, and is cut and cleared" {
	run -0 sonde dtrace -qn 'BEGIN { @["a"] = stddev(5000000000); @["a"] = stddev(5000000200); @["c"] = stddev(1);
		@["b"] = stddev(0); @["b"] = stddev(1L << 40); trunc(@, 2); printa("%s=%@d ", @); clear(@); }
		END { @["b"] = stddev(2); @["b"] = stddev(8); printa("%s=%@d ", @); } BEGIN { exit(0); }'
	assert_output "a=100 b=$((1 << 39)) a=0 b=3 "
}

@test "-C takes the macros of C's headers" {
	printf '%s\n' '#!/usr/sbin/dtrace -Cs' '#include <'{errno,stdio,stdlib,fcntl}'.h>' 'inline char WRAPPED = 257;' \
		'BEGIN { printf("%d %d %d %d %hhx", ENOENT, GIVEN, WRAPPED, sizeof(pid), EOF); exit(0); }' >c.d
	run -0 sonde dtrace -C -DGIVEN=5 -qs c.d
	assert_output '2 5 1 4 ff'
}

@test "errors have a file and a line, whatever the line ends" {
	printf '\xef\xbb\xbfBEGIN\r\n{\r\n trace(nope);\r\n}\r\n' >bad.d
	run -1 sonde dtrace -s bad.d
	assert_output --partial 'failed to compile script bad.d: line 3: failed to resolve nope'
	run -1 sonde dtrace -n "BEGIN { x = $(printf '(%.0s' {1..5000})"
	assert_output --partial 'nested too deeply'
}

@test "system calls of a command" {
	need_root
	run -0 timeout 60 sonde dtrace -qn 'syscall::chdir:return /pid == $target/ {
		printf("<%s %d %d>", probefunc, arg0, errno); }' -c 'env -C /no/such/folder true'
	assert_output --partial '<chdir -1 2>'
}

@test "tracepoints are listed by their group" {
	need_root
	run -0 sonde dtrace -l -P sched
	assert_line --regexp '^ +[0-9]+ +sched +vmlinux +sched_switch$'
}

@test "a static probe is built, found in a running process and read as it fires" {
	need_root
	PATH=$COMPAT:$PATH
	local name=kiln$$x
	echo "provider $name { probe batch__done(const char *, int); };" >provider.d
	cat >app.c <<-EOF
		#include <string.h>
		#include "provider.h"
		char text[8];
		void fire(int n) { strcpy(text, "pots"); ${name^^}_BATCH_DONE(text, n); strcpy(text, "gone"); }
		int main(int argc, char **argv) { write(1, "up", 2); do { fire(7); usleep(10000); } while (argc == 1); }
	EOF
	dtrace -o provider.h -h -s provider.d
	gcc -c app.c
	dtrace -G -s provider.d -o provider.o app.o
	gcc -o app app.o provider.o
	start ./app
	printf '%s\n' '#!/usr/bin/env -S dtrace -s' '#pragma D option quiet' \
		"$name"'*:::batch-done { printf("%s,%d\n", copyinstr(arg0), arg1); exit(0); }' >watch.d
	chmod +x watch.d
	run -0 timeout 60 ./watch.d
	assert_line --index 0 'pots,7'
}

@test "firings, values and distributions have DTrace's layout" {
	TZ=UTC sonde dtrace -n 'BEGIN { trace(1); trace("a"); trace(2L); printf(" %-21Y|", 86400000000000); }
		BEGIN { @["kiln"] = count(); @k[1, 2L] = sum(3); exit(0); }
		END { @q["kiln"] = quantize(64, 30); @q["kiln"] = quantize(255, 10); }' >out 2>err
	assert_equal "$(<err)" "dtrace: description 'BEGIN ' matched 3 probes"
	{
		printf '%3s %6s %32s\n' CPU ID FUNCTION:NAME
		printf '%10d %32s  %8d  %-33s %16d 1970 Jan  2 00:00:00 |\n' 1 :BEGIN 1 a 2
		printf '%10d %32s \n\n' 1 :BEGIN
		printf '  %-50s %16d\n %8d %16d %16d\n  %-50s\n' kiln 1 1 2 3 kiln
		printf '%16s %41s %-9s\n' value '------------- Distribution -------------' count
		printf '%16d |%-40s %-9d\n' 32 '' 0 64 @@@@@@@@@@@@@@@@@@@@@@@@@@@@@@ 30 128 @@@@@@@@@@ 10 256 '' 0
		echo
	} >expected
	sed -E '2,3s/^.../   /' out | diff expected -
}

@test "a newline comes at the end, and -o appends" {
	sonde dtrace -qn 'BEGIN { printf("a"); exit(0); }' -o out
	sonde dtrace -qn 'BEGIN { printf("b"); exit(0); }' -o out
	printf 'a\nb\n' | diff - out
}

@test "a variable may be read before the clause that assigns it, and strings keep to strsize" {
	run -0 sonde dtrace -x strsize=8 -qn 'END { printf("%d %d %s", n, unset[1], strjoin("abcde", "fghij")); }
		BEGIN { n++; @ = lquantize(1, 0, 2 * 1024, 1 << 9); trunc(@); exit(0); }'
	assert_output '1 0 abcdefg'
}

@test "strings, names and arguments never become code or messages" {
	local text='"); system("touch made"); %( @1 $1 \ # /*'
	run -0 sonde dtrace -qn 'BEGIN { _never = 1; probe = next = 2; system = "\"\\\xff@quiet";
		@[$$1] = count(); @["x7"] = count(); printf("%d %s|", probe, system); printa("%s|", @); exit(0); }' "$text"
	assert_output $'2 "\\\xff@quiet|'"$text|x7|"
	run -1 sonde dtrace -n 'BEGIN { trace($1); }' '1); system("touch made"'
	assert_output --partial 'is not an integer'
	[ ! -e made ]
}

@test "a description that matches nothing is an error without -Z" {
	run -1 sonde dtrace -n 'syscall::nope:entry'
	assert_output 'dtrace: invalid probe specifier syscall::nope:entry: probe description syscall::nope:entry does not match any probes'
	run -4 sonde dtrace -Zqn 'syscall::nope:entry { } BEGIN { exit(4); }'
	run -1 sonde dtrace -qn BEGIN -c no-such-program
	run -2 sonde dtrace
}

@test "SIGINT and SIGTERM fire END and print the aggregations" {
	local signal
	for signal in INT TERM; do
		start env --default-signal sonde dtrace -qn 'BEGIN { printf("up\n"); @ = count(); } END { printf("end"); }'
		kill -"$signal" "$last"
		wait "$last"
		printf 'up\n\nend\n %16d\n' 1 | diff - "started$((${#started[@]} - 1))"
	done
}

@test "a handler that the engine refuses is named by its line of D" {
	need_root
	{
		printf '%s\n' 'BEGIN { x = 1; }' '' 'pid$target:a.out:fire:entry {'
		printf 'printf("%%s %%d", execname, arg0 + %d);\n' {1..900}
		echo '}'
	} >large.d
	run -1 sonde dtrace -es large.d -c "$POTTERY 1"
	assert_line --index 0 'dtrace: failed to compile script large.d: line 3: this handler is too large for the kernel'
	refute_output --partial translated
}

@test "functions give ten arguments and their result, and a wildcard tells them apart" {
	on_pottery 8 'pid$target:a.out:weigh:entry { printf("%d %d %d %d %d ", arg0, arg1, arg2, arg6, arg9); }
		pid$target:a.out:weigh:return { trace(arg1); }
		pid$target:a.out::entry /probefunc != "_start"/ { @[probefunc] = count(); } END { printa(" %s=%@d", @); }'
	assert_output '1 2 3 7 10 55 main=1 weigh=1 reload=2 fire=8 load=8'
}

@test "stacks are keys, each with its own number of frames" {
	on_pottery 8 'pid$target:a.out:fire:entry { @two[ustack(2)] = count(); @three[ustack()] = max(arg0); }
		syscall::chdir:entry /pid == $target/ { stack(1); }' -x ustackframes=3
	assert_line --index 0 --regexp '^ {14}vmlinux`[a-z_0-9]+\+0x[0-9a-f]+$'
	assert_equal "$(sed -E '/vmlinux/d; s/\+0x.*//; s/pottery`//' <<<"$output" | xargs)" \
		'fire load 8 fire load reload 4 fire load main 7'
}

@test "a tracepoint's arguments are the fields of its record" {
	on_pottery 0 'sdt:sched::sched_process_exec /pid == $target/ { printf("%s %d ", stringof(arg0), arg1 == pid); }
		sched:::sched_process_exit /pid == $target/ { printf("%s %d", stringof(arg0), arg1 == pid); }'
	assert_output "$POTTERY 1 pottery 1"
}

@test "a wildcard over system calls names each" {
	on_pottery 0 'syscall:::entry /pid == $target/ { self->path = arg0; }
		syscall:::return /pid == $target && probefunc == "chdir"/ { printf("%s %d", copyinstr(self->path), errno); }'
	assert_output '/no/such/folder 2'
}

@test "a clause that faults prints nothing, and tracing goes on" {
	on_pottery 2 'pid$target:a.out:fire:entry { printf("%d", arg0); trace(arg0 ? "!" : copyinstr(8)); }'
	assert_output '1!'
	assert_regex "$stderr" '^dtrace: error on enabled probe ID 1 \(ID 1: pid[0-9]+:pottery:fire:entry\): invalid address \(0x8\) in action #2 at DIF offset 0$'
}

@test "what finds no room is counted for each CPU" {
	on_pottery 30 'pid$target:a.out:fire:entry { @[arg0] = count(); } END { printa("%d\n", @); }' -x aggsize=640
	assert_equal "${#lines[@]}" 10
	assert_equal "$(awk '/^dtrace: [0-9]+ aggregation drops? on CPU [0-9]+$/ { n += $2 } END { print n }' <<<"$stderr")" 20

	# One firing sends more than the buffer holds.
	on_pottery 1 "pid\$target:a.out:fire:entry { this->s = \"$(printf 'x%.0s' {1..4000})\";
		$(printf 'printf("%%s\\n", this->s);%.0s' {1..40}) }" -x bufsize=64k -x strsize=4096
	assert_equal "$(awk '/^dtrace: [0-9]+ drops? on CPU [0-9]+$/ { n += $2 } END { print n + 0 }' <<<"$stderr")" $((40 - ${#lines[@]}))
}

@test "-c finds static probes in the libraries of its libraries" {
	need_root
	gcc -shared -fPIC -Dmain=pottery -DPROVIDER="$PROVIDER" -o libinner.so "$PROGRAMS/pottery.c"
	echo 'void fire(int); void outer(void) { fire(5); }' | gcc -shared -fPIC -o libouter.so -xc - -L. -linner -Wl,-rpath,"$PWD"
	echo 'void outer(void); int main(void) { outer(); }' | gcc -o app -xc - -L. -louter -Wl,-rpath,"$PWD"
	run -0 timeout 60 sonde dtrace -qn "$PROVIDER"'$target:::batch-done { printf("%s %s %d", probemod, copyinstr(arg0), arg1); }' -c ./app
	assert_output 'libinner.so pots 5'
}

@test "-p ends with its process, and a provider is found in each process that has it" {
	need_root
	local all=()
	for _ in 1 2 3 4 5; do
		start "$POTTERY"
		all+=("$last")
	done
	run -0 timeout 60 sonde dtrace -qn "$PROVIDER"'*:::batch-done /!seen[pid]++/ { printf("%s\n", probeprov); }
		tick-20ms /seen[$1] && seen[$2] && seen[$3] && seen[$4] && seen[$5]/ { exit(0); }' "${all[@]}"
	assert_equal "$(sort -u <<<"$output")" "$(printf "$PROVIDER%s\n" "${all[@]}" | sort)"

	start sonde dtrace -n 'pid$1:a.out:fire:entry /!once++/ { printf("other"); }' -p "${all[0]}" "${all[1]}" 2>err
	kill "${all[0]}"
	wait "$last"
	grep -q 'fire:entry other$' started5
	grep -qx "dtrace: pid ${all[0]} has exited" err
}
