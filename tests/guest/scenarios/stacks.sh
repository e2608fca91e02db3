# shellcheck shell=bash
# Stacks of a program without frame pointers, and of one that signs its return addresses.
grep -m 1 ^Features /proc/cpuinfo >features
sonde record --session-dir=plain --event=cpu-clock:2000000 -- leaves 1500
sonde record --session-dir=signed --event=cpu-clock:2000000 -- leaves_signed 1500
sonde record --session-dir=kernel --event=cpu-clock:2000000 -- half_kernel 600
sonde export --session-dir=signed --format=folded >folded_in_guest
