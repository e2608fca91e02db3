libsonde_a_SOURCES += \
	lib/base/alloc.c lib/base/alloc.h \
	lib/base/arena.c lib/base/arena.h \
	lib/base/cleanup.h \
	lib/base/clock.h \
	lib/base/cpuset.c lib/base/cpuset.h \
	lib/base/crew.c lib/base/crew.h \
	lib/base/cursor.h \
	lib/base/error.c lib/base/error.h \
	lib/base/file.c lib/base/file.h \
	lib/base/lock.h \
	lib/base/log.c lib/base/log.h \
	lib/base/macros.h \
	lib/base/parse.c lib/base/parse.h \
	lib/base/quote.c lib/base/quote.h \
	lib/base/remedy.c lib/base/remedy.h \
	lib/base/signals.h \
	lib/base/rights.c lib/base/rights.h \
	lib/base/strset.c lib/base/strset.h \
	lib/base/suggest.c lib/base/suggest.h \
	lib/base/table.c lib/base/table.h \
	lib/base/utf8.h \
	lib/base/vec.h \
	lib/image/elf_file.c lib/image/elf_file.h \
	lib/image/go_table.c lib/image/go_table.h \
	lib/image/image.c lib/image/image.h

unit_tests += tests/unit/base_test

include lib/bpf/local.mk
include lib/process/local.mk
include lib/python/local.mk
include lib/ring/local.mk
include lib/store/local.mk
include lib/symbol/local.mk
include lib/unwind/local.mk
