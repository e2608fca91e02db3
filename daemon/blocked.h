/*
 * Takes the stack of a thread that was blocked before off-cpu began to listen.  The thread is not
 * stopped, woken or signalled.  Not locked: one thread owns a reader, which starts zeroed.
 */
#ifndef SONDE_BLOCKED_H
#define SONDE_BLOCKED_H

#include "daemon/wakings.h"
#include "lib/bpf/map.h"

struct blocked_reader {
	const struct wakings *wakings; /* borrowed; may be NULL */
	bool tried;
	struct ebpf_map answer; /* open if there is a program */
	int program;
};

/* For HOST_BLOCKED, as struct host's ask().  python may be NULL. */
int blocked_reader_answer(struct blocked_reader *reader, struct python_reader *python,
			  const struct host_request *request);

void blocked_reader_free(struct blocked_reader *reader);

#endif
