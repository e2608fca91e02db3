# shellcheck shell=bash disable=SC2016 # $target is D's
# D on the whole machine.
sonde dtrace -n sched::: -c 'sleep 0.1' >sched.out 2>sched.err
sonde dtrace -l -P sched >sched.list
sonde dtrace -q -c 'dd if=/dev/zero of=/dev/null bs=1234 count=5 status=none' >calls.out 2>&1 -n '
	syscall::write:entry /pid == $target/ { self->size = arg2; }
	fbt::write_null:entry /self->size/ { @sizes[probefunc, arg2] = count(); @stacks[stack(2)] = count(); }
	fbt::write_null:return /self->size/ { @sizes[probename, arg1] = count(); }
	syscall::write:return /self->size/ { @sizes[probefunc, arg0] = count(); self->size = 0; }
	sched:::sched_process_exit /pid == $target/ { printf("%s %d\n", stringof(arg0), arg1 == pid); }
	END { printa("%s %d %@d\n", @sizes); }'
sonde dtrace -l -n 'fbt::v9fs_file_write_iter:entry' >in_module.list
