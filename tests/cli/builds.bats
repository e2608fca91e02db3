#!/usr/bin/env bats
# Kept builds: stap -m and staprun.  Other kernels and the groups are in tests/guest/builds.bats.
# shellcheck disable=SC2016

load helpers

setup() {
	enter_test_folder
	PATH=$COMPAT:$PATH
}

keep_greeting() {
	stap -p4 -m greet -e 'global n = 1 probe oneshot { println("hello ", n) }' >/dev/null
}

@test "a build runs without its script, its tapsets or debug data" {
	need_root
	build parcels
	mkdir own
	echo 'function twice(n) { return @DOUBLE(n) }' >own/twice.stp
	echo '@define DOUBLE(n) %( (2 * @n) %)' >own/double.stpm
	cat >ship.stp <<-'EOF'
		probe process.function("ship") {
			println(user_string($parcel->label), " ", twice($price), " ", $parcel->fragile, " ",
				$parcel->next->weight, " ", $shipped, " ", @defined($none), " ",
				@cast($parcel, "parcel")->weight, " ", @var("shipped"))
			if ($price == 300) println($parcel->next->weight$, " ", substr($parcel$, 0, 10), " ", substr($$parms, 0, 7))
		}
		probe process.function("ship").return { println($return, " ", @entry($price)) }
	EOF
	stap -I own -c ./parcels -m ship ship.stp >direct
	assert_equal "$(head -n 4 direct)" $'box 200 0 9 40 0 1 40\n101 100\nbox 400 1 9 41 0 2 41\n202 200'
	mkdir -p elsewhere/{bin,libexec/sonde/tapset}
	cp "$SONDE_BUILD/bin/sonde" elsewhere/bin
	strip -o elsewhere/moved parcels
	rm -r own ship.stp parcels
	run -0 elsewhere/bin/sonde trace -c elsewhere/moved ship.sonde
	assert_output "$(<direct)"
}

@test "a build refuses another binary, even for an optional probe" {
	build parcels
	stap -p4 -m ship -e 'probe begin, process("./parcels").function("ship")? { println(1); exit() }'
	build parcels -O0
	run -1 staprun ship
	assert_output --regexp 'the build does not fit .*parcels'
}

@test "a build keeps its arguments, presets and limits, and takes new values" {
	run -0 stap -p4 -m kept -DMAXSTRINGLEN=8 -G a=5 -e 'global a, b = "x"
		probe oneshot { println(a + $1); println(b); println(@2 . @2) }' 10 abcde
	assert_output kept.sonde
	for name in kept kept.ko kept.sonde; do
		run -0 staprun $name
		assert_output $'15\nx\nabcdeab'
	done
	run -0 staprun kept a=1 'b=y z'
	assert_output $'11\ny z\nabcdeab'
	run -2 staprun kept c=1
	assert_output --partial "no global 'c'"
	run -2 staprun kept 7
	assert_output --partial 'takes NAME=VALUE'
	run -2 sonde trace -DMAXACTION=5 kept.sonde
}

@test "a build holds the generated tapsets too" {
	need_root
	stap -p4 -m exits -e 'probe syscall.exit_group { if (pid() == target()) println(name, status, errno_str(2)) }'
	run -0 staprun -c true exits
	assert_output exit_group0ENOENT
}

@test "a script with an error leaves the earlier build" {
	keep_greeting
	run -1 stap -p4 -m greet -e 'probe begin { nothing() }'
	run -2 stap -p4 -m '' -e 'probe oneshot { println(1) }'
	assert_output --partial 'a name for the build'
	run -0 staprun greet
	assert_output 'hello 1'
}

@test "damaged, cut, foreign, newer and missing builds are refused" {
	keep_greeting
	head -c -1 greet.sonde >cut.sonde
	head -c 13 greet.sonde >header.sonde
	cat greet.sonde greet.sonde >longer.sonde
	cp greet.sonde changed.sonde
	printf damage | dd of=changed.sonde bs=1 seek=300 conv=notrunc status=none
	for name in cut header longer changed; do
		run -1 staprun $name
		assert_output --partial 'is damaged or cut short'
	done
	cp /bin/true module.ko
	touch empty.sonde
	for name in module.ko empty; do
		run -1 staprun $name
		assert_output --partial "is not a build of sonde's"
	done
	echo 'sonde build 2 anything' >newer.sonde
	run -1 staprun newer
	assert_output --partial 'made by a newer sonde'
	run -1 staprun missing
	assert_output --partial "there is no build 'missing'"
}

@test "-r refuses what is not a kernel" {
	run -1 stap -r 1.2.3-none -e 'probe begin { exit() }'
	assert_output --partial "no files of the kernel '1.2.3-none'"
	run -1 stap -r /bin/true -e 'probe begin { exit() }'
	assert_output --partial 'is not a kernel'
	run -1 stap -r "$BATS_TEST_FILENAME" -e 'probe begin { exit() }'
	assert_output --partial 'neither a vmlinux nor'
}

@test "the internal names that kept tapsets use are all still there" {
	local script=$BATS_TEST_DIRNAME/builds/internals.stp names
	run -0 stap -p3 "$script"
	names=$(grep -o '"__[a-z_]*"' "$BATS_TEST_DIRNAME/../../trace/tree/builtin.c" | tr -d '"')
	assert_regex "$names" __register
	for name in $names; do
		grep -qF "$name(" "$script" || fail "add $name to $script"
	done
}

# Never make these two files again: they stand for the builds that users have kept.
@test "a build of format 1 still runs" {
	[ "$(uname -m)" = x86_64 ] || skip "the build is for x86-64"
	need_root
	install "$BATS_TEST_DIRNAME/builds/parcels-x86_64" parcels
	run -0 staprun -c ./parcels "$BATS_TEST_DIRNAME/builds/format-1.sonde" word=sent
	assert_output $'sent box 100 9 40\nsent box 200 9 41\nsent box 300 9 42\ntotal 606'
}
