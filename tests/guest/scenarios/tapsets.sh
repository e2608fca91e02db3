# shellcheck shell=bash
# The tapsets on this kernel's types, and the points that need kprobes or a whole machine.
cp /opt/programs/errands{,.stp} .
ERRAND=milk sonde trace -c ./errands -o errands.out errands.stp
cp port errands.port

# shellcheck disable=SC2016 # these are the script's variables
sonde trace -c ./errands -o machine.out -e 'global on, soft, calls
	probe scheduler.cpu_on { if (pid() == target()) on += task_prev != task_current() && !idle }
	probe softirq.entry { soft++ }
	probe syscall.close.return { if (retval && pid() == target()) calls[$fd, @entry(int_arg(1))]++ }
	probe end {
		foreach ([fd, same] in calls) printf("closed %d %d %d\n", fd, same, calls[fd, same])
		printf("on %d soft %d\n", on > 0, soft > 0)
	}'
mv errands.port port

modprobe loop
truncate -s 4M disk
disk=$(losetup -f)
losetup "$disk" disk
sonde trace biolatency -o biolatency.out \
	-c "dd if=$disk of=/dev/null bs=4k count=25 iflag=direct status=none"
losetup -d "$disk"
