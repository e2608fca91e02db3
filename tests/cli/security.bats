#!/usr/bin/env bats
# What other users can and cannot do to a daemon and its sessions.
# shellcheck disable=SC2030,SC2031,SC2154 # setup and teardown run in the shell of their test

load helpers
load daemon

setup_file() {
	build_for_daemon
}

setup() {
	need_root
	enter_test_folder
	touch empty
	enter_nobodys_folder empty
	chown root .
	chmod 755 .
	set_up_daemon --callgraph=64
}

teardown() {
	end_daemon
	remove_nobodys_folder
}

# The command that sends the control socket each of its arguments, a Python expression for bytes.
client=(/usr/bin/python3 -c '
import socket, sys
for expression in sys.argv[1:]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect("sonde_data/sonded.sock")
        try:
            if expression:
                connection.send(eval(expression))
            print(connection.recv(9000)[12:].split(b"\0")[0].decode() or "no error given")
        except OSError:
            print("no error given")')

@test "another user is refused by the socket's mode, and without that by its credentials" {
	ctl --start
	chmod 755 sonde_data
	run -1 as_nobody bin/sonde ctl --session-dir=sonde_data --shutdown
	assert_output --partial 'run as root'
	chmod 666 sonde_data/sonded.sock
	run -1 as_nobody bin/sonde ctl --session-dir=sonde_data --shutdown
	grep -q 'refused a request from the user 65534' sonde_data/sonded.log
	assert [ -n "$(daemon_pid)" ]
}

@test "a silent or malformed request is dropped, and a name cannot leave the folder" {
	ctl --start
	run -0 "${client[@]}" '' 'b"x"' 'bytes(100000)' 'b"\xff" * 260' 'b"\6\0\0\0" + b"a" * 256' \
		'b"\6\0\0\0../out".ljust(260, b"\0")'
	assert_line -n 0 'no error given'
	for line in 1 2 3 4; do assert_line -n $line 'the daemon does not know this request'; done
	assert_line -n 5 "'../out' cannot be the name of a session"
	undisturbed ./split 50
	ctl --stop
	cp sonde_data/current.db out.db
	run -1 sonde report session:../out
	run -1 sonde archive -o packed session:../out
}

@test "a folder that others can write is refused, before anything in it is read" {
	mkdir -m 777 all
	mkdir -m 770 group
	mkdir theirs
	chown nobody theirs
	mkfifo {all,group,theirs}/daemonrc
	for open in all group theirs; do
		for action in --start --callgraph=3 --reset; do
			run -1 sonde ctl --session-dir=$open $action
			assert_output --partial "others can write the session folder $open"
		done
		run -1 sonde record --session-dir=$open -- touch ran
		assert_equal "$(ls $open)" daemonrc
	done
	assert [ ! -e ran ]
	run -1 sonde ctl --session-dir=all/below --callgraph=3
	assert_output --partial 'anyone can write'
	ln -s sonde_data link
	chown -h nobody link
	run -1 sonde ctl --session-dir=link/ --callgraph=3
	assert_output --partial 'a link that the user 65534 made'
}

@test "no link or FIFO that was left in the folder is followed" {
	mv sonde_data clean
	cp clean/daemonrc victim
	for name in current.db{,-wal,-shm,-journal} sonded.log lock daemonrc; do
		for plant in 'ln -s ../victim' mkfifo; do
			rm -rf sonde_data
			cp -a clean sonde_data
			rm -f "sonde_data/$name"
			$plant "sonde_data/$name"
			run -1 ctl --start --image=./split
			assert_output --partial "$name"
			cmp victim clean/daemonrc
		done
	done
	rm -r sonde_data
	mv clean sonde_data
	mkdir elsewhere
	touch elsewhere/0123456789-1
	ln -s ../elsewhere sonde_data/images
	ctl --start
	undisturbed ./split 50
	ctl --reset
	assert_equal "$(ls elsewhere)" 0123456789-1
}

@test "a FIFO in the place of a mapped file or a JIT's map stalls nothing" {
	ctl --start
	worker=$(pgrep -P "$(daemon_pid)" sonde-worker)
	kill -STOP "$worker"
	./swarm load ./plugin.so
	rm plugin.so
	mkfifo plugin.so
	kill -CONT "$worker"
	ctl --stop
	assert_regex "$(query "SELECT problem FROM images WHERE path LIKE '%/plugin.so'")" 'replaced'
	build generated
	sonde record --session-dir=jit -- unshare --mount --pid --fork sh -c \
		'mount -t tmpfs none /tmp && mkfifo /tmp/perf-1.map && exec ./generated linked 3<>/tmp/perf-1.map'
	assert_between 10 100000 "$(samples_in jit/current.db)"
}

@test "a program on another user's FUSE mount, which never answers root, stalls nothing" {
	[ -w /dev/fuse ] && (: </dev/fuse) || skip "FUSE is not available here"
	make_namespace
	mkdir mounted
	nsenter -t "$holder" -m /usr/bin/python3 "$PROGRAMS/stalling_fuse.py" "$PWD/mounted" \
		"$PWD/plugin.so" 65534 >stalled 3>&- &
	started+=($!)
	wait_until grep -q stalling "/proc/$holder/mountinfo"
	ctl --start
	inside setpriv --reuid=65534 ./swarm load mounted/plugin.so 300
	undisturbed ./split 100
	ctl --stop
	assert_equal "$(<stalled)" ''
	assert_regex "$(query "SELECT problem FROM images WHERE path LIKE '%/plugin.so'")" 'FUSE|replaced'
	sonde report -l ./split | grep -q six
}

@test "programs with damaged sections, notes, DWARF and unwind data harm no one else's samples" {
	/usr/bin/python3 - <<-'END'
		import random, re, subprocess
		random.seed(9)
		whole = open("plugin.so", "rb").read()
		listing = subprocess.check_output(["readelf", "-SW", "plugin.so"], text=True)
		spans = [(int(start, 16), int(size, 16)) for start, size in re.findall(
		    r"\.(?:eh_frame\w*|debug_\w+|symtab|s?h?strtab) +\w+ +\w+ (\w+) (\w+)", listing)]
		table = int.from_bytes(whole[40:48], "little")
		spans += [(table, len(whole) - table), (40, 8), (58, 6)]
		for number, (start, size) in enumerate(spans * 2):
		    damaged = bytearray(whole)
		    for _ in range(size // 8 + 2):
		        damaged[start + random.randrange(size)] = random.choice([255, 128, random.randrange(256)])
		    open(f"damaged{number}.so", "wb").write(damaged)
	END
	ctl --start
	pid=$(daemon_pid)
	for file in damaged*.so; do ./swarm load "./$file" 10; done
	undisturbed ./split 100
	ctl --stop
	assert_equal "$(daemon_pid)" "$pid"
	assert_between 15 100 "$(query "SELECT count(*) FROM images WHERE path LIKE '%/damaged%'")"
	sonde export --format=folded >folded
	assert_share 5 100 '^split;_start;.*;main;work;six(;|$)'
}

@test "a worker that crashes is replaced, and has no privileges; the daemon has few" {
	ctl --start
	pid=$(daemon_pid)
	kill -KILL "$(pgrep -P "$pid" sonde-worker)"
	ctl --dump
	undisturbed ./split 100
	ctl --dump
	assert_samples 80 130 "$(total)"
	run -0 cat "/proc/$(pgrep -P "$pid" sonde-worker)/status"
	assert_line --regexp '^Uid:(.65533){4}$'
	assert_line --regexp '^CapPrm:.0+$'
	# SETPCAP, NET_ADMIN, NET_RAW, SYS_MODULE, SYS_RAWIO, SYS_BOOT, SYS_TIME and MKNOD
	run -0 sed -n 's/^Cap...:.//p' "/proc/$pid"/task/*/status
	assert [ "${#lines[@]}" -ge 5 ]
	for mask in "${lines[@]}"; do
		assert_equal $((0x$mask & 0xa433100)) 0
	done
}

@test "only root reads a session, whatever the umask" {
	umask 0
	make_namespace
	grep -v '^sonde:' /etc/group >groups
	inside mount --bind groups /etc/group
	rm -r sonde_data
	set_up_daemon --start
	undisturbed ./split 50
	ctl --save=first
	assert_equal "$(find sonde_data -mindepth 1 -perm /077)" ''
	assert_equal "$(stat -c %a sonde_data)" 750
}

@test "the group sonde reads sessions, and the kept images of files that anyone could read" {
	make_namespace
	{ grep -v '^sonde:' /etc/group && echo sonde:x:64123:; } >groups
	inside mount --bind groups /etc/group
	rm -r sonde_data
	mkdir -m 700 private
	for copy in private/hidden.so secret.so; do cat plugin.so <(echo $copy) >$copy; done
	chmod 600 secret.so
	set_up_daemon --start
	for file in private/hidden.so ./secret.so; do ./swarm load $file; done
	undisturbed ./split 100
	ctl --save=first
	undisturbed ./split 100
	ctl --dump
	rm split
	member=(setpriv --reuid=65534 --regid=65534 --groups=64123)
	for session in first current; do
		"${member[@]}" bin/sonde report -l session:$session | grep -q six
		run -1 as_nobody bin/sonde report session:$session
	done
	assert_equal "$(stat -c %a sonde_data/images/sha1-*)" $'600\n600'
	run -1 "${member[@]}" bin/sonde ctl --session-dir=sonde_data --reset
	assert_equal "$(find sonde_data -perm /027)" ''
}
