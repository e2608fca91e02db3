/* Turns a sample into the row of its stack: kernel, user and Python frames.  Not locked. */
#ifndef SONDE_STACK_BUILDER_H
#define SONDE_STACK_BUILDER_H

#include "daemon/worker/kernel_code.h"
#include "daemon/worker/lookahead.h"
#include "daemon/worker/probe_hits.h"

/* The owner sets the first members, which are borrowed, and zeroes the rest. */
struct stack_builder {
	struct tally *tally;
	struct processes *processes;
	struct kernel_code *kernel;
	struct probe_hits *hits;
	uint32_t max_depth;

	uint32_t unknown_image;

	/* The sample in hand. */
	struct thread *thread;
	const struct mapping *last_mapping;
	const struct walked_stack *walked;
	site_vec sites;
	frame_ref_vec frames;
};

void stack_builder_free(struct stack_builder *builder);

/* time is in Unix nanoseconds.  walked is what the lookahead found for the sample, or NULL. */
uint32_t stack_builder_row(struct stack_builder *builder, struct thread *thread,
			   const struct sample_record *sample, int64_t time,
			   const struct walked_stack *walked, enum stack_end *ret_end);

#endif
