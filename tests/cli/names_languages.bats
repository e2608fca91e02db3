#!/usr/bin/env bats
# The names of C++, Rust and Go functions.

load helpers
load names

setup() {
	enter_test_folder
	# Go rebuilds its library for position-independent code: once is enough for both builds.
	export GOCACHE=${SONDE_BUILD%/sanitize}/go-cache GOPATH=$BATS_FILE_TMPDIR/go
}

@test "C++ is demangled, and what has no mangled name is qualified" {
	need clang++ clang
	wheel='mill::Wheel<std::[^;]*string[^;]*>'
	for compiler in g++ clang++; do
		"$compiler" -O2 -g -w -o inlined "$PROGRAMS/inlined.cc"
		record_inlined
		export_quietly
		assert_share 80 100 ";main;$wheel::grind\\([^;]*const&\\);$wheel::push\\(int\\);\
\\(anonymous namespace\\)::Stone::turn(\\(\\))?\$"
	done

	export_quietly --demangle=smart
	assert_share 80 100 ';mill::Wheel<std::string>::grind\(std::string const&\);'
	export_quietly --demangle=none
	assert_share 80 100 ';_ZN4mill5WheelI'
}

# A rustup in the user's home would need the network.
rust() {
	[ -x /usr/bin/rustc ] || skip "rustc is not installed (rustc)"
	/usr/bin/rustc -O -g -o inlined "$@" "$PROGRAMS/inlined.rs"
}

@test "Rust's legacy names are demangled, without hashes" {
	rust
	record_inlined
	export_quietly
	assert_share 60 100 ';inlined::main;inlined::mill::Stone<T>::grind;inlined::mill::mix$'
	assert_share 0 0 '_ZN|::h[0-9a-f][0-9a-f][0-9a-f][0-9a-f]'
}

@test "Rust's v0 names are demangled, with their types" {
	rust -C symbol-mangling-version=v0
	record_inlined
	export_quietly
	assert_share 60 100 ';inlined::main;<inlined::mill::Stone<u32>>::grind;inlined::mill::mix$'
	assert_share 0 0 ';_R'
}

# assert_go_names [GO-BUILD-FLAG]...
assert_go_names() {
	need go golang-go
	go build -o inlined "$@" "$PROGRAMS/inlined.go"
	record_inlined
	export_quietly
	assert_share 50 100 ';runtime\.main;main\.main;main\.\(\*mill\)\.grind;main\.step;main\.mix$'
	run -0 sonde report --details --debug-info ./inlined
	assert_output --partial "inlined.go:$(grep -n 6364136223846793005 "$PROGRAMS/inlined.go" | cut -d: -f1)"
}

@test "Go has names, inline frames and lines" {
	assert_go_names
}

@test "stripped Go has the same" {
	assert_go_names -ldflags='-s -w'
}

@test "so has stripped, position-independent Go from the system's linker" {
	need ld.lld lld
	assert_go_names -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld'
}
