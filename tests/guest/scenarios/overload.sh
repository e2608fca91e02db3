# shellcheck shell=bash
# An unfiltered daemon that samples every page fault, and is stopped in a storm of them.
ctl=(sonde ctl --session-dir="$PWD/sonde_data")
cp "$(type -P touch_pages)" /tmp/afterwards

"${ctl[@]}" --start --no-vmlinux --event=page-faults:1 --cpu-buffer-size=1024
pid=$("${ctl[@]}" --status | sed -n 's/^Daemon .*: pid //p')
kill -STOP "$pid"
for cpu in 0 1; do taskset -c $cpu touch_pages 6000 & done
for _ in {1..20}; do (:); done
wait
kill -CONT "$pid"
"${ctl[@]}" --dump
/tmp/afterwards 200
"${ctl[@]}" --shutdown
