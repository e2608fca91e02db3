#!/usr/bin/env bats
# The HTML page, in headless Chromium.  viewer_test.py has the checks.

load helpers
load export_sessions

setup_file() {
	make_export_sessions
}

# in_browser CLASS: runs those checks on the pages in this folder.
in_browser() {
	[ -z "${SONDE_SANITIZED-}" ] || skip "the browser runs once, in the plain build"
	need chromedriver chromium-driver
	# Chromium's socket goes in TMPDIR, and its path must be short.
	HOME=$PWD TMPDIR=/tmp PYTHONDONTWRITEBYTECODE=1 "$BATS_TEST_DIRNAME/viewer_test.py" -v "$1"
}

@test "the viewer zooms, searches, inverts, sorts and filters, by mouse and by keyboard" {
	sonde export --session-dir="$SESSIONS/kiln" -o kiln.html
	in_browser Interaction
}

@test "the viewer shows source lines and differences, and names stay text" {
	sonde export --session-dir="$SESSIONS/real" -o real.html
	sonde export --session-dir="$SESSIONS/odd" -o odd.html
	sonde export --session-dir="$SESSIONS/kiln" -o difference.html '{' "archive:$SESSIONS/old" '}' '{' '}'
	in_browser Contents
}

@test "the viewer's work follows the screen, with 100,000 stacks or one that is 20,000 deep" {
	{
		echo event cpu-clock
		seq -f '1 /kiln:f%g' 997
	} | written_session large
	cp -r "$SESSIONS/large" "$SESSIONS/deep"
	# grow SESSION NODES PARENT FIRST-LEAF: node n gets that parent, and leaves a sample each.
	grow() {
		sqlite3 "$SESSIONS/$1/current.db" "
			DELETE FROM counts; DELETE FROM stacks WHERE id > 1;
			INSERT INTO stacks (id, parent, frame) SELECT n, $3, 1 + n % 997
				FROM (SELECT value AS n FROM generate_series(2, $2));
			INSERT INTO counts (slice, event, thread, cpu, stack, count)
				SELECT 1, 1, 1, 0, id, 1 FROM stacks WHERE id >= $4"
		sonde export --session-dir="$SESSIONS/$1" -o "$1.html"
	}
	grow large 199999 'n / 2' 100000
	grow deep 20000 'n - 1' 20000
	in_browser Size
}
