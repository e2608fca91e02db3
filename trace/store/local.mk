libsonde_a_SOURCES += \
	trace/store/globals.c trace/store/globals.h \
	trace/store/peer.h \
	trace/store/stats.c
