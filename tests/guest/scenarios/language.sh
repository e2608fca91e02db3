# shellcheck shell=bash disable=SC2016
# The language's cases before this kernel's verifier, and target data from the kernel's BTF.
cp /opt/engine/traced .
/opt/engine/run kernel /opt/engine/language.cases >cases || :

echo hello >greeting
sonde trace -o kernel_data -c 'head -c 77 greeting' -e '
	probe kernel.function("vfs_read").return {
		if (pid() == target() && $count == 77)
			printdln(" ", pp(), kernel_string($file->f_path->dentry->d_name->name), $return,
				 task_current()->tgid == pid(), ppid() > 0)
	}
	probe kernel.trace("sched:sched_process_exit") {
		if ($p->pid == target()) printdln(" ", $$name, $p->comm$, $$parms =~ "^p=0xffff")
	}'
sonde trace -L 'kernel.function("sys_open"), kernel.trace("sched_wakeup")' >listed
sonde trace -l 'kernel.trace("sched_swich")' 2>>listed || :
