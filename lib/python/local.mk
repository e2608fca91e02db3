libsonde_a_SOURCES += \
	lib/python/blocked.c lib/python/blocked.h \
	lib/python/interpreter.c lib/python/interpreter.h \
	lib/python/notes.h \
	lib/python/objects.c lib/python/objects.h \
	lib/python/walker.c lib/python/walker.h

unit_tests += tests/unit/python_test
