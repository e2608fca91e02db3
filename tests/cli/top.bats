#!/usr/bin/env bats
# sonde top, in a tmux server of each test's own, on a process that the test starts.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build callers
}

setup() {
	enter_test_folder
	need tmux tmux
	mkdir scratch
	cp "$BATS_FILE_TMPDIR/callers" .
	./callers 3>&- &
	target=$!
}

teardown() {
	terminal kill-server 2>/dev/null || :
	kill "$target" 2>/dev/null || :
}

terminal() {
	LANG=C.UTF-8 tmux -f /dev/null -S socket "$@" 3>&-
}

# start_top ARGUMENT...: leaves its exit status in ./status.
start_top() {
	terminal new-session -d -x 100 -y 20 -c "$PWD" \
		"TMPDIR='$PWD/scratch' '$SONDE_BUILD/bin/sonde' top $* 2>errors; echo \$? >status"
}

# eventually COMMAND...
eventually() {
	for _ in $(seq 300); do
		! "$@" || return 0
		sleep 0.1
	done
	terminal capture-pane -p
	cat errors
	fail "this never held: $*"
}

# line_matches NUMBER REGEX: the first function is on line 5.
line_matches() {
	terminal capture-pane -p | sed -n "$1p" | grep -qE "$2"
}

assert_ends_cleanly() {
	eventually test -s status
	assert_equal "$(cat status)" 0
	assert_equal "$(ls -A scratch)" ""
}

@test "top lists hot functions, sorts them, and drills into callers" {
	start_top -p "$target"
	eventually line_matches 5 '^ *(9[0-9]|100)\.[0-9]+% +[0-9.]+% +burn +callers$'

	terminal send-keys Enter
	eventually line_matches 3 '^Callers of burn$'
	eventually line_matches 5 '^ *(6[5-9]|7[0-9]|8[0-5])\.[0-9]+% .* often '
	eventually line_matches 6 ' seldom '
	terminal send-keys Down Enter
	eventually line_matches 3 '^Callers of seldom -> burn$'
	eventually line_matches 5 ' main '

	terminal send-keys Left Left t
	eventually line_matches 4 'Self +Total v'
	eventually line_matches 5 '^ *[0-9.]+% +(99\.[0-9]+|100\.00)% '
	terminal send-keys n p
	eventually line_matches 1 '^PAUSED'
	terminal capture-pane -p | awk '/^ *[0-9.]+%/ { print $3 }' >names
	LC_ALL=C sort -c names
	assert [ "$(wc -l <names)" -ge 4 ]

	terminal send-keys q
	assert_ends_cleanly
	kill -0 "$target"
}

@test "top follows a change, and survives resizes" {
	need_root
	start_top --image="$PWD/callers" --window=1s
	eventually line_matches 5 ' burn '
	for size in 1x1 10x3 200x50 30x8; do
		terminal resize-window -x "${size%x*}" -y "${size#*x}"
		terminal send-keys End Home
	done
	eventually line_matches 8 '^q quit'
	terminal resize-window -x 120 -y 30
	eventually line_matches 30 '^q quit'

	kill -USR1 "$target"
	eventually line_matches 5 '^ *(9[0-9]|100)\.[0-9]+% .* \\x1b\[2Jlater +callers$'
	terminal send-keys a
	eventually line_matches 1 'samples in all'
	eventually line_matches '5,6' ' burn '

	terminal send-keys C-c
	assert_ends_cleanly
}

@test "top ends with its process" {
	start_top -p "$target"
	eventually line_matches 5 ' burn '
	kill "$target"
	assert_ends_cleanly
}

@test "top leaves nothing behind when its terminal goes" {
	start_top -p "$target"
	eventually line_matches 5 ' burn '
	terminal kill-server
	eventually rmdir scratch
}

@test "top says what it needs" {
	run -1 sonde top -p "$target"
	assert_output --partial "top needs a terminal"
	run -2 sonde top -p "$target" --window=0
	assert_output --partial "--window"
}
