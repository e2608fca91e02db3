libsonde_a_SOURCES += \
	events/blocked_time.c events/blocked_time.h \
	events/catalogue.c events/catalogue.h \
	events/child.c events/child.h \
	events/count_choice.c events/count_choice.h \
	events/count_output.c events/count_output.h \
	events/counters.c events/counters.h \
	events/counting.c events/counting.h \
	events/cpu_model.c events/cpu_model.h \
	events/cpu_name.c \
	events/event.c events/event.h \
	events/generic.c events/generic.h \
	events/listing.c events/listing.h \
	events/lookup.c events/lookup.h \
	events/machine.c events/machine.h \
	events/metric.c events/metric.h \
	events/off_cpu.c events/off_cpu.h \
	events/open.c \
	events/pmu.c events/pmu.h \
	events/spec.c events/spec.h \
	events/unit_mask.c events/unit_mask.h

unit_tests += tests/unit/count_test tests/unit/event_test

include events/hit/local.mk
include events/probe/local.mk

include events/syscalls/local.mk
include events/tracefs/local.mk
include events/usdt/local.mk
