#!/usr/bin/env bats
# The Debian package that tests/package built, in a guest that boots systemd.

load helpers

setup_file() {
	prepare_job systemd
	cp "$SONDE_BUILD/package/sonde.deb" "$JOB/tree"
	cp "$GUEST/systemd_init" "$JOB/init"
	GUEST_TIMEOUT=900 play systemd
}

setup() {
	results_of systemd
}

# value_in STATE NAME
value_in() {
	sed -n "s/^$2=//p" "$1"
}

assert_running() {
	assert_equal "$(value_in "$1" ActiveState)" active
	assert_equal "$(value_in "$1" Daemons)" "$(value_in "$1" MainPID)"
}

assert_not_running() {
	assert_equal "$(value_in "$1" ActiveState) $(value_in "$1" Result)" 'inactive success'
	assert_equal "$(value_in "$1" Daemons)" ''
}

@test "the package profiles nothing until its unit is enabled" {
	assert_not_running installed
	assert_equal "$(value_in installed UnitFileState)" disabled
	assert_running enabled
}

@test "samples of idle CPUs are stored in the end, and those of a program at once" {
	assert_between 19 2000 "$(<idle_samples)"
	assert_between 30 90 "$(<busy_samples)"
	assert_equal "$(<busy_samples)" "$(<all_busy_samples)"
}

@test "a killed daemon is started again" {
	assert_running revived
	assert_not_equal "$(value_in revived MainPID)" "$(value_in enabled MainPID)"
}

@test "an upgrade restarts the unit, with the settings of /etc/default" {
	assert_running upgraded
	assert_not_equal "$(value_in upgraded MainPID)" "$(value_in revived MainPID)"
	assert_equal "$(sqlite3 left/current.db 'SELECT max(frequency) FROM events')" 49
}

@test "stopping the unit or removing the package ends the daemon, and leaves the sessions" {
	assert_not_running stopped
	assert_not_running removed
	fold left comm:split
	assert_share 30 100 ';main;work;six(;|$)'
}
