/* The marks by which handlers know the target's family, and the programs that processes run. */
#ifndef SONDE_TRACE_MARKS_H
#define SONDE_TRACE_MARKS_H

#include <sys/types.h>

#include "trace/kernel/attach.h"

/* Has the kernel keep the marks of new processes, and marks those that are already running. */
struct error *marks_start(process_marks *marks, struct build *build,
			  struct attachments *attachments, pid_t target);

#endif
