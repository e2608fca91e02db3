libsonde_a_SOURCES += \
	lib/ring/record.c lib/ring/record.h \
	lib/ring/ring.c lib/ring/ring.h

unit_tests += tests/unit/ring_test
