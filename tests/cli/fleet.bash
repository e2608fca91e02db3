# Servers on loopback for the tests of sonde push.  Load it after helpers and sessions.

PATH=$PATH:/usr/sbin
unset "${!SONDE_FLEET_@}" http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY STATE_DIRECTORY

# launch_clickhouse FOLDER: fails if the port that was free has been taken meanwhile.
launch_clickhouse() {
	local port deadline=$((SECONDS + 120))
	port=$(/usr/bin/python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0))
print(s.getsockname()[1])')
	cat >"$1/config.xml" <<-EOF
		<yandex>
		<logger><level>information</level><log>$1/log</log></logger>
		<listen_host>127.0.0.1</listen_host><http_port>$port</http_port>
		<path>$1/data/</path><users_config>config.xml</users_config>
		<mark_cache_size>100000000</mark_cache_size>
		<profiles><default/><reader><readonly>1</readonly></reader></profiles>
		<quotas><default/></quotas>
		<users>
		<default><password/><profile>default</profile><quota>default</quota>
		<networks><ip>127.0.0.1</ip></networks></default>
		<ada><password>open sesame</password><profile>reader</profile><quota>default</quota>
		<networks><ip>127.0.0.1</ip></networks></ada>
		</users>
		</yandex>
	EOF
	: >"$1/log"
	(cd "$1" && exec clickhouse-server --config-file=config.xml) &>"$1/output" 3>&- &
	echo $! >"$1/pid"
	disown
	until grep -q 'Ready for connections' "$1/log"; do
		is_running "$(<"$1/pid")" && ((SECONDS < deadline)) || return
		sleep 0.05
	done
	echo "$port" >"$1/port"
}

is_running() {
	[[ $(ps -o stat= -p "$1") == [^Z]* ]]
}

is_gone() {
	! is_running "$1"
}

# start_clickhouse FOLDER: its port is then in FOLDER/port.
start_clickhouse() {
	mkdir -p "$1"
	launch_clickhouse "$1" || launch_clickhouse "$1" || { tail "$1/output" "$1/log" && false; }
}

kill_clickhouse() {
	[ -e "$1/pid" ] || return 0
	rm -f "$1/port"
	kill -KILL "$(<"$1/pid")"
	wait_until is_gone "$(<"$1/pid")"
	rm "$1/pid"
}

# stand_in MODE [ARGUMENT]...: starts fleet_servers.py here, and sets $stand_in_port.
stand_in() {
	rm -f stand-in.port
	/usr/bin/python3 "$BATS_TEST_DIRNAME/fleet_servers.py" "$@" 3>&- &
	background+=($!)
	wait_until test -s stand-in.port
	# shellcheck disable=SC2034 # for the tests
	stand_in_port=$(<stand-in.port)
}

end_background() {
	local pid
	for pid in "${background[@]}"; do
		kill -KILL "$pid" 2>/dev/null && { wait "$pid" 2>/dev/null || :; }
	done
	background=()
}

# finish PID: waits for one of $background, and gives its status.
finish() {
	local i
	for i in "${!background[@]}"; do
		[ "${background[i]}" != "$1" ] || unset 'background[i]'
	done
	wait "$1"
}

# move_to_now [SESSION-DIR]: an invented session then began a minute ago.
move_to_now() {
	local by=$(((EPOCHSECONDS - 60 - 1700000000) * 1000000000))
	sqlite3 "${1:-sonde_data}/current.db" "UPDATE runs SET started = started + $by;
		UPDATE batches SET time = time + $by; UPDATE slices SET time = time + $by"
}

# add_batch [SESSION-DIR]: an invented session gets its first counts once more, in the same slices.
add_batch() {
	sqlite3 "${1:-sonde_data}/current.db" 'BEGIN;
		INSERT INTO batches (run, time) SELECT 1, max(time) + 1 FROM batches;
		INSERT INTO counts (slice, event, thread, cpu, cgroup, stack, count, weight)
		SELECT slice + (SELECT count(*) FROM slices), event, thread, cpu, cgroup, stack, count,
			weight FROM counts WHERE slice IN (SELECT id FROM slices WHERE batch = 1);
		INSERT INTO slices (batch, time) SELECT (SELECT max(id) FROM batches), time FROM slices
		WHERE batch = 1 ORDER BY id; COMMIT'
}

# named_session [NAME] [FOLDER]: as session, but with a UUID of its own.
named_session() {
	session "$@"
	sqlite3 "${2:-sonde_data}/${1:-current}.db" 'UPDATE session SET uuid = hex(randomblob(16))'
}
