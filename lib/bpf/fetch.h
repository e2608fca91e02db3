/* Emits the code that follows a fetch recipe.  The code destroys r0 to r5. */
#ifndef SONDE_BPF_FETCH_H
#define SONDE_BPF_FETCH_H

#include "lib/bpf/assembler.h"
#include "lib/bpf/recipe.h"

struct ebpf_fetch_frame {
	int pt_regs;  /* which of r6 to r9 holds the program's context */
	int slots;    /* the offset from EBPF_FP of 16 aligned bytes that the code may use */
	int on_fault; /* a label; the address that could not be read is then at slots + 8 */
	/*
	 * PROBE_FROM_IMAGE counts from r0 and not from the program counter.  A return probe needs
	 * this, since its program counter is in the caller.
	 */
	bool site_in_r0;
};

/* Leaves the number, or a string's address, in r0.  PROBE_FROM_CALLER starts from r0. */
void ebpf_fetch(struct ebpf *code, const struct probe_fetch *fetch,
		const struct ebpf_fetch_frame *frame);

/*
 * Copies a string of at most size bytes, its NUL included, to base + offset, and leaves that
 * count in r0.  base is one of r6 to r10.  The bytes after the NUL are left as they were.
 */
void ebpf_fetch_string(struct ebpf *code, const struct probe_fetch *fetch,
		       const struct ebpf_fetch_frame *frame, int base, int offset, uint32_t size);

/* r0 = the size bytes of kernel memory at address + offset, or 0.  slot is 8 bytes of stack. */
void ebpf_peek_kernel(struct ebpf *code, int size, int address, int32_t offset, int slot);

#endif
