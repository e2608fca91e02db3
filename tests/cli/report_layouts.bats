#!/usr/bin/env bats
# OProfile's layouts, flags and profile specs, on invented samples.

load helpers
load sessions

setup_file() {
	make_template
	cd "$BATS_FILE_TMPDIR" || return
	session <<-'EOF'
		event CPU_CLK_UNHALTED description='Clock cycles when not halted' unit_mask_description='Unhalted core cycles'
		450 cgroup=/shop/a /opt/kiln:main+4 /opt/kiln:fire+8
		150 cgroup=/shop/b cpu=1 second=1 /opt/kiln:main+4 /opt/kiln:fire+12
		150 cgroup=/shopping second=2 /opt/kiln:main+20
		50 tid=11 comm=helper second=2 /opt/kiln:main+8 /lib/libc.so.6:?
		200 pid=2 no-vmlinux:?
	EOF
}

setup() {
	enter_test_folder
	cp -r "$BATS_FILE_TMPDIR/sonde_data" .
}

@test "the summary nests an application's libraries under it" {
	prints sonde report <<'EOF'
CPU: Core 2, speed 2400 MHz (estimated)
Counted CPU_CLK_UNHALTED events (Clock cycles when not halted) with a unit mask of 0x00 (Unhalted core cycles) count 100000
CPU_CLK_UNHALT...|
  samples|      %|
------------------
      800 80.0000 kiln
	CPU_CLK_UNHALT...|
	  samples|      %|
	------------------
	      750 93.7500 kiln
	       50  6.2500 libc.so.6
      200 20.0000 no-vmlinux
EOF
	assert_equal "$(rows -% -f /opt/kiln)" \
		'800 100.000 /opt/kiln; 750 93.7500 /opt/kiln; 50 6.2500 /lib/libc.so.6'
	assert_equal "$(rows -% -t 5)" '800 80.0000 kiln; 750 75.0000 kiln; 50 5.0000 libc.so.6; 200 20.0000 no-vmlinux'
	assert_equal "$(rows -r -t 10)" '200 20.0000 no-vmlinux; 800 80.0000 kiln; 750 93.7500 kiln'
	assert_equal "$(rows --merge=lib)" '750 75.0000 kiln; 200 20.0000 no-vmlinux; 50 5.0000 libc.so.6'
}

@test "a recording that was not separated is flat until --separate asks" {
	session <<-'EOF'
		run separate=0
		event cycles
		6 /opt/kiln:main
		3 /opt/kiln:main /lib/libc.so.6:free
		1 /opt/kiln:main vmlinux:sys_read
	EOF
	assert_equal "$(rows)" '6 60.0000 kiln; 3 30.0000 libc.so.6; 1 10.0000 vmlinux'
	assert_equal "$(rows -l /opt/kiln)" '6 100.000 main'
	sonde report -l /opt/kiln 2>&1 | grep -F '4 more samples of that program fell in libraries'
	assert_equal "$(rows -x)" '6 100.000 kiln'
	assert_equal "$(rows image:kiln lib-image:vmlinux)" '1 100.000 kiln; 1 100.000 vmlinux'
	assert_equal "$(rows --separate=lib)" '9 90.0000 kiln; 6 66.6667 kiln; 3 33.3333 libc.so.6; 1 10.0000 vmlinux'
	assert_equal "$(rows --separate=kernel -t 50)" '10 100.000 kiln; 6 60.0000 kiln'
	assert_equal "$(rows --inclusive -t 50 /opt/kiln)" '6 60.0000 10 100.000 main'
}

@test "the symbol table has image and application columns only where they differ" {
	sonde report -l kiln | tail -n +3 >table
	diff -u - table <<'EOF'
samples  %        image name               symbol name
600      75.0000  kiln                     fire
150      18.7500  kiln                     main
50        6.2500  libc.so.6                (no symbols)
EOF
	sonde report -lxaw kiln | tail -n +3 >table
	diff -u - table <<'EOF'
vma      samples  cum. samples  %        cum. %     symbol name
00401100 600      600           80.0000  80.0000    fire
00401000 150      750           20.0000  100.000    main
EOF
	run --separate-stderr sonde report -l
	assert_line --index 2 'samples  %        image name               app name                 symbol name'
}

@test "details give each address its share of the symbol, or of all" {
	prints sonde report -ndx kiln <<'EOF'
00401100 600      80.0000  fire
  00401108 450      75.0000
  0040110c 150      25.0000
00401000 150      20.0000  main
  00401014 150      100.000
EOF
	assert_equal "$(rows -dx% -t 50 kiln)" '00401100 600 80.0000 fire; 00401108 450 60.0000; 0040110c 150 20.0000'
}

@test "the call graph has a block for each function" {
	prints sonde report -ncx kiln <<'EOF'
-------------------------------------------------------------------------------
  600      100.000  main
600      80.0000  fire
  600      100.000  fire [self]
-------------------------------------------------------------------------------
150      20.0000  main
  600      80.0000  fire
  150      20.0000  main [self]
-------------------------------------------------------------------------------
EOF
}

@test "recursion counts a sample once, in arcs and in inclusive totals" {
	session <<-'EOF'
		event cycles
		3 /a:main /a:walk+1 /a:walk+1 /a:walk+1 /a:leaf
		1 /a:main /a:walk+2
	EOF
	assert_equal "$(rows --inclusive)" '1 25.0000 4 100.000 walk; 0 0 4 100.000 main; 3 75.0000 3 75.0000 leaf'
	assert_equal "$(rows -c -i walk | tr -d -)" \
		'; 3 42.8571 walk; 4 57.1429 main; 1 25.0000 walk; 3 42.8571 leaf; 3 42.8571 walk; 1 14.2857 walk [self]; '
}

@test "events stand side by side, and tiny shares have an exponent" {
	session <<-'EOF'
		event cycles
		event L2_RQSTS period=500 unit_mask=64
		event L2_RQSTS period=500 unit_mask=128
		999999 /a:fire
		1 /a:main
		40 event=2 /a:fire
		10 event=3 /a:main
	EOF
	prints sonde report -ln unit-mask:0,0x40 <<'EOF'
999999   99.9999  40       100.000  fire
1        1.0e-04  0              0  main
EOF
	assert_equal "$(rows -l event:l2_rqsts --merge=unitmask)" '40 80.0000 fire; 10 20.0000 main'
	assert_equal "$(rows -l count:500 -t 100)" '40 100.000 0 0 fire; 0 0 10 100.000 main'
	run --separate-stderr sonde report --merge=unitmask
	assert_line --index 2 --partial 'with multiple unit masks count 500'
	assert_line --index 3 '    cycles:100000|     L2_RQSTS:500|'
}

@test "threads, processes and CPUs can be split after the fact, on one axis" {
	run --separate-stderr sonde report -l --separate=cpu kiln
	assert_line --index 2 'Samples on CPU 0'
	assert_line --index 5 '450      69.2308  150      100.000  kiln                     fire'
	run --separate-stderr sonde report --separate=thread kiln
	assert_line --index 3 'Processes with a thread ID of 11'
	assert_line --index 4 '           tid:10|           tid:11|'
	run --separate-stderr sonde report --separate=thread --merge=tid
	assert_line --index 2 'Processes with a thread group ID of 2'
	assert_equal "$(rows --separate=process -x)" '0 0 750 100.000 kiln; 200 100.000 0 0 no-vmlinux'
	refuses 1 --merge=cpu sonde report --separate=all
	assert_equal "$(rows --separate=all --merge=all -t 50)" '750 75.0000 kiln'
}

@test "each tag of a profile spec selects its samples" {
	total() { sonde report -nl "$@" | awk '{ sum += $1 } END { print sum }'; }
	while read -r expected spec; do
		read -ra words <<<"$spec"
		assert_equal "$spec: $(total "${words[@]}")" "$spec: $expected"
	done <<-'EOF'
		800 /opt/kiln
		50 libc.so.6
		800 image:*/ki?n
		200 image-exclude:/opt/*
		50 image:/opt/kiln lib-image:*libc*
		750 kiln lib-image-exclude:libc*
		150 cpu:1
		1000 cpu:all
		1000 cpu:0-1
		200 tgid:2
		250 tid:2,11
		50 comm:help*
		600 cgroup:/shop
		150 cgroup:/sys/fs/cgroup/shop/b/
		150 time:1-2
		350 time:1-
		650 time:-1000ms
		450 tgid:10 time:0-1 event:CPU_CLK_UNHALTED
	EOF
}

@test "sorting and symbol lists" {
	session <<-'EOF'
		event cycles
		1 /b:_Z4bakeii
		5 /b:cool
		3 /a:cool
		2 /a:cool#2
	EOF
	order() { sonde report -nl "$@" | awk '{ printf "%s", $1 }'; }
	assert_equal "$(order)" 5321
	assert_equal "$(order -r)" 1235
	assert_equal "$(order -s symbol)" 1532
	assert_equal "$(order -s app-name,vma)" 3215
	assert_equal "$(order -e 'c*')" 1
	assert_equal "$(rows -l -i bake)" '1 100.000 bake(int, int)'
	assert_equal "$(rows -l -i 'bake(int\, int)')" '1 100.000 bake(int, int)'
	assert_equal "$(rows -l -D none -i _Z4bakeii)" '1 100.000 _Z4bakeii'
	refuses 1 "did you mean 'cool'" sonde report -l -i coal
}

@test "a difference pairs functions by name, across addresses, folders and clones" {
	session previous <<-'EOF'
		event cycles
		90 /old/kiln:soak
		150 /old/kiln:fire.isra.0
		60 /old/kiln:main
	EOF
	session <<-'EOF'
		event cycles period=5000
		600 /new/kiln:fire
		150 /new/kiln:glaze
		250 /new/kiln:main
	EOF
	sonde report -l '{' session:previous '}' '{' '}' | tail -n +3 >table
	diff -u - table <<'EOF'
samples  %        diff %    symbol name
600      60.0000  +20.0000  fire
250      25.0000  +25.0000  main
150      15.0000  +++       glaze
90       ---      ---       soak
EOF
	assert_equal "$(rows -t 55 kiln '{' '}' '{' session:previous '}')" '150 50.0000 -16.6667 fire.isra.0'
	assert_equal "$(rows session:previous,current -i main -f)" \
		'250 100.000 0 0 /new/kiln main; 0 0 60 100.000 /old/kiln main'
	assert_equal "$(rows 'session:*' session-exclude:current)" '300 100.000 kiln'
}

@test "XML has the same counts as the tables" {
	need xmllint libxml2-utils
	value() { xmllint --xpath "string($1)" report.xml; }
	fire='symbol[@idref = //symboldata[@name = "fire"]/@id]'

	sonde report -Xd -o report.xml
	assert_equal "$(value 'sum(/profile/binary/count)')" 1000
	assert_equal "$(value "//binary[@name = '/opt/kiln']/$fire/count")" 600
	assert_equal "$(value '//module[@name = "/lib/libc.so.6"]/count')" 50
	assert_equal "$(value 'sum(//detaildata/count)')" 1000
	sonde report -Xc -o report.xml
	assert_equal "$(value "//binary/$fire/callers//symbol/count")" 600
	sonde report -Xd --separate=all -o report.xml
	assert_equal "$(value "//process[@pid = 10]/thread[@tid = 10]//$fire/count[@class = //class[@cpu = 1]/@name]")" 150
	assert_equal "$(value 'sum(//process/count)')" 1000
	assert_equal "$(value 'sum(//detaildata/count)')" 1000
}

@test "losses, cut stacks, shared counters and an event that never ran are told" {
	session <<-'EOF'
		event cycles enabled=1000 running=250
		event misses enabled=1000 running=0
		event faults enabled=1000 running=1000
		loss ring-full 12
		75 /a:main /a:fire
		25 program=/a ending=copy-exhausted /lib/libz.so:? /a:fire
	EOF
	sonde report -l >table 2>warnings
	grep -F "12 samples lost (the kernel's ring was full)" warnings
	grep -F 'its 100 samples scale to an estimated 400' warnings
	grep -F 'misses was never counted' warnings
	grep '25.00% of stacks .*--stack-size' warnings
	run cat table
	assert_line --index 1 --partial 'estimated total 400'
	assert_line --index 2 --partial '(never counted)'
	assert_line '100      100.000  0              -  0              0  fire'

	run --separate-stderr sonde report --quality
	assert_line --index 1 '      100  100.00   75.00  a'
	assert_line --index 2 '        0    0.00       -  libz.so'
	assert_line --regexp 'stacks that end here: 25 \[cut: stack larger'
	assert_line --regexp 'fix: raise --stack-size'
	assert_line '      100   87.50   75.00  (all)'
	assert_line --partial '12 samples lost'
}

@test "names stay text" {
	need xmllint libxml2-utils
	session <<-'EOF'
		run cpu_name='\x1b[2J' separate=7
		event '<e>\x0a' description='\x1b]0;x\x07'
		1 comm='\x1b[31m' '/x/\x1b[1m<b>&\xff:f\x0a"</symbol>\x9b'
		1 ending=no-rule '/y/a b:?'
	EOF
	for flags in -f -l -c -dgf --quality -X -Xc nothing comm:x; do
		sonde report "$flags" >>everything 2>&1 || [[ $flags != -* ]]
	done
	run -1 env LC_ALL=C grep -P '[^\t -~]' everything
	grep -F 'f\x0a"</symbol>\x9b' everything
	sonde report -Xc | xmllint --noout -
	sonde report -dgf | grep -F ' /y/a\x20b '
}

@test "a missing, empty or damaged session names itself and the remedy" {
	refuses 1 "no session 'current' in nowhere" sonde report --session-dir=nowhere
	refuses 1 "is not a folder" sonde report --session-dir=sonde_data/current.db
	refuses 1 'sonde record' sonde report --session-dir=nowhere
	refuses 1 "did you mean 'current'" sonde report session:curent
	refuses 1 "no session '../sonde_data/current'" sonde report session:../sonde_data/current
	refuses 1 'error: no sample files found: profile specification too strict ?' sonde report cpu:7
	refuses 1 'its images are: /opt/kiln' sonde report /bin/oven
	refuses 1 "did you mean 'tgid:'" sonde report pid:10
	session <<<'event cycles'
	refuses 1 './sonde_data/current.db has no samples' sonde report
	echo 'not a database, though long enough to be one' >sonde_data/current.db
	refuses 1 sonde_data/current.db sonde report
}

@test "wrong usage exits 2, and 1 under the old name where OProfile does" {
	for line in -cd -Xa -l% '-c { } { }' '--quality -l'; do
		read -ra words <<<"$line"
		refuses 2 --help sonde report "${words[@]}"
		refuses 1 --help "$COMPAT/opreport" "${words[@]}"
	done
	refuses 1 'need --symbols' "$COMPAT/opreport" -g
	refuses 2 'such as 0,2-5' sonde report cpu:one
	refuses 2 FROM-TO sonde report time:3-1
	refuses 2 'blanks around each brace' sonde report -l '{session:a}' '{' '}'
	refuses 2 braces sonde report -l '{' '}'
	refuses 2 percentage sonde report -t 101
	refuses 2 "did you mean 'sample'" sonde report -l -s samples
	refuses 1 'cannot write /dev/full' sonde report -o /dev/full
}

@test "opreport reads OProfile's folder" {
	mv sonde_data oprofile_data
	run --separate-stderr "$COMPAT/opreport" -ln -V all --demangle=smart no-vmlinux
	assert_output '200      100.000  (no symbols)'
}

@test "a closed pipe ends a report quietly" {
	{
		echo 'event cycles'
		seq -f '1 vmlinux:function_with_a_long_name_%g' 3000
	} | session
	for handling in --default-signal=PIPE --ignore-signal=PIPE; do
		env "$handling" sonde report -l 2>errors | head -n 1
		assert_equal "$(cat errors)" ''
	done
}
