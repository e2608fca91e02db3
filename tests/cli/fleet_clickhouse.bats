#!/usr/bin/env bats
# sonde push and --from, against a real ClickHouse that this file starts on loopback.
# shellcheck disable=SC2030,SC2031,SC2154 # setup runs in the shell of its test; fleet.bash sets some

load helpers
load sessions
load daemon
load fleet

setup_file() {
	command -v clickhouse-server >/dev/null || return 0
	make_template
	start_clickhouse "$BATS_FILE_TMPDIR/server"
}

teardown_file() {
	kill_clickhouse "$BATS_FILE_TMPDIR/server"
}

setup() {
	need clickhouse-server clickhouse-server
	enter_test_folder
	server=$BATS_FILE_TMPDIR/server
	database=test$BATS_TEST_NUMBER
	url=clickhouse://127.0.0.1:$(<"$server/port")/$database
	background=()
}

teardown() {
	end_background
	end_daemon
	kill_clickhouse "$BATS_TEST_TMPDIR/own"
}

# sql STATEMENT [DATABASE]
sql() {
	curl -q -sS --fail-with-body --data-binary "$1" \
		"http://127.0.0.1:$(<"$server/port")/?database=${2:-default}"
}

# fleet [SPEC]...: the folded stacks on one line.
fleet() {
	sonde export --from="$url" --format=folded "$@" 2>/dev/null | LC_ALL=C sort | paste -sd '|'
}

fleet_is() {
	assert_equal "$(fleet "${@:2}")" "$1"
}

# same ARGUMENT...: sonde prints the same from the server as from the session.
same() {
	sonde "$@" >local.out 2>local.err
	sonde "$@" --from="$url" >fleet.out 2>fleet.err || fail "$(<fleet.err)"
	[ -s local.out ]
	diff -u local.out fleet.out
}

kiln() {
	named_session current "${1:-sonde_data}" <<-EOF
		event CYCLES
		${2:-6} /bin/kiln:main /bin/kiln:fire
		3 second=5 cpu=1 /bin/kiln:main /lib/libclay.so:knead
	EOF
}

@test "a real recording gives the same tables and stacks from the server, without its files" {
	build split
	sonde record -F 1000 -- ./split 300
	run -0 sonde push "$url"
	assert_output --partial "sent $(query 'SELECT sum(count) FROM samples') samples to $url"
	same report
	same report -l ./split
	same report -c ./split
	same report -d -g ./split
	same export --format=folded
	same export --format=folded time:0.1-
	rm -r split sonde_data
	sonde export --from="$url" --format=folded >folded
	assert_share 40 80 '^split;_start;.*;main;work;six(;|$)'
	for format in html svg pprof json csv; do
		sonde export --from="$url" --format=$format -o "out.$format"
	done
	grep -q six out.svg
}

@test "specs select as in a session, and losses, cuts and shared counters are told" {
	session <<-'EOF'
		event CYCLES enabled=100 running=50
		event WAITS weighted=1 unit=microseconds
		event NEVER
		loss ring-full 7
		6 cgroup=/system.slice/oven.service /bin/kiln:main /bin/kiln:_ZN4kiln4fireEi
		3 tid=11 comm=helper second=5 /bin/kiln:main /lib/libclay.so:knead
		2 pid=20 ending=too-deep program=/bin/wheel /bin/wheel:spin vmlinux:schedule
		1 pid=20 program=/bin/kiln /bin/wheel:main /bin/wheel:?
		900 event=2 /bin/kiln:main /bin/kiln:cool
	EOF
	sonde push "$url"
	same report -l
	sed '/may lack names/,+1d' local.err | diff -u - fleet.err
	grep -q '7 samples lost' fleet.err
	grep -q 'ran 50.0% of the time' fleet.err
	same report -l --demangle=none kiln
	same report --separate=thread event:CYCLES
	for spec in event:WAITS 'comm:h*' tgid:20 tid:11 'lib-image:libclay*' image-exclude:kiln \
		cgroup:system.slice time:1- --until=@1700000005 --since=@1700000005; do
		same export --format=folded "$spec"
	done
	fleet_is 'kiln;main;kiln::fire(int) 6' service:oven
	assert_equal "$(sql "SELECT DISTINCT service FROM $database.samples ORDER BY service" | xargs)" \
		'kiln oven wheel'
}

@test "a server's reports have the same columns of processes, and the same notes" {
	named_session current <<-EOF
		run separate=0
		event CYCLES
		6 pid=10 program=/bin/kiln /bin/kiln:fire
		4 pid=20 program=/bin/kiln /bin/kiln:fire
		9 pid=20 program=/bin/kiln /bin/kiln:main /lib/libclay.so:knead
	EOF
	sonde push "$url"
	sonde report -l --separate=process /bin/kiln >local.out
	grep -E '^6 +100.0+ +4 +100.0+ .*fire' local.out
	sonde report -l --separate=process --from="$url" /bin/kiln 2>notes | diff -u local.out -
	grep -q '9 more samples of that program' notes
}

@test "hosts are summed, selected and compared" {
	kiln a 6
	kiln b 60
	sonde push --session-dir=a --host=web1 --label=release=1.4 --label=zone=east "$url"
	sonde push --session-dir=b --host=web2 --label=zone=east --label=release=1.5 "$url"
	sonde push --session-dir=a --host=db.1 --service=ledger "$url"
	fleet_is 'kiln;main;fire 72|kiln;main;knead 9'
	fleet_is 'kiln;main;fire 66|kiln;main;knead 6' 'host:web*'
	fleet_is 'kiln;main;fire 66|kiln;main;knead 6' 'host:web[!1],db.?'
	fleet_is 'kiln;main;fire 60|kiln;main;knead 3' label:release=1.5,zone=east
	fleet_is 'kiln;main;fire 66|kiln;main;knead 6' label:release=1.4,release=1.5
	fleet_is 'kiln;main;fire 66|kiln;main;knead 6' 'label:release=*'
	fleet_is 'kiln;main;fire 66|kiln;main;knead 6' 'host:[[:alpha:]]eb[_[:digit:]]'
	fleet_is 'kiln;main;fire 6|kiln;main;knead 3' service:ledger
	fleet_is 'kiln;main;knead 9' --since=@1700000003
	# shellcheck disable=SC2016 # these are Markdown's
	example=$(sed -n '/^```sql/,/^```/{/^```/!p}' "$BATS_TEST_DIRNAME/../../doc/fleet.md")
	assert_equal "$(sql "${example/today()/toDate(19675)}" "$database")" $'fire\t72\nknead\t9'
	refuses 1 'its hosts are: db.1, web1, web2' sonde report --from="$url" 'host:we.*'
	refuses 1 'no sample' sonde report --from="$url" --since=1h

	sonde report -l '{' archive:a '}' '{' archive:b '}' >local.out
	sonde report -l --from="$url" '{' host:web1 '}' '{' host:web2 '}' | diff -u local.out -
	sonde export --from="$url" -o change.html '{' label:release=1.4 '}' '{' host:web2 '}'
	grep -q knead change.html
}

@test "what is sent again counts once, and a slice that grows is replaced" {
	kiln
	sonde push "$url"
	run -0 sonde push "$url"
	assert_output --partial 'no new samples'
	sonde push --again "$url"
	fleet_is 'kiln;main;fire 6|kiln;main;knead 3'
	add_batch
	run -0 sonde push "$url"
	assert_output --partial 'sent 9 samples'
	fleet_is 'kiln;main;fire 12|kiln;main;knead 6'

	# A session that was begun is finished under its new name.  One that was not is left.
	add_batch
	mv sonde_data/{current,saved}.db
	named_session other <<<$'event CYCLES\n1 /bin/wheel:spin'
	kiln
	sonde push "$url"
	fleet_is 'kiln;main;fire 24|kiln;main;knead 12'
	sonde push session:other "$url"
	fleet_is 'wheel;spin 1' wheel
}

@test "a backlog goes in several parcels, though a slice spans them" {
	kiln
	sqlite3 sonde_data/current.db 'INSERT INTO counts (slice, event, thread, cpu, stack, count)
		SELECT 1, 1, 1, value, 1, 1 FROM generate_series(1, 200000)'
	sqlite3 sonde_data/current.db 'INSERT INTO batches (run, time) SELECT run, time + 1 FROM batches;
		INSERT INTO slices (batch, time) SELECT 2, time FROM slices;
		INSERT INTO counts (slice, event, thread, cpu, stack, count) VALUES (3, 1, 1, 0, 1, 5)'
	sonde push "$url"
	fleet_is 'kiln;main 200005|kiln;main;fire 6|kiln;main;knead 3'
	assert_equal "$(sql "SELECT DISTINCT batch FROM $database.samples ORDER BY batch" | xargs)" '1 2'
}

@test "--again replaces every row, though its parcels end at other batches" {
	kiln
	# heavy_batch ID: it has a slice of its own, and over half of what fills a parcel.
	heavy_batch() {
		sqlite3 sonde_data/current.db "INSERT INTO batches (run, time) SELECT 1, max(time) + 1 FROM batches;
			INSERT INTO slices (batch, time) SELECT $1, max(time) + 1 FROM slices;
			INSERT INTO counts (slice, event, thread, cpu, stack, count)
			SELECT (SELECT max(id) FROM slices), 1, 1, value, 1, 1 FROM generate_series(1, 110000)"
	}
	heavy_batch 2
	sonde push --service=old "$url"
	heavy_batch 3
	heavy_batch 4
	sonde push --service=old "$url"
	sonde push --again --service=new "$url"
	fleet_is 'kiln;main 330000|kiln;main;fire 6|kiln;main;knead 3' service:new
}

@test "an imported session, which names no host, is that of the host unknown" {
	echo 'main;fire 5' >stacks.folded
	sonde import stacks.folded
	sonde push "$url"
	run -0 fleet host:unknown
	assert_output --partial 'main;fire 5'
}

@test "nothing is lost or counted twice when answers are lost and the server is killed mid-push" {
	kiln
	start_clickhouse "$PWD/own"
	stand_in relay own
	url=clickhouse://127.0.0.1:$stand_in_port/$database
	echo samples >lose
	run -1 sonde push --retry-for=0 "$url"
	assert_output --partial 'nothing is lost'
	rm lost
	add_batch
	sonde push --retry-for=5m "$url" 2>pushed 3>&- &
	background+=($!)
	pusher=$!
	wait_until test -e lost
	kill_clickhouse own
	rm lose
	start_clickhouse "$PWD/own"
	finish "$pusher"
	grep -q 'trying again' pushed
	fleet_is 'kiln;main;fire 12|kiln;main;knead 6'
}

@test "names that look like SQL stay names" {
	session <<-'EOF'
		event "x'); DROP TABLE samples; --"
		5 "comm=' OR 1=1 --" "cgroup=/a'b\\.service" "/bin/it's:\\x5c'\\x09\\x0a\\xff`{}" '/bin/a:%27"'
	EOF
	hosts=("'; DROP TABLE samples; --" $'back\\slash\\' $'new\nline\xff' '[a' '(.*' '/* %s `')
	for host in "${hosts[@]}"; do
		sonde push --host="$host" --label="note=$host" "$url"
	done
	sonde export --format=folded >local.out
	for host in "${hosts[@]}"; do
		sonde export --format=folded --from="$url" "host:$host" "label:note=$host" |
			diff -u local.out -
	done
	refuses 1 'no sample' sonde report --from="$url" "host:x' OR ''='" "label:') OR (1=1"
	assert_equal "$(sql "SELECT uniqExact(host), sum(count) FROM $database.samples")" $'6\t30'
	refuses 2 'must name a database' sonde push "$url;DROP"
}

@test "a user who may only read can report, and wrong credentials or tables are told" {
	kiln
	refuses 1 'has no table' sonde report --from="$url"
	# The tables that an administrator made are used as they are.
	sonde push --schema "$url" | while read -r -d ';' statement; do sql "$statement"; done
	sonde push "$url"
	printf '# mine\r\nuser = ada\r\npassword=open sesame\r\n' >credentials
	SONDE_FLEET_CREDENTIALS=credentials fleet_is 'kiln;main;fire 6|kiln;main;knead 3'
	SONDE_FLEET_CREDENTIALS=credentials refuses 1 readonly sonde push --again "$url"
	SONDE_FLEET_USER=ada SONDE_FLEET_PASSWORD=barley refuses 1 SONDE_FLEET_PASSWORD sonde push "$url"
	refuses 2 'sums over' sonde report --from="$url" cpu:1
	refuses 2 'no archives or named sessions' sonde report --from="$url" session:a
	refuses 2 'which a server lacks' sonde export --format=gprof -o gmon.out --from="$url"

	sql "TRUNCATE TABLE $database.frames"
	refuses 1 'whose stacks it lacks' sonde report --from="$url"
	sonde push --again "$url"
	fleet_is 'kiln;main;fire 6|kiln;main;knead 3'
	sql "DROP TABLE $database.stacks"
	sql "CREATE TABLE $database.stacks (id UInt32) ENGINE = Memory"
	refuses 1 "is not sonde's" sonde push "$url"
}

server_has_all() {
	assert_equal "$(sql "SELECT sum(count) FROM $database.samples FINAL")" \
		$(($(samples_in sonde_data/*.db) + $1))
}

@test "--follow, without capabilities, keeps up with a daemon that resets, saves and rotates" {
	need_root
	# shellcheck disable=SC2034 # for ctl
	folder=sonde_data
	build split
	ctl --setup --no-vmlinux --event=cpu-clock:1000000 --callgraph=64 --image=./split
	sonde push --follow --interval=100ms "$url" --session-dir=sonde_data 2>pushed 3>&- &
	background+=($!)
	pusher=$!
	ctl --start
	./split 100
	ctl --dump
	wait_until server_has_all 0
	grep -Eq '^CapPrm:\s+0+$' "/proc/$pusher/status"
	before_reset=$(total)
	((before_reset > 0))
	ctl --reset

	# It sees nothing of these sessions until they have other names.
	kill -STOP "$pusher"
	./split 100
	ctl --save=kept
	ctl --shutdown
	ctl --start --rotate=1s
	./split 100
	wait_until compgen -G 'sonde_data/rotated-*.db'
	kill -CONT "$pusher"
	./split 100
	ctl --shutdown
	wait_until server_has_all "$before_reset"
	kill -TERM "$pusher"
	finish "$pusher"
	server_has_all "$before_reset"
	run -0 cat pushed
	refute_output --regexp 'warning: .*session'
}
