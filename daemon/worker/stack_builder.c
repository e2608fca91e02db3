#include "daemon/worker/stack_builder.h"

void stack_builder_free(struct stack_builder *builder)
{
	vec_free(&builder->sites);
	vec_free(&builder->frames);
}

static bool locate(void *context, uint64_t address, struct code_site *ret,
		   struct unwind_table **ret_table)
{
	struct stack_builder *builder = context;
	const struct mapping *mapping = addrspace_find_near(&builder->thread->process->space,
							    address, &builder->last_mapping);

	if (!mapping)
		return false;
	*ret_table = mapping->owner ? code_file_table(mapping->owner) : NULL;
	*ret = code_site_in(mapping, address, *ret_table);
	return true;
}

static uint64_t recall(void *context, uint64_t caller_sp)
{
	const struct stack_builder *builder = context;

	return probe_hits_return_address(builder->hits, builder->thread->tid, caller_sp);
}

static void add_site(struct stack_builder *builder, const struct code_site *site, int64_t time)
{
	if (site->owner) {
		vec_push(&builder->frames,
			 tally_place(builder->tally, code_file_image(site->owner), site->offset));
		return;
	}
	vec_push(&builder->frames, jit_frame(processes_jit(builder->processes, builder->thread),
					     builder->thread->process, site->offset, time));
}

static void add_unknown(struct stack_builder *builder, uint64_t address)
{
	if (!builder->unknown_image)
		builder->unknown_image = tally_image(
			builder->tally,
			&(struct image){ .kind = IMAGE_UNKNOWN, .path = "[unknown]" }, NULL);
	vec_push(&builder->frames,
		 tally_frame(builder->tally,
			     &(struct frame_row){ builder->unknown_image, address, 0 }, NULL));
}

/* The frame of one address on the side, kernel or user, where the sample was taken. */
static void add_address(struct stack_builder *builder, const struct sample_record *sample,
			uint64_t address, int64_t time)
{
	struct unwind_table *table;
	struct code_site site;

	if (sample->mode == SAMPLE_IN_KERNEL)
		vec_push(&builder->frames, kernel_code_frame(builder->kernel, address, time));
	else if (sample->mode == SAMPLE_IN_USER && locate(builder, address, &site, &table))
		add_site(builder, &site, time);
	else
		add_unknown(builder, address);
}

/* Adds the callers of a kernel frame.  False if the depth limit ended them. */
static bool add_kernel_callers(struct stack_builder *builder, const struct sample_record *sample,
			       int64_t time)
{
	if (!sample->chain_length || sample->words[0] != PERF_CONTEXT_KERNEL ||
	    kernel_code_is_hidden(builder->kernel))
		return true;
	/* The mark is followed by the sampled address. */
	for (size_t i = 2; i < sample->chain_length && sample->words[i] < PERF_CONTEXT_MAX; i++) {
		if (builder->frames.count == builder->max_depth)
			return false;
		if (sample->words[i])
			vec_push(&builder->frames,
				 kernel_code_frame(builder->kernel, sample->words[i] - 1, time));
	}
	return true;
}

/* A kernel thread has none.  Nor has a thread that is between programs, or past its last. */
static bool has_user_side(const struct process *process, const struct sample_record *sample)
{
	bool has_user_chain = false;

	if (!sample->register_count)
		return false;
	if (sample->mode == SAMPLE_IN_USER)
		return true;
	for (size_t i = 0; i < sample->chain_length; i++)
		has_user_chain |= sample->words[i] == PERF_CONTEXT_USER;
	/* Until exec is done, the registers are the old program's.  io_uring's have none. */
	return has_user_chain && unwind_user_pc(sample) &&
	       (!process->in_exec ||
		(sample->stack_size && addrspace_find(&process->space, unwind_user_pc(sample))));
}

static enum stack_end find_sites(struct stack_builder *builder, const struct unwinder *unwinder,
				 const struct sample_record *sample)
{
	const struct walked_stack *walked = builder->walked;

	builder->sites.count = 0;
	if (!walked || unwinder->recall || walked->site_count >= unwinder->max_depth)
		return unwind(unwinder, sample, &builder->sites);
	for (size_t i = 0; i < walked->site_count; i++)
		vec_push(&builder->sites, walked->sites[i]);
	return walked->end;
}

static enum stack_end add_frames(struct stack_builder *builder, const struct sample_record *sample,
				 int64_t time)
{
	uint64_t caller, innermost = probe_hits_innermost(builder->hits, sample, &caller);

	add_address(builder, sample, innermost, time);
	if (!builder->max_depth)
		return STACK_NOT_RECORDED;
	if (caller && builder->max_depth == 1)
		return STACK_TOO_DEEP;
	if (caller)
		add_address(builder, sample, caller - 1, time);
	if (sample->mode == SAMPLE_LOST)
		return STACK_LOST;
	if (sample->mode == SAMPLE_IN_GUEST)
		return STACK_NO_MAPPING;
	if (sample->mode == SAMPLE_IN_KERNEL && !add_kernel_callers(builder, sample, time))
		return STACK_TOO_DEEP;
	if (!has_user_side(builder->thread->process, sample))
		return sample->chain_length > PERF_MAX_STACK_DEPTH ? STACK_TOO_DEEP : STACK_WHOLE;

	/* In user code the innermost frame is there already, and is the more precise. */
	size_t repeated = sample->mode == SAMPLE_IN_USER;
	struct unwinder unwinder = {
		.locate = locate,
		.recall = builder->hits->calls.count ? recall : NULL,
		.context = builder,
		.max_depth = builder->max_depth - builder->frames.count + repeated,
	};
	enum stack_end end = find_sites(builder, &unwinder, sample);
	for (size_t i = repeated; i < builder->sites.count; i++)
		add_site(builder, &builder->sites.items[i], time);
	/* A probe's event cannot run the program that reads Python's frames. */
	if (builder->thread->process->python &&
	    (!sample->data_size || sample->head.kind == RECORD_WAKING))
		python_add_frames(builder->processes->python, builder->thread->process, sample,
				  &builder->sites, &builder->frames);
	return end;
}

uint32_t stack_builder_row(struct stack_builder *builder, struct thread *thread,
			   const struct sample_record *sample, int64_t time,
			   const struct walked_stack *walked, enum stack_end *ret_end)
{
	builder->thread = thread;
	builder->walked = walked;
	builder->last_mapping = NULL;
	builder->frames.count = 0;
	*ret_end = add_frames(builder, sample, time);
	return tally_stack(builder->tally, &builder->frames, *ret_end);
}
