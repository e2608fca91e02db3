# shellcheck shell=bash disable=SC2016 # these are the scripts' variables
# Compiled handlers on arm64: its counters, and its registers.  Raw event 0x11 is the cycle counter.
sonde trace -c 'count_down 100000000' >counters.out 2>&1 -e 'global named, raw
	probe perf.hw.cpu_cycles { if (pid() == target() && user_mode()) named++ }
	probe perf.type(4).config(0x11).sample(2000000) { if (pid() == target() && user_mode()) raw++ }
	probe end { println(named, " ", raw) }' || echo "exit $?" >>counters.out
sonde trace -c true -e 'probe perf.hw.branch_misses { println("never") }' >absent.out 2>&1 ||
	echo "exit $?" >>absent.out

sonde trace -c 'till once' >functions.out 2>&1 -e '
	probe process.function("widths").call { println($$parms, " ", ulong_arg(6)) }
	probe process.function("settle").return { println(@entry($qty), " ", @entry($order->id), " ", $return) }
	probe kernel.function("do_exit") { if (pid() == target()) println(symname(addr()), " ", $$parms) }' ||
	echo "exit $?" >>functions.out
sonde trace -c 'till once' -o stack.out -e 'probe process.function("tick").call { print_ubacktrace() }'
