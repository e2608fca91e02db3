# Loaded by the bats files here.  A guest only records, by playing scenarios; the tests then read
# the results on this machine, which is much faster.

load ../cli/helpers

export GUEST=$BATS_TEST_DIRNAME

# prepare_job NAME: makes the folder JOB, with sonde and the test programs for GUEST_ARCH.
prepare_job() {
	local program build=$SONDE_BUILD
	if [ "${GUEST_ARCH-}" = arm64 ]; then
		build=$SONDE_BUILD/guest/build-arm64
		export TEST_CC=$build/cc
	fi
	export JOB=$SONDE_BUILD/guest/${GUEST_ARCH:-host}${GUEST_SERIES:+-$GUEST_SERIES}-$1
	rm -rf "$JOB"
	mkdir -p "$JOB"/tree/{programs,libexec}
	cp -R "$build/bin" "$GUEST/scenarios" "$JOB/tree"
	cp -R "$build/libexec/sonde" "$JOB/tree/libexec"
	cp "$GUEST/play" "$JOB"
	cd "$JOB/tree/programs" || return
	for program in bpf_spin count_down half_kernel leaves split touch_pages; do
		build "$program"
	done
}

# play 'SCENARIO...' [QEMU-OPTION]...
#
# With -icount the guest's clock follows its instructions, so load on this machine does not change
# what is sampled, and arm64's PMU can count them.  An amd64 guest with two CPUs hangs with it.
play() {
	"$GUEST/boot" "$GUEST_ARCH" "$GUEST_SERIES" "$JOB" "bash play $1" "${@:2}" |
		sed 's/^/# /' >&3
	return "${PIPESTATUS[0]}"
}

# results_of SCENARIO: goes to what it left, and fails if it did.
results_of() {
	cd "$JOB/results/$1" || return
	[ "$(<status)" = 0 ] || fail "scenario $1 failed: $(tail -n 8 log)"
}

# fold SESSION-DIR [SPEC]...: leaves its stacks in ./folded.
fold() {
	sonde export --format=folded --session-dir="$1" "${@:2}" >folded
}

folded_total() {
	awk '{ total += $NF } END { print total + 0 }' folded
}

# fold_main SESSION-DIR [SPEC]...: the same, for the whole stacks under main alone.  Starting a
# program is slow under emulation, and would blur its shares.
fold_main() {
	fold "$@"
	# Whether the worker keeps up with an emulated CPU depends on this machine's load.
	sed -i '/;\[cut: shortened under load\];/d' folded
	assert_share 0 3 '\[cut:'
	sed -i '/;_start;.*;main;/!d' folded
}

# assert_six_three_one [POINTS]: ./folded has the program split.  The default tolerance is for a
# guest that misses timer ticks whenever this machine is busy.
assert_six_three_one() {
	local off=${1:-9}
	assert_share $((60 - off)) $((60 + off)) ';_start;.*;main;work;six(;|$)'
	assert_share $((30 - off)) $((30 + off)) ';_start;.*;main;work;three(;|$)'
	assert_share $((10 - off)) $((10 + off)) ';_start;.*;main;work;one(;|$)'
}

# json_count FILE EVENT [FIELD]
json_count() {
	jq --arg event "$2" ".counts[] | select(.event == \$event) | .${3:-count}" "$1"
}
