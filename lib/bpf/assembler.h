/*
 * Builds one eBPF program in memory.  Registers, operations and helper numbers are those of
 * <linux/bpf.h>: BPF_REG_1, BPF_ADD, BPF_JSGT, BPF_FUNC_map_lookup_elem.  Sizes are in bytes.
 * Emitting cannot fail: a mistake, such as an offset beyond 16 bits, is reported by ebpf_link().
 * Only instructions that Linux 6.1 knows are used.  One thread owns an assembler.
 */
#ifndef SONDE_BPF_ASSEMBLER_H
#define SONDE_BPF_ASSEMBLER_H

#include <linux/bpf.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define EBPF_FP BPF_REG_10

struct ebpf;

/* Code goes to the main function, number 0, at first.  ebpf_destroy() accepts NULL. */
struct ebpf *ebpf_create(void);
void ebpf_destroy(struct ebpf *code);
DEFINE_CLEANUP(struct ebpf *, ebpf_destroy)

/* Labels are above 0.  Each is placed once, in the function that jumps to it. */
int ebpf_label(struct ebpf *code);
void ebpf_place(struct ebpf *code, int label);

/* A new subprogram or callback.  It has its own stack frame, and arguments in r1 to r5. */
int ebpf_function(struct ebpf *code);

/* Appends to that function from now on, and returns the one that was being written. */
int ebpf_switch_to(struct ebpf *code, int function);

/* dst op= src, in 64 bits or in 32 with the upper half cleared.  Division is unsigned. */
void ebpf_alu(struct ebpf *code, int op, int dst, int src);
void ebpf_alu_imm(struct ebpf *code, int op, int dst, int32_t value);
void ebpf_alu32(struct ebpf *code, int op, int dst, int src);
void ebpf_mov(struct ebpf *code, int dst, int src);
void ebpf_mov_imm(struct ebpf *code, int dst, int64_t value);		 /* any 64-bit value */
void ebpf_address(struct ebpf *code, int dst, int base, int32_t offset); /* dst = base + offset */

/* Keeps the low size bytes of dst, and fills the rest with zeros or with their sign. */
void ebpf_extend(struct ebpf *code, int dst, int size, bool is_signed);

/* Loads fill with zeros. */
void ebpf_load(struct ebpf *code, int size, int dst, int base, int offset);
void ebpf_store(struct ebpf *code, int size, int base, int offset, int src);
void ebpf_store_imm(struct ebpf *code, int size, int base, int offset, int32_t value);

/*
 * op is BPF_ADD, BPF_AND, BPF_OR or BPF_XOR, with BPF_FETCH to get the old value in src; BPF_XCHG;
 * or BPF_CMPXCHG, which compares with r0 and leaves the old value there.  size is 4 or 8.
 */
void ebpf_atomic(struct ebpf *code, int size, int op, int base, int offset, int src);

void ebpf_goto(struct ebpf *code, int label);
void ebpf_jump(struct ebpf *code, int op, int left, int right, int label);
void ebpf_jump_imm(struct ebpf *code, int op, int left, int32_t value, int label);
void ebpf_jump32_imm(struct ebpf *code, int op, int left, int32_t value, int label);

/* A map, for helpers; and an address in the value of an array that has one element. */
void ebpf_mov_map(struct ebpf *code, int dst, int map_fd);
void ebpf_mov_map_value(struct ebpf *code, int dst, int map_fd, uint32_t offset);

/* A callback, for r2 of bpf_loop and its like. */
void ebpf_mov_function(struct ebpf *code, int dst, int function);

/* These leave the result in r0 and destroy r1 to r5. */
void ebpf_call(struct ebpf *code, enum bpf_func_id helper);
void ebpf_call_function(struct ebpf *code, int function);

void ebpf_exit(struct ebpf *code);
void ebpf_return(struct ebpf *code, int32_t value);

/* A program as the kernel takes it. */
struct ebpf_linked {
	VEC(struct bpf_insn) insns;
	VEC(uint32_t) function_starts; /* ascending; the first is 0 */
};

/*
 * Joins the functions and resolves labels.  Code and functions that nothing reaches are left out,
 * since the kernel refuses them.  errnum is E2BIG if a jump is too long.  The caller releases
 * *ret, which starts zeroed, even after an error.
 */
struct error *ebpf_link(const struct ebpf *code, struct ebpf_linked *ret);
void ebpf_linked_free(struct ebpf_linked *linked);

#endif
