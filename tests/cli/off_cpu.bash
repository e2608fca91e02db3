# For tests of off-cpu.  ./measured is what "waiter known" printed.

# waited REGEX: the sum of the stacks in ./folded that match.
waited() {
	PATTERN=$1 awk '{ value = $NF; sub(/ [0-9]+$/, "") } $0 ~ ENVIRON["PATTERN"] { sum += value }
		END { printf "%.0f\n", sum }' folded
}

measured() {
	awk -v name="$1" '$1 == name { print $2 }' measured
}

# A wait is no longer than the call around it.  It is shorter by the time to get to sleep.
assert_known_waits() {
	local main='^waiter;_start;.*;main;measure' mutex
	assert_between 500000 $(($(measured long_sleep) + 10)) \
		"$(waited "$main;long_sleep;usleep;.*nanosleep\$")"
	assert_between 150000 "$(measured short_naps)" "$(waited "$main;short_naps;usleep;")"
	mutex=$(measured take_mutex)
	assert_between $((mutex / 2)) $((mutex + 10)) \
		"$(waited '^waiter;.*;contend;measure;take_mutex;.*mutex_lock;.*futex')"
}

# assert_known_total FILE: of stat's JSON.  Two threads cannot wait for longer than they last.
assert_known_total() {
	assert_between $((650000 + $(measured take_mutex) / 2)) \
		"$(jq '.seconds * 1e6 + 1e4 + '"$(measured take_mutex)"' * 1.5 | floor' "$1")" \
		"$(jq '.counts[0].count' "$1")"
}
