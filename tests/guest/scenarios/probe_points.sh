# shellcheck shell=bash
# Probe points of a stock kernel and a module, from kallsyms and BTF.
modprobe brd rd_nr=1
sonde probes 'kprobe:brd:*' >module
sonde probes -v 'kprobe:vfs_[rw]*' kprobe:do_int3 >kernel 2>unsafe || echo $? >>unsafe
sonde probes kprobe:brd_submit_bio 2>elsewhere || echo $? >>elsewhere
sonde record -e 'kprobe:vfs_read limit=sysctl_nr_open:u32' -- cat /proc/sys/fs/nr_open >limit
