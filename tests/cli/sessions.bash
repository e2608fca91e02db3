# Sessions with invented samples, for tests of exact layouts.  Load it after helpers.

# For setup_file: records the session whose tables the others borrow.
make_template() {
	sonde record --session-dir="$BATS_FILE_TMPDIR/template" -- true 2>/dev/null
}

# session [NAME] [FOLDER]: writes the samples on standard input; see make_session.py.
session() {
	local folder=${2:-sonde_data}
	mkdir -p "$folder"
	rm -f "$folder/${1:-current}.db"
	/usr/bin/python3 "$PROGRAMS/make_session.py" "$BATS_FILE_TMPDIR/template/current.db" \
		"$folder/${1:-current}.db"
}

# prints COMMAND...: it succeeds, and its standard output is exactly the standard input.
prints() {
	"$@" >printed </dev/null
	diff -u - printed
}

# rows ARGUMENT...: a report without its header, on one line, with single blanks.
rows() {
	sonde report --no-header "$@" 2>/dev/null | awk '{ $1 = $1 } NR > 1 { printf "; " } { printf "%s", $0 }'
}

# refuses STATUS WORDS COMMAND...: it exits so, with those words on standard error and no result.
refuses() {
	local expected=$1 words=$2
	shift 2
	run --separate-stderr "$@"
	assert_failure "$expected"
	assert_output ''
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr == *"$words"* ]] || fail "'$words' is not in: $stderr"
}
