libsonde_a_SOURCES += \
	events/tracefs/format.c events/tracefs/format.h \
	events/tracefs/probe_group.c events/tracefs/probe_group.h \
	events/tracefs/tracefs.c events/tracefs/tracefs.h
