libsonde_a_SOURCES += \
	lib/process/addrspace.c lib/process/addrspace.h \
	lib/process/procfs.c lib/process/procfs.h \
	lib/process/tasks.c lib/process/tasks.h
