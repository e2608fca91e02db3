#!/usr/bin/env bats
# sonde push against a stand-in for Pyroscope on loopback, and what push refuses.
# shellcheck disable=SC2030,SC2031,SC2154 # setup runs in the shell of its test; fleet.bash sets some

load helpers
load sessions
load fleet

setup_file() {
	make_template
}

setup() {
	enter_test_folder
	export XDG_STATE_HOME=$PWD/state
	background=()
}

teardown() {
	end_background
}

pyroscope() {
	stand_in pyroscope "$@"
	url=pyroscope${1:++https}://127.0.0.1:$stand_in_port
}

three_programs() {
	session <<-'EOF'
		event cpu-clock period=1000 unit=nanoseconds
		6 /bin/kiln:main /bin/kiln:fire
		3 pid=20 /bin/wheel:spin
		1 pid=30 /bin/glaze:dip
	EOF
	move_to_now
}

has_ingested() {
	assert_equal "$(awk '{ sum += $(NF - 1) } END { print sum }' ingested)" "$1"
}

@test "Pyroscope gets named stacks with labels, in its own alphabet" {
	session <<-'EOF'
		event cpu-clock period=1000 unit=nanoseconds
		event off-cpu weighted=1 unit=microseconds
		loss ring-full 7
		6 cgroup=/system.slice/oven@1.service /bin/kiln:main /bin/kiln:_ZN4kiln4fireEi
		2 ending=too-deep '/bin/c++ {x}:bad\xff'
		50 event=2 /bin/kiln:cool
	EOF
	move_to_now
	pyroscope
	run -0 sonde push --host='web,1}' --label='zone=a=b&c' "$url"
	assert_output --partial '7 samples lost'
	marker=$(sonde export --format=folded 2>/dev/null | grep -o '\[cut[^]]*\]')
	prints env LC_ALL=C sort ingested <<-EOF
		service_name=c____x_,host=web_1_,event=cpu-clock,zone=a=b&c samples/count,cpu/nanoseconds $marker;bad\\xff 2 2000
		service_name=kiln,host=web_1_,event=off-cpu,zone=a=b&c samples/count,off_CPU/microseconds cool 50 50
		service_name=oven_1,host=web_1_,event=cpu-clock,zone=a=b&c samples/count,cpu/nanoseconds main;kiln::fire(int) 6 6000
	EOF
}

@test "passing failures are tried again, lasting ones are not, and nothing is sent twice" {
	three_programs
	pyroscope
	printf '%s\n' 429 200 503 200 422 >script
	refuses 1 'answered 422' sonde push --retry-for=5m "$url"
	assert_equal "$(xargs <statuses)" '429 200 503 200 422'
	add_batch
	sonde push "$url"
	has_ingested 20
	run -0 sonde push "$url"
	assert_output --partial 'no new samples'
	has_ingested 20

	sonde push --follow --interval=50ms "$url" 3>&- &
	background+=($!)
	add_batch
	wait_until has_ingested 30
	refuses 1 'another push' sonde push "$url"
}

@test "large profiles are split, and a deep stack keeps its innermost frames" {
	long=$(printf '%0900d' 0)
	{
		echo event cpu-clock
		seq -f "1 /bin/kiln:$long%g" 2500
		echo 1 pid=20 $(seq -f /bin/deep:f%g 1200)
		printf '1 pid=30 /bin/long:%070000d\n' 0
	} | session
	# Many more stacks, of those frames.
	sqlite3 sonde_data/current.db 'INSERT INTO stacks (parent, frame)
		SELECT a.id, b.id FROM stacks a, frames b WHERE a.id <= 130 AND b.id <= 130;
		INSERT INTO counts (slice, event, thread, cpu, stack, count)
		SELECT 1, 1, 2, 0, id, 1 FROM stacks ORDER BY id DESC LIMIT 16900'
	move_to_now
	pyroscope
	sonde push --retry-for=0 "$url"
	has_ingested 19402
	grep -q ' \[cut[^;]*;f202;.*;f1200 1 ' ingested
	grep -Eq ' 0{997}\.\.\. 1 ' ingested
}

@test "samples that Pyroscope would find too old are counted and not sent" {
	session <<<$'event cpu-clock\n6 /bin/kiln:main'
	pyroscope
	refuses 1 '6 samples were too old' sonde push "$url"
	[ ! -e statuses ]
	refuses 1 'outside the ingestion window' sonde push --again --max-age=30000d "$url"
}

@test "TLS is verified, and credentials come from the environment or a file" {
	three_programs
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate 2>/dev/null
	pyroscope certificate key
	refuses 1 SONDE_FLEET_CA sonde push "$url"
	export SONDE_FLEET_CA=certificate
	refuses 1 'host name' sonde push "${url/127.0.0.1/localhost}"
	[ ! -e statuses ]

	printf 'Authorization: Bearer t0ken\nX-Scope-OrgID: potters\n' >expect
	refuses 1 SONDE_FLEET_TOKEN sonde push "$url"
	SONDE_FLEET_TOKEN=t0ken SONDE_FLEET_TENANT=potters sonde push "$url"
	has_ingested 10

	echo "Authorization: Basic $(printf 'ada:a=b #c' | base64)" >expect
	printf '\xef\xbb\xbfuser=ada\n\npassword=a=b #c' >credentials
	export SONDE_FLEET_CREDENTIALS=credentials
	sonde push "$url"
	has_ingested 20
	echo hunter2 >credentials
	refuses 1 'line 1 of credentials' sonde push "$url"
	[[ $stderr != *hunter2* ]]
}

@test "wrong URLs, labels and specs are refused before anything is sent" {
	pyroscope
	refuses 1 "there is no session 'current'" sonde push --session-dir=none "$url"
	three_programs
	for secret in "${url/\/\////ada:hunter2@}" "$url/?password=hunter2"; do
		refuses 2 'must hold no credentials' sonde push "$secret"
		[[ $stderr != *hunter2* ]]
	done
	refuses 2 "name the server's URL" sonde push
	refuses 2 'no scheme' sonde push "${url/pyroscope/http}"
	refuses 2 'has no host' sonde push clickhouse:///db
	refuses 2 'invalid host or port' sonde push "${url}00000"
	refuses 2 'invalid label' sonde push --label=a-b=c "$url"
	refuses 2 'already a label' sonde push --label=a=b --label=a=c "$url"
	refuses 2 'reads only ClickHouse' sonde report --from="$url"
	refuses 2 '--from=URL' sonde report host:web1
	[ ! -e statuses ]
}
