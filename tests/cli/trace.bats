#!/usr/bin/env bats
# sonde trace: the language, the command line and the session.
# shellcheck disable=SC2016

load helpers

CASES=$BATS_TEST_DIRNAME/scripts

teardown() {
	[ -z "${started-}" ] || kill "${started[@]}" 2>/dev/null || :
}

# repeated COUNT TEXT
repeated() {
	TEXT=$2 awk -v count="$1" 'BEGIN { while (count--) printf "%s", ENVIRON["TEXT"] }'
}

@test "each feature and refusal gives its output when interpreted" {
	"$CASES/run" interpreter "$CASES"/{language,refusals}.cases
}

@test "each feature gives the same output as eBPF" {
	need_root
	build traced
	"$CASES/run" kernel "$CASES/language.cases"
}

@test "a script comes from -e, a file, standard input or #!, and through stap" {
	printf '#!%s\nprobe oneshot { println(@1) }\n' "$COMPAT/stap" >hello.stp
	chmod +x hello.stp
	assert_equal "$(./hello.stp a)$(sonde trace - b <hello.stp)$(sonde trace -e "$(<hello.stp)" -- -c)" ab-c
}

@test "CRLF, CR and a byte-order mark change nothing, and UTF-16 is refused" {
	printf '\xef\xbb\xbf# one\r\nprobe oneshot {\r\n\tprintln("é")\r\n}\r\n' >windows.stp
	run -0 sonde trace windows.stp
	assert_output é
	assert_equal "$(tr -d '\n' <windows.stp | sonde trace -)" é
	iconv -f UTF-8 -t UTF-16 windows.stp >wide.stp
	run -1 sonde trace wide.stp
	assert_output --partial 'save it as UTF-8'
}

@test "deep nesting of every kind is refused" {
	local piece
	for piece in '(' '{' '!' '1+' 'x=' 'if(1)' 'f(' 'p->' '1?1:' '%(1==1%?'; do
		echo "probe begin { $(repeated 20000 "$piece") 1 }" >deep.stp
		run -1 sonde trace deep.stp
		assert_output --partial 'more than 500 deep'
	done
	echo "@define d(x) %( @x @x %) probe begin { $(repeated 40 '@d(') 1 $(repeated 40 ')') }" >wide.stp
	run -1 sonde trace wide.stp
	assert_output --partial 'macros expand to more than'
}

@test "-c sets the target, ends the session and passes on a failure" {
	run -0 sonde trace -c 'sh -c "echo \$\$"' -e 'probe end { println(target()) }'
	assert_equal "${lines[0]}" "${lines[1]}"
	run -1 sonde trace -c 'echo a | tr a b; exit 3' -e 'probe begin, end { println(pp()) }'
	assert_output $'begin\nb\nWARNING: Child process exited with status 3\nend'
	run -127 sonde trace -c ./absent -e 'probe end { exit() }'
}

@test "a script that does not compile starts no command" {
	run -1 sonde trace -c 'touch ran' -e 'probe begin { nothing() }'
	assert [ ! -e ran ]
}

@test "-x follows a process to its end" {
	sleep 600 3>&- &
	started=($!)
	run -0 sonde trace -x $! -e 'probe begin { system(sprint("kill ", target())) } probe end { print(target()) }'
	assert_output $!
	wait $! || :
	run -1 sonde trace -x $! -e 'probe begin { exit() }'
	assert_output "sonde: error: there is no process $!"
}

@test "Ctrl-C, SIGTERM and -T run the end probes" {
	local script='probe begin, end { println(pp()) }' signal
	for signal in INT TERM; do
		sonde trace -o "$signal" -e "$script" 3>&- &
		started=($!)
		wait_until grep -q begin "$signal"
		kill -s "$signal" $!
		wait $!
		assert_equal "$(<"$signal")" $'begin\nend'
	done
	run -0 sonde trace -T 0.01 -e "$script"
	assert_output $'begin\nend'
}

@test "-T, a signal and the command's end interrupt a handler that loops" {
	local limits=(-DMAXACTION=2000000000 -DMAXACTION_INTERRUPTIBLE=2000000000) point signal
	local loop='{ try { while (1) {} } catch { log("caught") } }'
	for point in begin 'timer.ms(1)'; do
		run -0 sonde trace "${limits[@]}" -T 0.1 -e "probe $point $loop probe end { log(\"end\") }"
		assert_output --regexp $'^WARNING: unfinished handler interrupted near [^\n]*\nend$'
	done

	loop='{ warn(pp()); while (1) {} }'
	for signal in INT TERM; do
		sonde trace "${limits[@]}" -e "probe timer.ms(1), end $loop" 2>"$signal" 3>&- &
		started=($!)
		for point in timer end; do
			wait_until grep -q "^WARNING: $point" "$signal"
			kill -s "$signal" $!
		done
		wait $!
		run -0 cat "$signal"
		assert_line --partial 'unfinished handler interrupted'
		refute_line --partial MAXACTION
	done

	# shellcheck disable=SC2094 # the command waits for the handler's warning
	sonde trace "${limits[@]}" -c 'until grep -q timer said; do sleep 0.05; done; exit 3' \
		-e "probe timer.ms(1) $loop" 2>said && fail "the command's status is lost"
	run -0 cat said
	assert_line --partial 'unfinished handler interrupted'
	assert_line 'WARNING: Child process exited with status 3'
}

@test "a reader that leaves ends the session, and a full disk is an error" {
	run -0 bash -o pipefail -c "sonde trace -e 'probe timer.ms(1) { println(1) }' | head -n 1"
	run -1 sonde trace -o /dev/full -e 'probe timer.ms(1) { println(1) }'
	assert_output 'sonde: error: cannot write /dev/full: No space left on device'
}

@test "-S keeps the last files" {
	sonde trace -o out -S 1,2 -e 'global n
		probe timer.ms(1) { for (i = 0; i < 256; i++) printf("%1023d\n", n); if (++n == 13) exit() }'
	assert_equal "$(echo out*)" 'out.2 out.3'
	assert_equal "$(cat out.2 out.3 | uniq | xargs)" '8 9 10 11 12'
}

@test "-v names the passes, -p stops after one, and -p2 shows types" {
	local script='global a function f(s) { return strlen(s) } probe oneshot { a["k"] <<< f("x"); print(@sum(a["k"])) }'
	run -0 --separate-stderr sonde trace -v -e "$script"
	assert_output 1
	# shellcheck disable=SC2154
	assert_regex "$stderr" '^Pass 1: .* ms\..Pass 2: .* 0 tapsets.*Pass 3: .*Pass 4: .*Pass 5: run completed'
	assert_equal "$(sonde trace -p4 -e "$script")" ''
	run -0 sonde trace -p2 -e "$script"
	assert_output $'# globals\na:stats [string]\n# functions\nf:long (s:string)\n# probes\noneshot'
}

@test "-p1 prints the parsed script, and the language's cases run the same from that" {
	run -0 sonde trace -p1 -e '@define two %( 2 %) global a%[3] probe no.such("x")? { if (!$p->m[1]) a[1]++ else print(1 + @two * 3) }'
	assert_output '# parse tree dump
# file <input>
global a%[3]
probe no.such("x")? {
  if (!($p->m[1])) {
    (a[1])++;
  } else {
    print((1) + ((2) * (3)));
  }
}'
	# Those that take no options, and whose output names no place.
	awk -v RS='(^|\n)=== ' 'NR > 1 && !/options: |t\.stp/ {
		sub(/^[^\n]*\n/, ""); sub(/\n---(\n.*|$)/, ""); gsub(/probe test/, "probe oneshot"); print >(NR ".stp") }' \
		"$BATS_TEST_DIRNAME/scripts/language.cases"
	assert [ "$(find . -name '*.stp' | wc -l)" -gt 20 ]
	for script in *.stp; do
		sonde trace -p1 "$script" >again
		assert_equal "$script: $(sonde trace again | od -c)" "$script: $(sonde trace "$script" | od -c)"
	done
}

@test "-I adds tapsets, of which only the used ones count" {
	mkdir mine
	echo 'global calls; private secret = 7
		probe greeting = begin { who = "world"; unused = $none }
		function count() { return ++calls + secret }
		probe end { println("bye") }' >mine/used.stp
	echo '@define twice(x) %( (2 * @x) %)' >mine/macros.stpm
	echo 'function other() { ) }' >mine/broken.stp
	run -0 sonde trace -I mine -e 'global secret = 1
		probe greeting { println(who, @twice(count()), calls, secret); exit() }'
	assert_output $'world1611\nbye'
	run -1 sonde trace -I mine -e 'probe begin { other() }'
	assert_line --index 0 --partial 'skipping a tapset: mine/broken.stp:1:20: expected an expression'
	rm mine/broken.stp
	run -0 sonde trace -I mine -L 'greet*'
	assert_output 'greeting who:string unused:long'
}

@test "procfs probes serve files, which go with the session" {
	run -0 sonde trace --procfs=served -e 'global n, said
		probe procfs("a/status").read { $value = sprintln(++n, " ", said) }
		probe procfs("a/status").write { said .= $value }' \
		-c 'cd $SONDE_PROCFS/a; cat status; printf x >status; printf y >>status; cat status status'
	assert_output $'1 \n2 xy\n3 xy'
	assert [ ! -e served ]
}

@test "a script's globals are hidden from sonde's own tapsets" {
	run -0 sonde trace -e 'global whole, unit = 7
		probe oneshot { whole["a"] = 1; println(bytes_to_string(1536), " ", unit, " ", whole["a"]) }'
	assert_output '1.50K 7 1'
}

@test "maxsize lets a procfs file outgrow a string" {
	run -0 sonde trace --procfs=served -c 'wc -c served/big served/small' -e '
		probe procfs("big").read.maxsize(2001), procfs("small").read {
			for (i = 0; i < 300; i++) $value .= "0123456789"
		}'
	assert_line --regexp '^ *2000 served/big$'
	assert_line --regexp '^ *511 served/small$'
}

@test "a script without kernel probes needs no privilege" {
	need_root
	run -0 setpriv --bounding-set=-all --inh-caps=-all sonde trace -e 'global n
		probe timer.ms(1) { if (++n == 3) exit() } probe end { print(n) }'
	assert_output 3
}
