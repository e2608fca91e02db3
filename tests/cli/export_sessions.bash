# The sessions that the tests of exports and of the viewer read.  Each is a folder in $SESSIONS.

# written_session NAME: a session with the samples on standard input; see make_session.py.
written_session() {
	mkdir "$SESSIONS/$1"
	"$PROGRAMS/make_session.py" "$SESSIONS/real/current.db" "$SESSIONS/$1/current.db"
}

make_export_sessions() {
	export SESSIONS=$BATS_FILE_TMPDIR
	cd "$SESSIONS" || return
	build layers
	sonde record --session-dir=real --event=cpu-clock:1000000 -- ./layers

	written_session kiln <<-'EOF'
		event cpu-clock period=1000000 unit=nanoseconds
		event blocked period=1 unit=microseconds weighted=1
		loss ring-full 12
		40 second=0 /kiln:main /kiln:load /libz.so:inflate
		10 second=1 /kiln:main /kiln:load /libz.so:inflate vmlinux:page_fault
		20 second=5 /kiln:main /kiln:fire /kiln:fire /kiln:fire
		5 second=6 /kiln:main /kiln:fire /kiln:fire /libz.so:inflate
		15 second=6 tid=11 comm=glaze /kiln:main /kiln:paint
		10 second=9 pid=20 /oven:heat
		7 event=2 /kiln:main /kiln:load
	EOF
	written_session old <<-'EOF'
		event cpu-clock period=1000000 unit=nanoseconds
		20 /old/kiln:main /old/kiln:gone
		20 /old/kiln:main /old/kiln:load /libz.so:inflate
		160 /old/kiln:main /old/kiln:fire /old/kiln:fire /old/kiln:fire
	EOF
	written_session odd <<-'EOF'
		run 'target=</title><img src=x onerror=alert(1)>' 'host=<b>\x1b[2J'
		event '=<u>\x0a' 'unit=<u>&' weighted=1 period=1
		1 'comm=<i>;\x0a\xff' '/<s>&"\x0a;:main' '/=a,b:</script><!--<script>'
		2 '/kiln:main' '/kiln:say "x", \x27y\x27 &amp; ]]>'
		3 '/kiln:main' '/kiln:two\x0alines'
		4 '/kiln:main' '/kiln:\x1b[31mred'
		5 '/kiln:main' '/kiln:cut \xc3 \xff Grüße'
		6 '/kiln:main' '/kiln:=SUM(A1)'
		7 '/kiln:main' '/kiln:[u8; 4]'
	EOF
}
