#!/usr/bin/env bats
# Session files that are damaged, foreign or newer.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build split
	local events=(-e cpu-clock)
	[ "$(id -u)" != 0 ] || events+=(-e 'uprobe:./split:six arg1')
	sonde record --session-dir=whole "${events[@]}" -- ./split 200
}

setup() {
	enter_test_folder
	cp -a "$BATS_FILE_TMPDIR/whole" sonde_data
}

# assert_refused REGEX: readers refuse the session, and it is left as it was.
assert_refused() {
	local reader
	cp sonde_data/current.db before
	for reader in report 'export --format=folded' 'annotate --source' hits 'archive -o archive'; do
		# shellcheck disable=SC2086 # the words are meant
		run -1 sonde $reader
		assert_output --regexp "$1"
	done
	cmp before sonde_data/current.db
}

@test "a newer session is refused with the remedy" {
	sqlite3 sonde_data/current.db 'PRAGMA user_version = 999'
	assert_refused 'has format 999.*the release that recorded it'
}

@test "another program's database is refused" {
	rm sonde_data/current.db*
	sqlite3 sonde_data/current.db 'CREATE TABLE orders (id)'
	assert_refused 'is a database of another program'
}

@test "a truncated session is refused, not reported in part" {
	truncate -s -4096 sonde_data/current.db
	assert_refused 'current.db.*damaged'
}

@test "a FIFO in place of a session is refused at once" {
	local file
	for file in current.db-journal current.db; do
		rm -f "sonde_data/$file"
		mkfifo "sonde_data/$file"
		run -1 timeout 60 sonde report
		assert_output --partial "$file is not a regular file"
	done
}

@test "random damage ends in a result or a refusal, never a crash" {
	need_root
	run -0 "$BATS_TEST_DIRNAME/damage_session.py" "$BATS_FILE_TMPDIR/whole" 1 40
	assert_output --regexp '^[1-9][0-9]+ worked, [1-9][0-9]+ refused, 0 failed$'
}
