# shellcheck shell=bash
# off-cpu on whole CPUs, whose records differ from a task's, and at the least privilege that serves.
mkdir all user
(cd all && sonde record -a --event=off-cpu -- sh -c 'waiter known >measured; sleep 1.5')

mkdir /sys/fs/cgroup/waiters
sonde record --session-dir=group --cgroup=/waiters -- true 2>cgroup_refused || :
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
sonde record --session-dir=group --cgroup=/waiters --event=off-cpu -- \
	sh -c 'echo $$ >/sys/fs/cgroup/waiters/cgroup.procs; sleep 0.3; :'
sonde stat -a -e off-cpu --format=json -o counts -- sleep 0.3

chmod 777 . user
cd user || exit
echo 1 >/proc/sys/kernel/perf_event_paranoid
setpriv --reuid=65534 --regid=65534 --clear-groups \
	sonde record --event=cpu-clock:4000000,off-cpu -- waiter known >measured
