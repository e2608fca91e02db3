libsonde_a_SOURCES += \
	lib/bpf/assembler.c lib/bpf/assembler.h \
	lib/bpf/fetch.c lib/bpf/fetch.h \
	lib/bpf/raw_btf.c lib/bpf/raw_btf.h \
	lib/bpf/map.c lib/bpf/map.h \
	lib/bpf/program.c lib/bpf/program.h \
	lib/bpf/recipe.h \
	lib/bpf/registers.h \
	lib/bpf/task.c lib/bpf/task.h

if ARCH_X86_64
libsonde_a_SOURCES += lib/bpf/registers_x86_64.c
else
libsonde_a_SOURCES += lib/bpf/registers_arm64.c
endif

unit_tests += tests/unit/bpf_test
