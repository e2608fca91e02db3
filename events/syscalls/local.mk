libsonde_a_SOURCES += \
	events/syscalls/call_log.c events/syscalls/call_log.h \
	events/syscalls/constants.c events/syscalls/constants.h \
	events/syscalls/decode.c events/syscalls/decode.h \
	events/syscalls/kernel.h \
	events/syscalls/kernel_capture.c \
	events/syscalls/kernel_programs.c \
	events/syscalls/record.h \
	events/syscalls/selection.c events/syscalls/selection.h \
	events/syscalls/session.c events/syscalls/session.h \
	events/syscalls/signatures.c events/syscalls/signatures.h \
	events/syscalls/summary.c events/syscalls/summary.h \
	events/syscalls/table.c events/syscalls/table.h \
	events/syscalls/text.c events/syscalls/text.h \
	events/syscalls/tracer.c events/syscalls/tracer.h \
	events/syscalls/types.h \
	events/syscalls/types_basic.c \
	events/syscalls/types_file.c \
	events/syscalls/types_process.c \
	events/syscalls/types_signal.c \
	events/syscalls/types_socket.c

# The calls' numbers come from the kernel's headers.  Some native ones are macros of macros.
list_macros = $(CC) $(CPPFLAGS) -E -dM -x c /dev/null -include
syscall_macro = ^.define __NR_\([a-z0-9_]*\) \(.*\)
BUILT_SOURCES += events/syscalls/numbers.inc
CLEANFILES += events/syscalls/numbers.inc
events/syscalls/numbers.inc:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(list_macros) asm/unistd.h >$@.macros && \
	sed -n '/__NR_syscalls\|__NR_arch_specific/d; s/$(syscall_macro)/{ SYSCALL_NATIVE, \2, "\1" },/p' \
		$@.macros >$@.new
if ARCH_X86_64
	$(AM_V_at)$(list_macros) asm/unistd_32.h >$@.macros && \
	sed -n 's/$(syscall_macro)/{ SYSCALL_32_BIT, \2, "\1" },/p' $@.macros >>$@.new
endif
	$(AM_V_at)LC_ALL=C sort -o $@ $@.new && rm $@.macros $@.new

unit_tests += tests/unit/syscall_test
