libsonde_a_SOURCES += \
	report/archive.c report/archive.h \
	report/columns.c report/columns.h \
	report/compare/comparison.c report/compare/comparison.h \
	report/compare/estimate.c report/compare/estimate.h \
	report/compare/print.c \
	report/difference.c \
	report/hits.c report/hits.h \
	report/latency/calls.c report/latency/calls.h \
	report/latency/print.c \
	report/load.c report/load.h \
	report/output_tree.c report/output_tree.h \
	report/pprof_fields.h \
	report/profile.c report/profile.h \
	report/profile_build.c report/profile_build.h \
	report/progress.c report/progress.h \
	report/selection.c report/selection.h \
	report/session_names.c report/session_names.h \
	report/session_source.c report/session_source.h \
	report/source_file.c report/source_file.h \
	report/window.c report/window.h \
	report/spec.c report/spec.h \
	report/symbol_order.c \
	report/symbol_table.c report/symbol_table.h \
	report/text/images.c \
	report/text/layout.c report/text/layout.h \
	report/text/quality.c \
	report/text/symbols.c \
	report/text/views.h \
	report/text/waits.c \
	report/wait_reason.c report/wait_reason.h \
	report/waits.c report/waits.h \
	report/text/xml.c \
	report/annotate/annotate.h \
	report/annotate/assembly.c \
	report/annotate/disassembler.c report/annotate/disassembler.h \
	report/annotate/listing.c report/annotate/listing.h \
	report/annotate/source.c

unit_tests += tests/unit/profile_test

include report/export/local.mk
include report/fleet/local.mk
include report/import/local.mk
include report/top/local.mk
