# For the bats files that run SystemTap's examples.

# prepare_examples NAME
prepare_examples() {
	[ -d /usr/share/systemtap/examples ] || skip "SystemTap's examples are not installed (systemtap-doc)"
	prepare_job "$1"
	build known_load
	cp -R "$GUEST/examples" "$JOB/tree"
}
