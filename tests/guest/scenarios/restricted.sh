# shellcheck shell=bash
# What the kernel hides, and what it allows without root.
as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}
record=(sonde record --event=cpu-clock:2000000)
chmod 777 .

# mend NAME FILE: runs the sysctl command that the doctor's output gives under that name.
mend() {
	eval "$(grep -A 2 "^no  *$1" "$2" | grep -o "sysctl [^']*")"
}

echo 2 >/proc/sys/kernel/kptr_restrict
"${record[@]}" --session-dir=hidden -- half_kernel 800 2>hidden.err
sonde doctor >doctor_hidden
mend 'kernel addresses' doctor_hidden
sonde doctor >doctor_root
echo 0 >/proc/sys/kernel/kptr_restrict

echo 3 >/proc/sys/kernel/perf_event_paranoid
as_nobody "${record[@]}" --session-dir=refused -- true 2>record_refused || echo $? >>record_refused
as_nobody sonde stat true 2>stat_refused || echo $? >>stat_refused
as_nobody sonde doctor >doctor_refused || echo $? >>doctor_refused

mend 'own programs' doctor_refused
as_nobody "${record[@]}" --session-dir=user -- split 1000 8 2>user.err
as_nobody "${record[@]}" --session-dir=all -a -- true 2>all_refused || echo $? >>all_refused
as_nobody sonde stat touch_pages 1000 >stat_user 2>&1
as_nobody sonde stat -e context-switches true 2>switches_refused || echo $? >>switches_refused
