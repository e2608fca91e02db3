# shellcheck shell=bash disable=SC2016
# Builds that the host made are in /opt/builds.  Each "try" leaves output and status in a file.
PATH=/opt/libexec/sonde/compat:$PATH

# try FILE USER GROUPS COMMAND...
try() {
	local file=$1 user=$2 groups=$3 status=0
	shift 3
	setpriv --reuid="$user" --regid="$user" --groups="$groups" "$@" >"$file.out" 2>&1 || status=$?
	echo "status $status" >>"$file.out"
}

wait_for() {
	timeout 120 sh -c 'until grep -qs "$0" "$1"; do sleep 0.1; done' "$@"
}

write='dd if=/dev/zero of=/dev/null bs=4321 count=2 status=none'
try root 0 0 staprun -c "$write" /opt/builds/writes.sonde
try misfit 0 0 staprun /opt/builds/misfit.sonde
try root_tapsets 0 0 staprun -c "$write" /opt/builds/tapsets.sonde

mount -t tmpfs -o mode=755 none /etc
cp /host/etc/{ld.so.cache,passwd} /etc
printf '%s\n' stapdev:x:501: stapusr:x:502: >/etc/group
mkdir -p /etc/sonde/builds
cp /opt/builds/{writes,ship,tapsets,module}.sonde /etc/sonde/builds
install -m 666 /opt/builds/writes.sonde /etc/sonde/builds/loose.sonde
install -m 600 /dev/null secret.stp
mkdir -m 777 open
sonde ctl --start-daemon

kernel='probe kernel.trace("sched_process_exit") { if (pid() == target()) println("exit ", uid()) }'
try dev 1001 501 env WORD=mine stap -o open/output \
	-c 'sh -c "echo $WORD; grep -E \"^(Uid|Groups|CapPrm|CapAmb)\" /proc/self/status"' \
	-e "$kernel"' probe end { system("id -u >open/system") }'
stat -c %u open/output open/system >owners
try dev_script 1001 501 stap secret.stp
try dev_output 1001 501 stap -o forbidden -e "$kernel"
try dev_procfs 1001 501 stap --procfs=/etc/sonde -e 'probe procfs("a").read { $value = "" }'
try dev_running 1001 501 stap -c 'grep CapEff /proc/$PPID/status' \
	-e 'global n probe perf.sw.page_faults.sample(1) { if (pid() == target()) n++ } probe end { println(n > 0) }'
try usr 1002 502 staprun -c "$write" writes
try usr_tapsets 1002 502 staprun -c "$write" tapsets
# /job is served by the module 9p.
install -m 666 /dev/null /job/written
try usr_module 1002 502 staprun -c "$write of=/job/written" module
try usr_probe 1002 502 staprun -c parcels ship
cp /opt/programs/parcels open
try usr_own_file 1002 502 staprun -c open/parcels ship
echo 'not a program' >open/text
try usr_own_text 1002 502 staprun -c open/text ship
try usr_script 1002 502 stap -c true -e "$kernel"
try usr_elsewhere 1002 502 staprun /opt/builds/writes.sonde
try usr_loose 1002 502 staprun loose
try other 1003 503 staprun -c parcels ship
try other_script 1003 503 stap -c true -e "$kernel"

for signal in INT KILL; do
	env --default-signal=INT setpriv --reuid=1001 --regid=501 --clear-groups \
		stap -e 'probe begin { println("began") } probe end { println("ended") }' >$signal.out &
	wait_for began $signal.out
	kill -$signal $!
	wait $! || :
	wait_for ended $signal.out
done

# These wait for their scripts, which they read with no capability.
mkfifo later
for _ in {1..16}; do
	try waiting 1004 501 stap -p1 - <later &
done
exec {later}>later
timeout 120 sh -c 'until [ "$(grep -ls "^Name:.sonde-run" /proc/[0-9]*/status |
	xargs -r grep -hs "^CapEff:.0*$" | wc -l)" = 16 ]; do sleep 0.1; done'
try too_many 1004 501 stap -e 'probe oneshot { println("ran") }'
try another_user 1001 501 stap -c true -e "$kernel"
exec {later}>&-
wait
rm later
try after_them 1004 501 stap -c true -e "$kernel"
sonde ctl --shutdown
try stopped 1001 501 stap -c true -e "$kernel"
cat /sys/kernel/tracing/dynamic_events >left_over
umount /etc
