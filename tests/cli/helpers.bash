# Loaded by every bats file.  SONDE_BUILD names the build under test.
#
# These tests record only processes that they start: a command, -p, a cgroup or --image.
# Whole-machine recordings belong in tests/guest.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

PATH=${SONDE_BUILD:?set it to the folder of a build}/bin:$PATH
export COMPAT=$SONDE_BUILD/libexec/sonde/compat
export PROGRAMS=$BATS_TEST_DIRNAME/../programs
unset DEBUGINFOD_URLS

# Each test starts in an empty folder.  A file with a setup() of its own calls this first.
enter_test_folder() {
	cd "$BATS_TEST_TMPDIR" || return
}

setup() {
	enter_test_folder
}

# build NAME [FLAG]...: compiles tests/programs/NAME.c to ./NAME, without frame pointers.
build() {
	local name=$1
	shift
	"${TEST_CC:-gcc}" -O2 -g -fomit-frame-pointer -pthread -o "$name" "$PROGRAMS/$name.c" "$@"
}

# need COMMAND PACKAGE
need() {
	command -v "$1" >/dev/null || skip "$1 is not installed ($2)"
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

as_nobody() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
}

# enter_nobodys_folder [FILE]...: a new folder with these files and ./bin/sonde, since that user
# may not reach the build.  teardown() calls remove_nobodys_folder.
enter_nobodys_folder() {
	nobodys_folder=$(mktemp -d /tmp/sonde-test.XXXXXX)
	cp -r "$@" "$SONDE_BUILD"/{bin,libexec} "$nobodys_folder"
	chown nobody "$nobodys_folder"
	cd "$nobodys_folder" || return
}

remove_nobodys_folder() {
	[ -z "${nobodys_folder-}" ] || rm -r "$nobodys_folder"
}

# assert_between LOW HIGH VALUE [WHAT]
assert_between() {
	awk -v low="$1" -v high="$2" -v value="$3" \
		'BEGIN { exit !(value ~ /^[-+]?[0-9.]+$/ && value + 0 >= low && value + 0 <= high) }' ||
		fail "${4:-the value} is '$3', not between $1 and $2"
}

# The milliseconds that a hypervisor has taken from this machine's CPUs.
stolen_ms() {
	local ticks
	read -r _ _ _ _ _ _ _ _ ticks _ </proc/stat
	echo $((ticks * 10))
}
stolen_before_test=$(stolen_ms)

# assert_samples LOW HIGH COUNT: for a known CPU time, sampled a thousand times a second.  The
# sampling clock runs on through stolen time, which a program's own CPU clock leaves out.
assert_samples() {
	assert_between "$1" $(($2 + $(stolen_ms) - stolen_before_test)) "$3" "the number of samples"
}

# query SQL [SESSION-DIR]
query() {
	sqlite3 -readonly -cmd '.timeout 10000' "${2:-sonde_data}/current.db" "$1"
}

# folded_share REGEX [FILE]: the percentage of samples whose folded stack matches.
# The stack is matched without its count, and both with and without the frames of an interrupt,
# of which a busy machine has many.  FILE is ./folded by default.
folded_share() {
	PATTERN=$1 LC_ALL=C awk '
		{ count = $NF; total += count; sub(/ [0-9]+$/, "") }
		{ interrupted = $0; sub(/;asm_(sysvec_|common_interrupt).*/, "", interrupted) }
		$0 ~ ENVIRON["PATTERN"] || interrupted ~ ENVIRON["PATTERN"] { matched += count }
		END { if (total) printf "%.2f\n", 100 * matched / total; else print "nothing" }' \
		"${2:-folded}"
}

# assert_share LOW HIGH REGEX [FILE]: that percentage of the samples has a matching stack.
assert_share() {
	assert_between "$1" "$2" "$(folded_share "$3" "${4:-folded}")" "the share of $3" || {
		awk '{ print $NF, $0 }' "${4:-folded}" | sort -rn | head -n 8 | cut -c 1-600 >&2
		return 1
	}
}

# record_folded [RECORD-ARGUMENT]...: records, and leaves the stacks in ./folded.
record_folded() {
	sonde record "$@"
	sonde export --format=folded >folded
}

# wait_until COMMAND...: repeats it until it succeeds, for up to a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@" &>/dev/null; do
		((SECONDS < deadline)) || fail "this never came true: $*" || return
		sleep 0.05
	done
}

# The first four of the CPUs that this process may run on.
usable_cpus() {
	local range
	for range in $(taskset -cp $$ | sed 's/.*: //; s/,/ /g'); do
		seq "${range%-*}" "${range#*-}"
	done | head -n 4
}

# assert_split TOTAL: ./folded is of "split 1000", sampled a thousand times a second.
assert_split() {
	assert_samples 900 1100 "$1"
	assert_share 56 64 '^split;_start;.*;main;work;six(;|$)'
	assert_share 26 34 '^split;_start;.*;main;work;three(;|$)'
	assert_share 7 13 '^split;_start;.*;main;work;one(;|$)'
}

# Takes out of ./warnings what any recording may have by chance: the odd cut, lost or lineless sample.
drop_chance_warnings() {
	sed -i -E -e '/ of stacks .* are under \[cut: | samples lost \(/d' \
		-e '/warning: [01]\.[0-9]+% of the samples cannot be shown/,+1d' warnings
}
