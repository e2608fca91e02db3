# shellcheck shell=bash
# record -a, with a process that ran before it and BPF programs from before and during it.
taskset -c 0 bpf_spin early_bird 60000 &
until grep -q early_bird /proc/kallsyms; do sleep 0.1; done
sonde record -a --event=cpu-clock:4000000 -- \
	taskset -c 1 bash -c 'split 1000 8; half_kernel 800; bpf_spin late_comer 400'
kill $!
