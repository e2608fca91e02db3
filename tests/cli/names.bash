# Shared by the tests of naming, most of which record tests/programs/inlined.c.

# The export has no warning.
export_quietly() {
	sonde export --format=folded "$@" >folded 2>warnings
	drop_chance_warnings
	assert_equal "$(<warnings)" ""
}

# export_with_warning REGEX: it has one warning, which matches.
export_with_warning() {
	sonde export --format=folded >folded 2>warnings
	drop_chance_warnings
	assert_equal "$(grep -c 'warning:' warnings)" 1
	assert_regex "$(<warnings)" "$1"
}

record_inlined() {
	sonde record -- ./inlined
}

assert_inline_frames() {
	assert_share 80 100 ';main;outer;middle;inner$'
}

assert_symbols_only() {
	assert_share 80 100 ';main;outer$'
}

assert_no_names() {
	assert_share 80 100 ';inlined\+0x[0-9a-f]+;inlined\+0x[0-9a-f]+$'
	assert_share 0 0 ';(main|outer)(;|$)'
}

# Moves the symbols and DWARF of ./inlined to FILE.  split_debug FILE [OBJCOPY-FLAG]...
split_debug() {
	mkdir -p "$(dirname "$1")"
	objcopy --only-keep-debug "${@:2}" inlined "$1"
	strip inlined
}

build_id() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}
