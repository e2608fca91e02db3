libsonde_a_SOURCES += \
	lib/unwind/arch.h \
	lib/unwind/full_step.c lib/unwind/full_step.h \
	lib/unwind/rule.c lib/unwind/rule.h \
	lib/unwind/rule_cache.c lib/unwind/rule_cache.h \
	lib/unwind/stack_end.c lib/unwind/stack_end.h \
	lib/unwind/state.h \
	lib/unwind/table.c lib/unwind/table.h \
	lib/unwind/unwinder.c lib/unwind/unwinder.h

if ARCH_X86_64
libsonde_a_SOURCES += lib/unwind/arch_x86_64.c
else
libsonde_a_SOURCES += lib/unwind/arch_arm64.c
endif

unit_tests += tests/unit/unwind_test
