# shellcheck shell=bash
# Compiled handlers on this kernel's verifier, and the probe points that need a whole machine.
cp /opt/engine/* .
./compare random*.stp >random.out || :
./run interpreter probes.cases kernel_probes.cases >cases.out || :

# shellcheck disable=SC2016 # these are the script's variables
sonde trace -c ./hundreds -o hundreds.out -e '
	probe process.function("f*").call { log(probefunc() . " " . $$parms) }
	probe process.function("f*").return { log(probefunc() . " " . $$return) }'
sonde trace -c './traced threads 5000' -o totals.out -e 'global n, total
	probe process.function("tick").call { n[execname(), tid()]++; total++ }
	probe end { foreach ([name, t] in n) println(name, " ", n[name, t]); println(total) }'
sonde trace -c './traced deep' -o stacks.out -e '
	probe process.function("tick").call { print_ubacktrace() }
	probe kprobe.function("do_exit") { if (pid() == target()) { print_backtrace(); print_ubacktrace() } }'
sonde trace -c './traced deep' -o returns.out -e '
	probe process.function("tick").call { print_ubacktrace() }
	global n probe process.function("descend").return { n++ } probe end { println(n > 0) }'
sonde trace -t -c './traced threads 3000' -o deleted.out -e 'global n%, s, total
	probe process.function("tick").call { n[0]++; s[0] <<< 1; if (n[0] + @count(s[0]) < 0) { n[1] = 1; delete n[0]; delete s[*] } }
	probe timer.ms(20), end { total += n[0] + @count(s[0]); delete n; delete s }
	probe end(1) { println(total) }'

# The instruction after a function's call to ftrace, where the arguments are still in their registers.
second_instruction() {
	local skipped=5
	! grep -q '^CONFIG_X86_KERNEL_IBT=y' /run/kernel/boot/config-* || skipped=9 # endbr64 comes first
	printf %#x $((0x$(grep -m 1 -w "$1" /proc/kallsyms | cut -d ' ' -f 1) + skipped))
}

modprobe brd rd_nr=1
in_module=$(second_instruction brd_submit_bio) in_kernel=$(second_instruction write_null)
echo "$in_module $in_kernel" >addresses
cat >modules.stp <<'END'
probe module("brd").function("brd_submit_bio") {
	if (execname() == "dd") println(pp(), " ", $bio->bi_iter->bi_size)
}
probe module("9p").function("v9fs_file_write_iter").return {
	if (execname() == "dd") println(pp(), " ", @entry($from->count), " ", $return)
}
probe module("brd").statement($1) {
	if (execname() == "dd")
		printf("%s %s %#x %d\n", pp(), ppfunc(), addr(), @cast(pointer_arg(1), "bio", "brd")->bi_iter->bi_size)
}
probe kernel.statement($2).absolute {
	if (execname() == "dd") printf("%s %s %#x %d\n", pp(), ppfunc(), addr(), ulong_arg(3))
}
END
sonde trace modules.stp "$in_module" "$in_kernel" >modules.out 2>&1 -c 'sh -c "
	dd if=/dev/zero of=/dev/ram0 bs=8k count=2 oflag=direct status=none
	dd if=/dev/zero of=/job/written bs=4321 count=2 status=none
	dd if=/dev/zero of=/dev/null bs=1234 count=2 status=none"' || echo "exit $?" >>modules.out

# Each kprobe takes descriptors, and these are more than even the hard limit allows.
prlimit --nofile=32 sonde trace -c true -e 'probe kprobe.function("vfs_[gs]*") { if (pid() < 0) exit() }' \
	>few_files.out 2>&1 || echo "exit $?" >>few_files.out

# The kernel bars notify_die() and atomic_notifier_call_chain(), but not the blocking one.
sonde trace -c true -e 'probe kprobe.function("notify_die") { exit() }' >barred.out 2>&1 || echo "exit $?" >>barred.out
sonde trace -p2 -e 'probe kprobe.function("[ab]*_notifier_call_chain") { exit() }' >passed_over.out 2>&1 || :
