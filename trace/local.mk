include trace/codegen/local.mk
include trace/d/local.mk
include trace/kernel/local.mk
include trace/scripts/local.mk
include trace/store/local.mk

libsonde_a_SOURCES += \
	trace/passes.c trace/passes.h \
	trace/shipped.c trace/shipped.h \
	trace/check/alias.c \
	trace/check/bind.c \
	trace/check/check.c trace/check/check.h \
	trace/check/checker.h \
	trace/check/datum.c \
	trace/check/group.c \
	trace/check/guard.c \
	trace/check/library.c trace/check/library.h \
	trace/check/list.c \
	trace/check/lower.c trace/check/lower.h \
	trace/check/point.c \
	trace/check/pretty.c \
	trace/check/prune.c \
	trace/check/reach.c \
	trace/check/settle.c \
	trace/check/site.c \
	trace/check/syscall.c \
	trace/check/syscall_names.c trace/check/syscall_names.h \
	trace/check/syscall_tapsets.c \
	trace/check/types.c \
	trace/kept/contents.c trace/kept/contents.h \
	trace/kept/file.c trace/kept/file.h \
	trace/run/builtins.c \
	trace/run/commands.c trace/run/commands.h \
	trace/run/evaluate.c \
	trace/run/execute.c \
	trace/run/hit.h \
	trace/run/interpreter.h \
	trace/run/output.c trace/run/output.h \
	trace/run/served.c trace/run/served.h \
	trace/run/session.c trace/run/session.h \
	trace/run/timers.c trace/run/timers.h \
	trace/stap/conditional.c \
	trace/stap/expression.c \
	trace/stap/lex.c \
	trace/stap/macro.c \
	trace/stap/parse.c trace/stap/parse.h \
	trace/stap/parser.h \
	trace/stap/statement.c \
	trace/stap/token.h \
	trace/stap/unparse.c trace/stap/unparse.h \
	trace/tree/builtin.c trace/tree/builtin.h \
	trace/tree/format.c trace/tree/format.h \
	trace/tree/histogram.c trace/tree/histogram.h \
	trace/tree/limits.c trace/tree/limits.h \
	trace/tree/node.c trace/tree/node.h \
	trace/tree/rates.c \
	trace/tree/rates.h \
	trace/tree/regex.c trace/tree/regex.h \
	trace/tree/source.c trace/tree/source.h \
	trace/tree/tree.h \
	trace/tree/unit.h

tapsetdir = $(pkglibexecdir)/tapset
dist_tapset_DATA = \
	trace/tapset/ansi.stp \
	trace/tapset/arguments.stp \
	trace/tapset/context.stp \
	trace/tapset/control.stp \
	trace/tapset/durations.stp \
	trace/tapset/errno.stp \
	trace/tapset/indent.stp \
	trace/tapset/input.stp \
	trace/tapset/interrupts.stp \
	trace/tapset/cycles.stp \
	trace/tapset/memory.stp \
	trace/tapset/numbered_arguments.stp \
	trace/tapset/processes.stp \
	trace/tapset/prometheus.stp \
	trace/tapset/prometheus.stpm \
	trace/tapset/queues.stp \
	trace/tapset/registers.stp \
	trace/tapset/scheduler.stp \
	trace/tapset/shorthands.stpm \
	trace/tapset/signals.stp \
	trace/tapset/speculation.stp \
	trace/tapset/stopwatches.stp \
	trace/tapset/strings.stp \
	trace/tapset/syscalls.stp \
	trace/tapset/symbols.stp \
	trace/tapset/target.stpm \
	trace/tapset/target_set.stp \
	trace/tapset/tasks.stp \
	trace/tapset/thread_values.stp \
	trace/tapset/time.stp

# Files, memory, block I/O and networking.
dist_tapset_DATA += \
	trace/tapset/devices.stp \
	trace/tapset/inet.stp \
	trace/tapset/inet.stpm \
	trace/tapset/ioblock.stp \
	trace/tapset/ioscheduler.stp \
	trace/tapset/json.stp \
	trace/tapset/json.stpm \
	trace/tapset/mib.stp \
	trace/tapset/netdev.stp \
	trace/tapset/netfilter.stp \
	trace/tapset/paths.stp \
	trace/tapset/process_memory.stp \
	trace/tapset/socket.stp \
	trace/tapset/tcp.stp \
	trace/tapset/udp.stp \
	trace/tapset/vfs.stp \
	trace/tapset/vm.stp

BUILT_SOURCES += libexec/sonde/tapset
libexec/sonde/tapset: $(dist_tapset_DATA)
	$(AM_V_GEN)rm -rf $@ && $(MKDIR_P) $@ && cp $^ $@

unit_tests += tests/unit/script_test
