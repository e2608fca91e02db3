# shellcheck shell=bash
# Counting CPUs, and starting while one is offline.
cpu1=/sys/devices/system/cpu/cpu1/online

sonde stat -e page-faults -C 1 --format=json -o cpu1.json taskset -c 1 touch_pages 2000
sonde stat -e page-faults -a --separate-cpu --format=json -o all.json taskset -c 0 touch_pages 2000
sonde stat -e page-faults -a --separate-cpu --format=json -o hotplug.json bash -c \
	"taskset -c 1 touch_pages 1000; echo 0 >$cpu1; echo 1 >$cpu1; sleep 2; taskset -c 1 touch_pages 1000"

echo 0 >$cpu1
sonde stat -e page-faults -C 1 true 2>refused || :
sonde record --event=cpu-clock:2000000 -- bash -c "echo 1 >$cpu1; sleep 2; taskset -c 1 split 600"
