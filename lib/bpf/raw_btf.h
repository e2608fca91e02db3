/*
 * The running kernel's BTF, read where it lies.  libbpf would copy its megabytes twice, which is
 * much of the cost of a short recording.  The data is trusted.  Not locked.
 */
#ifndef SONDE_BPF_RAW_BTF_H
#define SONDE_BPF_RAW_BTF_H

#include <bpf/btf.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define KERNEL_BTF_FOLDER "/sys/kernel/btf/" /* has a file for each module too */
#define KERNEL_BTF KERNEL_BTF_FOLDER "vmlinux"

struct raw_btf {
	char *bytes;
	size_t size;
	bool is_mapped;
	const char *names;
	VEC(uint32_t) offsets; /* of each type, from the id 1 on */
};

/* *ret starts zeroed, and the caller closes it even after an error. */
struct error *raw_btf_open(struct raw_btf *ret);
void raw_btf_close(struct raw_btf *types);

/* NULL if there is none. */
const struct btf_type *raw_btf_at(const struct raw_btf *types, uint32_t id);

/* The id, or 0. */
uint32_t raw_btf_find(const struct raw_btf *types, const char *name, unsigned kind);

#endif
