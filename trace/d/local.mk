libsonde_a_SOURCES += \
	trace/d/action.c \
	trace/d/aggregation.c \
	trace/d/arguments.c \
	trace/d/expression.c \
	trace/d/name.c \
	trace/d/parse.c \
	trace/d/parser.h \
	trace/d/program.h \
	trace/d/providers.c \
	trace/d/report.c \
	trace/d/report.h \
	trace/d/run.c \
	trace/d/run.h \
	trace/d/scan.c \
	trace/d/script.c \
	trace/d/value.c
