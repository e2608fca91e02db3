#!/usr/bin/env bats
# Names, inline frames and lines from each form of debug data.

load helpers
load names

# The hottest line is the one in inner() that spins.
assert_lines() {
	local line
	line=$(grep -n 'SPIN_MS' "$PROGRAMS/inlined.c" | cut -d: -f1)
	run -0 sonde report --details --debug-info ./inlined
	assert_output --partial "inlined.c:$line"
}

assert_full_names() {
	record_inlined
	export_quietly
	assert_inline_frames
	assert_lines
}

path_by_build_id() {
	local id
	id=$(build_id "$1")
	echo "debug/.build-id/${id:0:2}/${id:2}.debug"
}

@test "gcc's DWARF 4 and 5 give inline frames and lines" {
	for version in 4 5; do
		build inlined -gdwarf-$version
		assert_full_names
	done
}

@test "clang's DWARF 4 and 5, which have no address index, do too" {
	need clang clang
	for version in 4 5; do
		TEST_CC=clang build inlined -gdwarf-$version
		assert_full_names
	done
}

@test "a program with units from gcc and from clang has frames in both" {
	need clang clang
	echo 'int listed(int x) { return x + 1; }' | gcc -g -c -x c - -o listed.o
	TEST_CC=clang build inlined listed.o
	assert_full_names
}

@test "link-time optimization keeps inline frames" {
	build inlined -flto
	assert_full_names
}

@test "split DWARF is read from its .dwo file" {
	need clang clang
	for compiler in gcc clang; do
		for version in 4 5; do
			"$compiler" -O2 -gdwarf-$version -gsplit-dwarf -c "$PROGRAMS/inlined.c"
			"$compiler" inlined.o -o inlined
			assert_full_names
		done
	done
}

@test "a .dwo file with an absolute name is found in an archive" {
	need clang clang
	for compiler in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'clang -gdwarf-5'; do
		mkdir objects
		$compiler -O2 -gsplit-dwarf -c "$PROGRAMS/inlined.c" -o "$PWD/objects/inlined.o"
		gcc objects/inlined.o -o inlined
		record_inlined
		sonde archive -o first
		rm -r objects
		sonde archive -o second archive:first
		rm -r first
		export_quietly archive:second
		assert_inline_frames
		sonde annotate --source archive:second inlined | grep -q 'inlined\.c"'
		rm -r second
	done
}

@test "a .dwo file that is gone, a FIFO or of another build costs the inline frames only" {
	gcc -O2 -g -gsplit-dwarf -c "$PROGRAMS/inlined.c"
	gcc inlined.o -o inlined
	record_inlined
	for change in "gcc -O1 -g -gsplit-dwarf -Dinner=other -c $PROGRAMS/inlined.c" \
		"rm inlined.dwo" "mkfifo inlined.dwo"; do
		$change
		export_with_warning 'inlined\.dwo, which is gone'
		assert_symbols_only
		assert_lines
	done
}

@test "dwz's shared file is followed, and checked" {
	need dwz dwz
	build inlined
	cp inlined twin
	dwz -m shared.debug -M "$PWD/shared.debug" inlined twin
	assert_full_names

	mv shared.debug away
	cp twin shared.debug
	export_with_warning 'shared\.debug, which is gone'
	assert_symbols_only

	install -D away "$(path_by_build_id away)"
	SONDE_DEBUG_DIRS=debug export_quietly
	assert_inline_frames
}

@test "a debug file that turns up later is found by build ID, however it is compressed" {
	build inlined
	split_debug whole
	record_inlined
	export_quietly
	assert_no_names

	file=$(path_by_build_id inlined)
	mkdir -p "$(dirname "$file")"
	for method in none zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method whole "$file"
		SONDE_DEBUG_DIRS=/nowhere:$PWD/debug export_quietly
		assert_inline_frames
	done
}

@test "a debug link is followed to each usual place, with or without a build ID" {
	for id in sha1 none; do
		build inlined -Wl,--build-id=$id
		split_debug linked --compress-debug-sections
		objcopy --add-gnu-debuglink=linked inlined
		record_inlined
		mkdir -p .debug "debug$(pwd -P)"
		for folder in .debug "debug$(pwd -P)"; do
			mv linked "$folder"
			SONDE_DEBUG_DIRS=debug export_quietly
			assert_inline_frames
			mv "$folder/linked" .
		done
		export_quietly
		assert_inline_frames

		build inlined -Wl,--build-id=$id -Douter=other -O1
		split_debug linked
		export_with_warning 'linked is from a different build'
		assert_no_names
	done
}

@test "an unstripped copy that turns up later names a stripped program" {
	build inlined
	mkdir full
	cp inlined full
	strip inlined
	record_inlined
	export_quietly --image-path=full
	assert_inline_frames

	cp full/inlined inlined
	export_quietly
	assert_inline_frames
}

@test "MiniDebugInfo names a stripped program" {
	build inlined
	split_debug mini
	strip --strip-debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz inlined
	record_inlined
	export_quietly
	assert_symbols_only
}

@test "the quality report says that a program is stripped, where it looked and what to do" {
	build inlined -s
	record_inlined
	run -0 sonde report --quality
	assert_output --partial "it is stripped"
	assert_output --partial "/usr/lib/debug/.build-id/"
	assert_output --partial "SONDE_DEBUG_DIRS"
}

@test "the quality report names the package with a program's symbols" {
	dpkg-query -S /usr/bin/sqlite3 || skip "sqlite3 is not from a Debian package"
	sonde record -- /usr/bin/sqlite3 :memory: 'SELECT count(*) FROM generate_series(1, 5000000)'
	run -0 sonde report --quality
	[[ $output == *stripped* ]] || skip "sqlite3's symbols are installed"
	assert_output --partial "apt-get install libsqlite3-0-dbgsym"
}

# overwrite FILE SECTION: fills the section with 0xff.
overwrite() {
	local offset size
	read -r offset size < <(objdump -h "$1" | awk -v name="$2" '$2 == name { print $6, $3 }')
	head -c $((16#$size)) /dev/zero | tr '\0' '\377' |
		dd of="$1" seek=$((16#$offset)) oflag=seek_bytes conv=notrunc status=none
}

@test "damaged DWARF costs its inline frames, with one warning" {
	for section in .debug_info .debug_abbrev .debug_str; do
		build inlined
		overwrite inlined $section
		record_inlined
		export_with_warning 'damaged DWARF'
		assert_symbols_only
	done
}

@test "a debug file that is cut short costs its names, and no other file's" {
	build inlined
	split_debug inlined.debug
	truncate -s 1000 inlined.debug
	record_inlined
	export_with_warning 'inlined\.debug'
	assert_no_names
	assert_share 80 100 ';__libc_start_main;'
}

@test "a damaged kept copy gives way to the file, and without that to offsets" {
	build inlined
	record_inlined
	truncate -s 1000 "sonde_data/images/$(build_id inlined)"-*
	export_quietly
	assert_inline_frames

	rm inlined
	export_with_warning 'inlined may lack names'
	assert_no_names
}
