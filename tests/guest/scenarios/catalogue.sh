# shellcheck shell=bash
# The events of the emulated Cortex-A57.
sonde events --format=json >events.json
sonde stat -e CPU_CYCLES,INST_RETIRED,armv8_pmuv3/event=0x8/,armv8_pmuv3/inst_retired/ \
	--format=json -o named.json count_down 10000000
echo 0 >/sys/devices/system/cpu/cpu1/online
sonde record --session-dir=returned --event=armv8_pmuv3/cpu_cycles/:1000000 -- \
	bash -c 'echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 2; taskset -c 1 split 200'

# The rate can be set only while the kernel may adjust it.
echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 500 >/proc/sys/kernel/perf_event_max_sample_rate
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
sonde record --session-dir=slowed -- split 100 2>slowed.err
sonde stat -e r3 true 2>absent_code || :
sonde record --event=branch-misses -- true 2>refused || :
