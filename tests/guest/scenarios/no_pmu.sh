# shellcheck shell=bash
# A machine without hardware counters, and a vmlinux that is not its kernel's.
sonde record -- split 200 2>fallback
sonde record --session-dir=unused --event=cycles -- true 2>refused || echo $? >>refused
sonde ctl --session-dir=unused --vmlinux=/opt/programs/other_kernel 2>other_kernel ||
	echo $? >>other_kernel
