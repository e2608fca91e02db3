libsonde_a_SOURCES += \
	events/hit/alloc.c events/hit/alloc.h \
	events/hit/timed.c events/hit/timed.h \
	events/hit/arguments.c events/hit/arguments.h \
	events/hit/armed.c events/hit/armed.h \
	events/hit/fetch_text.c events/hit/fetch_text.h \
	events/hit/field.c events/hit/field.h \
	events/hit/plan.c events/hit/plan.h \
	events/hit/resolve.c events/hit/resolve.h \
	events/hit/spec.c events/hit/spec.h \
	events/hit/value_program.c events/hit/value_program.h

unit_tests += tests/unit/hit_test
