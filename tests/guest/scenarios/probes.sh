# shellcheck shell=bash disable=SC2154 # probes.bash has the events
# Probes of every kind.  Many share a run, since each is slow to set and to remove here.
# shellcheck source=/dev/null
. /opt/probes.bash
modprobe brd rd_nr=1

sonde record --session-dir=user "${till_events[@]}" -- till once
sonde ctl --session-dir=usdt --start "${operand_events[@]}"
operands
sonde ctl --session-dir=usdt --shutdown

sonde ctl --session-dir=daemon --start -e 'kprobe:vfs_write count'
till write 20 >/dev/null
sonde ctl --session-dir=daemon --shutdown

# Too long for tracefs, so eBPF reads it.
up='->i_sb->s_root->d_inode'
far="file->f_inode$up$up->i_sb->s_root->d_sb->s_type->name"
sonde record --session-dir=kernel \
	-e "kprobe:vfs_read count name=file->f_path.dentry->d_name.name:string fs=$far" -e kretprobe:vfs_read \
	-e 'kprobe:brd:brd_submit_bio size=bio->bi_iter.bi_size' -e tracepoint:sched:sched_process_exec -- \
	sh -c 'till read 3; dd if=/dev/zero of=/dev/ram0 bs=8k count=2 oflag=direct'

# /job is served by the module 9p.
sonde record --session-dir=forks -e 'kprobe:vfs_write count' -e kretprobe:9p:v9fs_file_write_iter -- \
	till write 20 >/job/written

# A sonde is killed beside another tool's kprobe.  The stat below is the next one to start.
definitions=/sys/kernel/tracing/kprobe_events
echo 'p:other/probe vfs_write' >>$definitions
# shellcheck disable=SC2016 # for the inner shell
sonde record --session-dir=killed -e kprobe:vfs_read -- sh -c 'kill -KILL $PPID' || echo $? >killed_status
cat $definitions >after_kill
sonde stat --format=json -o forks.json -e uprobe:till:tick -e kprobe:vfs_write -- \
	sh -c 'till fork 300; till write 100' >/dev/null
cat $definitions >after_next
echo '-:other/probe' >>$definitions
cat /sys/kernel/tracing/dynamic_events >left_behind
