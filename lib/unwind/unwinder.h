/*
 * Walks the user stack of one sample.  It takes registers and bytes, and needs no live process.
 * Not locked: it changes the tables that it is given.
 */
#ifndef SONDE_UNWINDER_H
#define SONDE_UNWINDER_H

#include "lib/ring/record.h"
#include "lib/unwind/stack_end.h"
#include "lib/unwind/table.h"

/* A place in the code.  For a caller, it is one less than the return address. */
struct code_site {
	void *owner;	 /* whatever locate() gave */
	uint64_t offset; /* in the file, where there is a table */
	uint64_t sp;	 /* in that frame; set by unwind() */
};

/*
 * Says what is mapped at an address; false if no code is.  *ret_table becomes NULL for generated
 * code, which is walked by its frame pointers.
 */
typedef bool unwind_locate_fn(void *context, uint64_t address, struct code_site *ret,
			      struct unwind_table **ret_table);

/*
 * A return probe replaces a return address with that of the kernel's trampoline.  This gives the
 * true one of the call that was made with that stack pointer, or 0.
 */
typedef uint64_t unwind_recall_fn(void *context, uint64_t caller_sp);

typedef VEC(struct code_site) site_vec;

struct unwinder {
	unwind_locate_fn *locate;
	unwind_recall_fn *recall; /* may be NULL */
	void *context;
	size_t max_depth;    /* of the list that frames are added to */
	bool libunwind_only; /* leaves the cached rules unused, to compare the two */
	/*
	 * Unless this is NULL, no table is changed, so threads can share them.  It is set, and the
	 * result is of no use, if their cached rules are not enough.
	 */
	bool *needs_new_rule;
};

/* The sampled program counter in user code.  The sample must have registers. */
uint64_t unwind_user_pc(const struct sample_record *sample);

/* For a sample at a function's first instruction: its return address, or 0 if that is not there. */
uint64_t unwind_call_at_entry(const struct sample_record *sample, uint64_t *ret_caller_sp);

/* Appends the sample's user frames, innermost first; none if its address is in no mapping. */
enum stack_end unwind(const struct unwinder *unwinder, const struct sample_record *sample,
		      site_vec *frames);

#endif
