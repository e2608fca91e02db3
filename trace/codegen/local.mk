libsonde_a_SOURCES += \
	trace/codegen/arithmetic.c \
	trace/codegen/build.c \
	trace/codegen/call.c \
	trace/codegen/codegen.h \
	trace/codegen/context.c \
	trace/codegen/expr.c \
	trace/codegen/global.c \
	trace/codegen/groups.c \
	trace/codegen/handles.c \
	trace/codegen/kernel_types.c \
	trace/codegen/kernel_types.h \
	trace/codegen/layout.h \
	trace/codegen/machine.c \
	trace/codegen/machine.h \
	trace/codegen/output.c \
	trace/codegen/process.c \
	trace/codegen/program.c \
	trace/codegen/sprint.c \
	trace/codegen/stats.c \
	trace/codegen/stmt.c \
	trace/codegen/strings.c \
	trace/codegen/syscall.c \
	trace/codegen/text.c \
	trace/codegen/walk.c
