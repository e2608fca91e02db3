#!/usr/bin/env bats
# Debug data from a debuginfod server, which these tests run on the loopback address.

load helpers
load names

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build inlined
	served=server/buildid/$(build_id inlined)
	split_debug "$served/debuginfo"
	record_inlined
	mv inlined "$served/executable"
	build inlined -Douter=other
	install -D inlined "server/wrong/${served#server/}/debuginfo"
	rm inlined

	(cd server && exec python3 "$PROGRAMS/debuginfod_server.py" >/dev/null 2>>../requests 3>&-) &
	export SERVER_PID=$!
	until [ -e server/port ]; do
		kill -0 "$SERVER_PID"
		sleep 0.05
	done
	SERVER=http://127.0.0.1:$(<server/port)
	export SERVER no_proxy=127.0.0.1
}

teardown_file() {
	kill "$SERVER_PID"
}

setup() {
	enter_test_folder
	cp -r "$BATS_FILE_TMPDIR/sonde_data" .
	requests=$BATS_FILE_TMPDIR/requests
	id=$(basename "$BATS_FILE_TMPDIR"/server/buildid/*)
	: >"$requests"
	export DEBUGINFOD_CACHE_PATH=$PWD/cache
}

# A busy machine may be told that a download is under way.
export_from() {
	DEBUGINFOD_URLS=$1 sonde export --format=folded >folded 2>warnings
}

@test "a debug file is downloaded once, and only when a server is named" {
	export_quietly
	assert_no_names
	for _ in 1 2; do
		export_from "$SERVER"
		assert_inline_frames
		drop_chance_warnings
		assert_equal "$(grep -c warning: warnings)" 0
	done
	assert_equal "$(grep -c "GET /buildid/$id/debuginfo" "$requests")" 1
}

@test "a program that is gone is downloaded too" {
	rm -f "sonde_data/images/$id"-*
	export_from "$SERVER"
	assert_inline_frames
	grep "GET /buildid/$id/executable" "$requests"
}

@test "a download of another build is refused" {
	export_from "$SERVER/wrong"
	assert_no_names
	assert_regex "$(<warnings)" "from a different build"
}

@test "a silent server is given up after the time-out, and not asked again" {
	DEBUGINFOD_TIMEOUT=2 export_from "$SERVER/silent"
	assert_no_names
	assert_regex "$(<warnings)" "downloading debug data for .*timed out.*DEBUGINFOD_TIMEOUT"
	drop_chance_warnings
	assert_equal "$(grep -c warning: warnings)" 1
	assert_equal "$(grep -c GET "$requests")" 1
}

@test "recording asks no server" {
	build inlined -s
	DEBUGINFOD_URLS=$SERVER record_inlined
	assert_equal "$(<"$requests")" ""
}
