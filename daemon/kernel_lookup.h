/*
 * Asks the kernel about one of its symbols at a time, through eBPF.  Reading all of kallsyms costs
 * more than the rest of a short recording.  Not locked.
 */
#ifndef SONDE_KERNEL_LOOKUP_H
#define SONDE_KERNEL_LOOKUP_H

#include "daemon/host.h"
#include "lib/bpf/map.h"

/* A zeroed one is ready for use. */
struct kernel_lookup {
	bool has_tried, works;
	struct ebpf_map exchange, format;
	int program;
};

/* For HOST_KERNEL_SYMBOL.  It fails without eBPF, or where kallsyms would hide the addresses. */
int kernel_lookup_answer(struct kernel_lookup *lookup, const struct host_request *request);
void kernel_lookup_free(struct kernel_lookup *lookup);

#endif
