# shellcheck shell=bash
# An unfiltered session under file-system load.  brd is loaded before it starts, ext4 while it
# runs, and CPU 1 goes offline and comes back.
ctl=(sonde ctl --session-dir="$PWD/sonde_data")
cpu1=/sys/devices/system/cpu/cpu1/online

modprobe brd rd_nr=1 rd_size=131072
mkfs.ext4 -q /dev/ram0
cp "$(type -P split)" /tmp/split_before
cp "$(type -P split)" /tmp/split_after

"${ctl[@]}" --setup --no-vmlinux --event=cpu-clock:4000000 --callgraph=64
"${ctl[@]}" --start
modprobe ext4
mkdir /mnt
mount -t ext4 /dev/ram0 /mnt
for _ in 1 2 3; do
	dd if=/dev/zero of=/mnt/file bs=2k count=8000 conv=fsync status=none
done
umount /mnt
taskset -c 1 /tmp/split_before 600

echo 0 >$cpu1
split 600
"${ctl[@]}" --dump
echo 1 >$cpu1
sleep 2
taskset -c 1 /tmp/split_after 1000 8
"${ctl[@]}" --stop
"${ctl[@]}" --status >ctl_status
sonde report -l >report_in_guest
"${ctl[@]}" --shutdown
