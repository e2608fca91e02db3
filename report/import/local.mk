libsonde_a_SOURCES += \
	report/import/builder.c report/import/builder.h \
	report/import/folded.c \
	report/import/import.c report/import/import.h \
	report/import/lines.c report/import/lines.h \
	report/import/perf_script.c \
	report/import/pprof.c \
	report/import/readers.h
