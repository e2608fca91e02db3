#!/usr/bin/env bats
# Probes as events, and sonde hits.  kprobes are in tests/guest/probes.bats.
# shellcheck disable=SC2030,SC2031,SC2154 # teardown runs in its test's shell; probes.bash has the events

load helpers
load probes

# in_tracefs SCRIPT: runs it in tracefs.  Where that is not mounted, no one else sees the mount.
in_tracefs() {
	unshare --mount sh -c "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing &&
		cd /sys/kernel/tracing && $1"
}

setup_file() {
	in_tracefs 'test -w uprobe_events' || return 0
	cd "$BATS_FILE_TMPDIR" || return
	build till
	build operands
	sonde record "${till_events[@]}" -- ./till once
}

setup() {
	[ -e "$BATS_FILE_TMPDIR/till" ] || skip "needs root, and a kernel with uprobes"
	enter_test_folder
	cp "$BATS_FILE_TMPDIR"/{till,operands} .
	once=--session-dir=$BATS_FILE_TMPDIR/sonde_data
}

teardown() {
	[ -z "${daemon-}" ] || sonde ctl --session-dir="$daemon" --shutdown
	[ -z "${foreign-}" ] || in_tracefs "echo -:$foreign >>uprobe_events"
	[ -z "${postgres_data-}" ] || rm -rf "$postgres_data"
}

definitions_here() {
	in_tracefs 'cat uprobe_events' | grep -F "$PWD/" || :
}

total_of() {
	query "SELECT sum(${2:-count}) FROM samples WHERE event LIKE '$1'"
}

@test "arguments and return values keep their size and sign, and a failed read shows as such" {
	assert_till_values "$once"
}

@test "stacks are whole at entries, at returns and under return probes" {
	assert_till_stacks "$once"
}

@test "the same holds without optimisation" {
	build till -O0
	sonde record "${till_events[@]}" -- ./till once
	assert_equal "$(args_of 'event:*settle')" "$(args_of "$once" 'event:*settle')"
	assert_equal "$(args_of 'event:*widths')" "$(args_of "$once" 'event:*widths')"
	assert_equal "$(stacks_of 'event:*tick')" 'main once jumps_to_nest nest nest nest tick'
}

@test "hits prints time, thread, CPU, probe and arguments, and text stays text" {
	run -0 sonde hits "$once"
	assert_line --regexp '^ +[0-9]+\.[0-9]{6} till +[0-9]+/[0-9]+ +\[[0-9]{3}\] uprobe:till:settle qty=1 id=7 next=8 name="last" note="a \\"quoted\\"\\n\\u001b\[31m<note"$'
	assert_line --partial 'qty=10 id=8 next=null name=null note=<unreadable 0x10>'
	assert_line --partial 'uretprobe:till:*nest in jumps_to_nest retval=104'
	sort -c -s -n -k 1,1 <<<"$output"
	run -0 sonde hits "$once" --stack 'event:*widths'
	assert_line --index 1 --regexp '^    widths  .*till\.c:[0-9]+$'
	assert_line --regexp '^    once  .*till\.c:[0-9]+  \(inlined\)$'
}

@test "hits selects by spec, and by the time of each hit" {
	local fifth pid
	fifth=$(query 'SELECT printf("%.9f", (time - started) / 1e9) FROM hits, runs ORDER BY time LIMIT 1 OFFSET 4' "${once#*=}")
	pid=$(sonde hits "$once" --format=json | jq -s '.[0].pid')
	assert_equal "$(sonde hits "$once" "time:0-$fifth" "tgid:$pid" comm:till | wc -l)" 4
	run -1 sonde hits "$once" event:nothing
	assert_output --regexp 'no hit.*its events are.*uprobe:till:settle'
}

@test "hits share a session with samples, and reports count them or their weights" {
	sonde record -e cpu-clock:10000 -e 'uprobe:./till:settle weight=qty' -e uprobe:./till:nest -- ./till once
	assert_equal "$(total_of %settle) $(total_of %settle weight) $(total_of %nest)" '5 16 3'
	assert [ "$(total_of cpu-clock)" -gt 0 ]
	run -0 sonde export --format=folded 'event:*settle'
	assert_line --regexp ';morning;settle 6$'
	assert_line --regexp ';evening;settle 10$'
	assert_equal "$(sonde hits | wc -l)" 8
}

@test "children that run at once are counted exactly, by record and by stat" {
	sonde record -e 'uprobe:./till:tick i' -- ./till fork 300
	assert_equal "$(query "SELECT count(*), count(DISTINCT thread), sum(arguments ->> 'i') FROM hits")" \
		"1500|5|$((5 * 299 * 150))"
	run -0 sonde stat --format=json -e uprobe:./till:tick,uretprobe:./till:tick -- \
		sh -c './till fork 3000 | ./till fork 3000'
	assert_equal "$(jq -c '[.counts[].count]' <<<"$output")" '[30000,30000]'
}

@test "every hit of a burst is stored or counted as lost, however small the ring" {
	run -0 sonde record --cpu-buffer-size=1 -e 'uprobe:./till:tick i' -- ./till loop 30000
	assert_equal "$(query 'SELECT (SELECT count(*) FROM hits) + (SELECT coalesce(sum(count), 0) FROM losses)')" 30000
	assert_equal "$(total_of %tick)" "$(query 'SELECT count(*) FROM hits')"
}

@test "a tracepoint's fields are decoded, and a glob gives one event for each" {
	sonde record -e 'tracepoint:sched:sched_process_e*' -e 'tracepoint:syscalls:sys_enter_read fd weight=count' \
		-e tracepoint:raw_syscalls:sys_enter -- ./till read 4
	assert_equal "$(args_of 'event:*exec' | jq -r .filename)" ./till
	assert_equal "$(args_of 'event:*exit' | jq -r .comm)" till
	assert_equal "$(args_of 'event:*enter_read' | tail -n 4)" "$(lines_of '{"fd":77,"weight":'{1..4}'}')"
	assert_equal "$(args_of 'event:*enter' | jq -c '.args | select(.[0] == 77) | .[2]' | xargs)" '1 2 3 4'
	assert_regex "$(stacks_of 'event:*enter_read' | tail -n 1)" '^main reader [^ ]*read'
}

@test "USDT probes fire at every site, with every form of operand, and raise their semaphore" {
	run -0 --separate-stderr sonde record "${operand_events[@]}" -- sh -c 'true; ./operands'
	assert_output 1
	assert_operands
	assert_equal "$(./operands)" 0
}

@test "a variable that only some sites have is null at the others, and all are removed quietly" {
	run -0 sonde record -e 'uprobe:./till:*n* depth' -- ./till once
	assert_output --partial 'depth is null at'
	refute_output --partial 'cannot remove'
	assert_equal "$(args_of | jq 'select(.depth) | .depth' | xargs)" '2 2 1 0'
	assert_equal "$(definitions_here)" ''
}

@test "a glob of USDT probes gives one event for each, with its own operands" {
	sonde record -e 'usdt:./operands:shop:*' -- ./operands
	assert_equal "$(sonde hits --format=json | jq -r '"\(.probe) \(.args | length)"')" \
		"$(lines_of usdt:./operands:shop:{'all__forms 7','twice 1','twice 1','guarded 1'})"
	run -1 sonde record -e 'usdt:./operands:shop:x*' -- ./operands
	assert_output --partial "no USDT probe 'shop:x*'"
}

@test "a tracepoint's code address is shown in hexadecimal, and its other integers are not" {
	sonde record --no-callgraph -e 'tracepoint:kmem:kmalloc call_site bytes_req' -- ./till read 1
	assert_equal "$(args_of | sed -E 's/"0xffff[0-9a-f]{12}"/ADDRESS/; s/:[0-9]+/:NUMBER/' | sort -u)" \
		'{"call_site":ADDRESS,"bytes_req":NUMBER}'
}

@test "a tracepoint's field can be shown as another type" {
	sonde record -e 'tracepoint:syscalls:sys_enter_read fd:x32 low=count:s8 count:u64' -- ./till read 200
	assert_equal "$(args_of | tail -n 1)" '{"fd":"0x4d","low":-56,"count":200}'
	run -1 sonde record -e 'tracepoint:syscalls:sys_enter_read buf:string' -- true
	assert_output --partial 'cannot be read as a string'
	run -1 sonde record -e 'tracepoint:syscalls:sys_enter_read fd:x7' -- true
	assert_output --partial "cannot be read as 'x7'"
}

@test "a result that cannot be read is null, with the reason, and a void function has none" {
	gcc -g -x c -o half - <<<'double half(int n) { return n / 2.; } void rest(void) {}
		int main(void) { half(1); rest(); }'
	run -0 sonde record -e uretprobe:./half:half -e uretprobe:./half:rest -- ./half
	assert_output --regexp 'warning: uretprobe:./half:half: retval is null.*floating'
	assert_equal "$(args_of)" $'{"retval":null}\n{}'
}

@test "a struct that is returned is read by its members" {
	gcc -g -x c -o span - <<<'struct span { long from, to, step; };
		struct span span(void) { return (struct span){ 1, 9, 2 }; } int main(void) { span(); }'
	run -0 sonde record -e 'uretprobe:./span:span to=retval.to' -- ./span
	refute_output --partial warning
	assert_equal "$(args_of)" '{"to":9}'
}

@test "a function that starts with a loop gets a warning that its rounds are counted" {
	gcc -O2 -g -x c -o drain - <<<'__attribute__((noipa)) void drain(volatile int *n) { while (--*n > 0); }
		int left = 5; int main(void) { drain(&left); }'
	run -0 sonde record -e uprobe:./drain:drain -e uprobe:./till:settle -- ./drain
	assert_output --regexp 'warning: uprobe:./drain:drain: a loop .* each round'
	refute_output --partial 'of settle'
	assert_equal "$(total_of %drain)" 5
}

@test "Python's own probes name its functions" {
	need /usr/bin/python3.11 python3
	cp /usr/bin/python3.11 python
	printf 'def greet():\n    pass\nfor i in range(3):\n    greet()\n' >hello.py
	sonde record -e 'usdt:./python:python:function-return file=arg1:string name=arg2:string line=arg3' \
		-- env PYTHONHOME=/usr ./python -S hello.py
	assert_equal "$(args_of | grep greet)" "$(lines_of {,,}'{"file":"'"$PWD"'/hello.py","name":"greet","line":2}')"
	assert_equal "$(query 'SELECT DISTINCT ending FROM stacks WHERE parent IS NULL')" 1
}

@test "PostgreSQL's own probes give its queries" {
	local bin=/usr/lib/postgresql/15/bin
	need $bin/postgres postgresql-15
	postgres_data=$(runuser -u nobody -- mktemp -d /tmp/sonde-test.XXXXXX)
	cd /
	runuser -u nobody -- $bin/initdb --no-sync --no-locale -D "$postgres_data" >/dev/null
	printf 'SELECT 1\nSELECT 6 * 7\n' | sonde record --session-dir="$BATS_TEST_TMPDIR" \
		-e "usdt:$bin/postgres:postgresql:query-start sql=arg1:string" -- \
		runuser -u nobody -- $bin/postgres --single -F -D "$postgres_data" postgres
	assert_equal "$(args_of --session-dir="$BATS_TEST_TMPDIR")" "$(lines_of '{"sql":"SELECT '{1,'6 * 7'}'\n"}')"
}

@test "ctl keeps probes with absolute paths, and looks them up again at each start" {
	mkdir 'a b, #c'
	mv till 'a b, #c'
	daemon=$PWD/sonde_data
	sonde ctl --session-dir="$daemon" --callgraph=32 --image='a b, #c/till' --event='uprobe:a b, #c/till:tick i'
	cd 'a b, #c'
	run -0 sonde ctl --session-dir="$daemon" --status
	assert_line "Event 0: uprobe:$PWD/till:tick i"
	sonde ctl --session-dir="$daemon" --start 3>&-
	./till loop 2
	sonde ctl --session-dir="$daemon" --stop
	build till -O0
	sonde ctl --session-dir="$daemon" --start
	./till loop 3
	sonde ctl --session-dir="$daemon" --dump
	assert_equal "$(args_of --session-dir="$daemon" | jq .i | xargs)" '0 1 0 1 2'
	build till
	run -1 sonde ctl --session-dir="$daemon" --reset
	assert_output --partial 'has changed since it was looked up'
}

@test "what a killed sonde left goes at the next start, and no one else's probes do" {
	foreign=other_$$/probe
	in_tracefs "echo p:$foreign $PWD/operands:0x1000 >>uprobe_events"
	cp till victim
	mkfifo gate
	sonde record --session-dir=alive -e 'uprobe:./till:tick i' -- ./till wait <gate 3>&- &
	local alive=$!
	sonde record --session-dir=killed -e uprobe:./victim:tick -- ./victim wait <gate 3>&- &
	local killed=$! gate
	exec {gate}>gate
	wait_until test -e alive/current.db -a -e killed/current.db
	assert_regex "$(definitions_here)" "sonde_${killed}_.*/victim"
	kill -KILL $killed
	wait $killed || :

	swept() { sonde stat -e uprobe:./operands:main true && ! definitions_here | grep victim; }
	wait_until swept
	exec {gate}>&-
	wait $alive
	assert_equal "$(args_of --session-dir=alive)" '{"i":7}'
	assert_regex "$(definitions_here)" "^p:$foreign [^ ]*\$"
}

@test "a return probe on C++ code warns that an exception would abort the program" {
	need g++ g++
	g++ -g -x c++ -o cart - <<<'int add(int n) { return n + 1; } int main() { return add(-1); }'
	run -0 sonde record -e uretprobe:./cart:add -- ./cart
	assert_output --regexp 'warning: .*exception.*aborts'
	assert_equal "$(args_of)" '{"retval":0}'
	g++ -g -x c++ -o cart - <<<'extern "C" int add(int n) { if (n) throw n; return 0; } int main() { return add(0); }'
	run -0 sonde record -e uretprobe:./cart:add -- ./cart
	assert_output --regexp 'warning: .*exception.*aborts'
}

@test "a wrong probe is refused with the reason, and nothing is recorded" {
	refuses() {
		run -1 sonde record -e "$1" -- touch ran
		assert_output --regexp "$2"
	}
	refuses uprobe:./till 'incomplete.*uprobe:PATH:FUNC'
	refuses uprobe:./till:setle "setle.*settle"
	refuses 'uprobe:./till:settle qyt' 'qyt.*qty'
	refuses 'uprobe:./till:settle *order' 'such as \(\*order\)\.id'
	refuses 'uprobe:./till:settle weight=note' 'weight is not an integer'
	refuses 'uprobe:./till:settle qty qty' 'two arguments are called qty'
	refuses 'uprobe:./till:tick,uprobe:./till:tick i' 'must be distinct'
	refuses tracepoint:sched:sched_swich "did you mean.*sched:sched_switch"
	refuses 'tracepoint:sched:sched_switch nxt' "no field 'nxt'.*next_pid"
	assert [ ! -e ran -a ! -e sonde_data ]
}

@test "without the permission, the error names it and the alternative" {
	run -1 setpriv --reuid=65534 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search \
		sonde stat -e uprobe:./till:tick true
	assert_output --regexp 'permission.*run as root'
}

# without_tracefs COMMAND...: runs it where tracefs is not mounted and may not be, and where the
# kernel seems to have the file systems in ./filesystems.
without_tracefs() {
	unshare --mount sh -ec 'mount -t tmpfs none /sys/kernel
		mount --bind filesystems /proc/filesystems
		exec setpriv --bounding-set=-sys_admin --inh-caps=-sys_admin "$@"' - "$@"
}

@test "without tracefs, the error names the cause and the alternative" {
	cat /proc/filesystems >filesystems
	run -1 without_tracefs sonde record -e uprobe:./till:tick -- touch ran
	assert_output --regexp 'tracefs, which is not mounted.*CAP_SYS_ADMIN.*--event=cpu-clock'
	run -1 without_tracefs sonde stat -e tracepoint:sched:sched_switch -- touch ran
	assert_output --regexp 'tracefs, which is not mounted.*CAP_SYS_ADMIN.*--event=cpu-clock'
	sed -i /tracefs/d filesystems
	run -1 without_tracefs sonde record -e uprobe:./till:tick -- touch ran
	assert_output --regexp 'kernel has no tracefs.*CONFIG_FTRACE.*--event=cpu-clock'
	assert [ ! -e ran -a ! -e sonde_data ]
	without_tracefs sonde record --event=cpu-clock -- touch ran
}

@test "without kprobes, the error names that and the alternative" {
	! in_tracefs 'test -e kprobe_events' || skip "this kernel has kprobes"
	run -1 sonde record -e 'kprobe:vfs_read count' -- true
	assert_output --regexp 'no kprobes.*CONFIG_KPROBE_EVENTS.*tracepoint'
}
