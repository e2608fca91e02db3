libsonde_a_SOURCES += \
	trace/kernel/adder.c \
	trace/kernel/adder.h \
	trace/kernel/attach.c \
	trace/kernel/attach.h \
	trace/kernel/cell.c \
	trace/kernel/cell.h \
	trace/kernel/handles.c \
	trace/kernel/handles.h \
	trace/kernel/kernel.c \
	trace/kernel/kernel.h \
	trace/kernel/mappings.c \
	trace/kernel/mappings.h \
	trace/kernel/marks.c \
	trace/kernel/marks.h \
	trace/kernel/names.c \
	trace/kernel/names.h \
	trace/kernel/peek.c \
	trace/kernel/peek.h \
	trace/kernel/plan.c \
	trace/kernel/plan.h \
	trace/kernel/records.c \
	trace/kernel/records.h \
	trace/kernel/share.c \
	trace/kernel/write_back.c \
	trace/kernel/share.h
