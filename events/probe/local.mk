libsonde_a_SOURCES += \
	events/probe/answer_rows.c events/probe/answer_rows.h \
	events/probe/answers.c events/probe/answers.h \
	events/probe/btf.c \
	events/probe/convention.c \
	events/probe/dwarf_type.c \
	events/probe/dwarf_walk.c events/probe/dwarf_walk.h \
	events/probe/expression.c \
	events/probe/fetch.c events/probe/fetch.h \
	events/probe/find.c \
	events/probe/ifunc.c \
	events/probe/inlined.c \
	events/probe/instructions.c events/probe/instructions.h \
	events/probe/internal.h \
	events/probe/kernel.c \
	events/probe/library.c \
	events/probe/lines.c \
	events/probe/listing.c events/probe/listing.h \
	events/probe/location.c events/probe/location.h \
	events/probe/lookup.c \
	events/probe/operand.c events/probe/operand.h \
	events/probe/other_kernel.c events/probe/other_kernel.h \
	events/probe/pattern.c events/probe/pattern.h \
	events/probe/recipe.h \
	events/probe/related.c \
	events/probe/search.h \
	events/probe/sheet.c events/probe/sheet.h \
	events/probe/site.c \
	events/probe/symbols.c \
	events/probe/target.c events/probe/target.h \
	events/probe/type.c events/probe/type.h \
	events/probe/type_record.h \
	events/probe/usdt.c \
	events/probe/value.c events/probe/value.h \
	events/probe/variables.c

unit_tests += tests/unit/probe_parts_test tests/unit/probe_test
probe_test_flags = $(AM_CPPFLAGS) -DTEST_PROGRAMS='"$(abs_top_srcdir)/tests/programs"'
tests_unit_probe_parts_test_CPPFLAGS = $(probe_test_flags)
tests_unit_probe_test_CPPFLAGS = $(probe_test_flags)
EXTRA_DIST += tests/unit/probe_runner.h
