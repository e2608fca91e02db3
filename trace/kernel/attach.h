/* Puts loaded programs on their probe points.  Not locked. */
#ifndef SONDE_TRACE_ATTACH_H
#define SONDE_TRACE_ATTACH_H

#include "trace/kernel/plan.h"

/* A zeroed one is empty. */
struct attachments {
	struct probe_group *group;
	VEC(int) fds; /* closed in reverse order */
	VEC(unsigned) kprobe_events;
};

/* A site that the kernel refuses is left out, with a warning, if its probe may lack sites. */
struct error *attach_programs(struct attachments *attachments, const struct plan *plan);

/* Loads code, and attaches it to the tracepoint of PROGRAM_FORK or PROGRAM_EXEC. */
struct error *attach_marker(struct attachments *attachments, enum program_kind kind,
			    const struct ebpf *code);

/* Hits that the kernel has counted as missed. */
uint64_t attachments_misses(const struct attachments *attachments, const struct plan *plan);

void attachments_free(struct attachments *attachments);

#endif
