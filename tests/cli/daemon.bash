# For the tests of the daemon.  --image narrows each daemon to the test's own copies of programs.

# build_for_daemon: for setup_file().
build_for_daemon() {
	cd "$BATS_FILE_TMPDIR" || return
	build swarm -DPLUGIN -shared -fPIC -Wl,--build-id=none
	mv swarm plugin.so
	build swarm
	build split
}

# set_up_daemon [SETTING]...: for setup(), in the folder that is to hold ./sonde_data.
set_up_daemon() {
	cp "$BATS_FILE_TMPDIR"/{split,swarm,plugin.so} .
	folder=sonde_data
	ctl --setup --no-vmlinux --event=cpu-clock:1000000 --image=./split,./swarm "$@"
}

# end_daemon: for teardown().  It also ends the processes in $started.
end_daemon() {
	[ -z "${started-}" ] || kill -KILL "${started[@]}" 2>/dev/null || :
	holder=
	[ -z "${folder-}" ] || ctl --shutdown
	! grep -sE 'Sanitizer|runtime error' "${folder-}/sonded.log"
}

ctl() {
	inside sonde ctl --session-dir="$folder" "$@" 3>&-
}

# undisturbed COMMAND...: for a program whose samples are counted.  The daemon samples whatever a
# CPU runs at that instant, so a neighbour that wakes in step with it would add to them.
undisturbed() {
	nice -n -20 "$@"
}

daemon_pid() {
	ctl --status | sed -n 's/^Daemon .*: pid //p'
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1"/task/*/status
}

# samples_in FILE...: their sum.
samples_in() {
	local file sum=0
	for file; do
		sum=$((sum + $(inside sqlite3 -readonly -cmd '.timeout 10000' "$file" \
			'SELECT coalesce(sum(count), 0) FROM counts')))
	done
	echo $sum
}

total() {
	samples_in "$folder/current.db"
}

# make_namespace: from here on, ctl and inside run their commands in a private mount namespace.
make_namespace() {
	unshare --mount true || skip "no mount namespace can be made here"
	unshare --mount sleep 600 3>&- &
	holder=$!
	started+=("$holder")
	wait_until grep -qx sleep "/proc/$holder/comm"
}

inside() {
	if [ -n "${holder-}" ]; then nsenter -t "$holder" -m env -C "$PWD" "$@"; else "$@"; fi
}

# hold_open FILE: a reader that stays in the middle of a query, until the test ends.
hold_open() {
	rm -f holding
	/usr/bin/python3 -c '
import sqlite3, sys, time
rows = sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True).execute("SELECT * FROM counts, sqlite_schema")
open("holding", "w").close()
time.sleep(600)' "$1" 3>&- &
	started+=($!)
	wait_until test -e holding
}
