#include "daemon/worker/lookahead.h"

#include "lib/base/crew.h"

enum {
	MOST_RECORDS = 2048,
};

struct job {
	const struct sample_record *sample; /* NULL if it is left */
	struct walked_stack stack;
	size_t member, first_site;
};

struct member {
	site_vec sites; /* of all its jobs */
	const struct process *process;
	const struct mapping *last_mapping;
	bool is_stuck;
	char apart_from_the_next[2 * CACHE_LINE];
};

struct changed_process {
	uint32_t key;
};

struct lookahead {
	const struct processes *processes;
	uint32_t max_depth;
	struct crew *crew;
	struct member *members;
	size_t member_count;
	struct job jobs[MOST_RECORDS];
};

struct lookahead *lookahead_create(const struct processes *processes, uint32_t max_depth,
				   size_t threads)
{
	struct lookahead *lookahead = xcalloc(1, sizeof(*lookahead));

	lookahead->processes = processes;
	lookahead->max_depth = max_depth;
	lookahead->crew = crew_create("sonde-unwind", threads);
	lookahead->members = xcalloc(threads, sizeof(*lookahead->members));
	lookahead->member_count = threads;
	return lookahead;
}

void lookahead_destroy(struct lookahead *lookahead)
{
	if (!lookahead)
		return;
	crew_destroy(lookahead->crew);
	for (size_t i = 0; i < lookahead->member_count; i++)
		vec_free(&lookahead->members[i].sites);
	free(lookahead->members);
	free(lookahead);
}

static bool locate(void *context, uint64_t address, struct code_site *ret,
		   struct unwind_table **ret_table)
{
	struct member *member = context;
	const struct mapping *mapping =
		addrspace_find_near(&member->process->space, address, &member->last_mapping);

	if (!mapping)
		return false;
	if (!code_file_known_table(mapping->owner, ret_table)) {
		member->is_stuck = true;
		return false;
	}
	*ret = code_site_in(mapping, address, *ret_table);
	return true;
}

static void walk(void *context, size_t member_index, size_t item)
{
	struct lookahead *lookahead = context;
	struct member *member = &lookahead->members[member_index];
	struct job *job = &lookahead->jobs[item];
	const struct sample_record *sample = take_ptr(job->sample);
	const struct thread *thread = sample ? tasks_find(&lookahead->processes->tasks,
							  sample->head.pid, sample->head.tid)
					     : NULL;

	if (!thread || !thread->process->complete || thread->process->in_exec ||
	    !processes_selects(lookahead->processes, thread->process))
		return;
	member->process = thread->process;
	member->last_mapping = NULL;
	member->is_stuck = false;
	job->member = member_index;
	job->first_site = member->sites.count;

	struct unwinder unwinder = { .locate = locate,
				     .context = member,
				     .max_depth = job->first_site + lookahead->max_depth,
				     .needs_new_rule = &member->is_stuck };
	enum stack_end end = unwind(&unwinder, sample, &member->sites);
	size_t depth = member->sites.count - job->first_site;

	job->stack = (struct walked_stack){ .end = end, .site_count = depth };
	if (depth && !member->is_stuck)
		job->sample = sample;
	member->sites.count = job->first_site + (job->sample ? job->stack.site_count : 0);
}

static bool changes_process(const struct record *record)
{
	return record->kind == RECORD_MMAP || record->kind == RECORD_EXEC ||
	       record->kind == RECORD_FORK || record->kind == RECORD_EXIT;
}

size_t lookahead_walk(struct lookahead *lookahead, const struct record *const *records,
		      size_t count)
{
	_cleanup_(table_free) struct table changed = TABLE_OF(struct changed_process);
	size_t taken = 0;

	while (taken < MIN(count, (size_t)MOST_RECORDS)) {
		const struct record *record = records[taken];
		const struct sample_record *sample = (const void *)record;
		bool is_ready = record->kind == RECORD_SAMPLE && sample->register_count &&
				!sample->shared_size && !table_find(&changed, &record->pid);

		lookahead->jobs[taken++].sample = is_ready ? sample : NULL;
		if (changes_process(record))
			table_insert(&changed, &record->pid, NULL);
		/* After these, any process or file may be another. */
		if (record->kind == RECORD_GAP || record->kind == RECORD_TICK)
			break;
	}
	for (size_t i = 0; i < lookahead->member_count; i++)
		lookahead->members[i].sites.count = 0;
	crew_run(lookahead->crew, taken, walk, lookahead);
	return taken;
}

const struct walked_stack *lookahead_stack(struct lookahead *lookahead, size_t index)
{
	struct job *job = &lookahead->jobs[index];

	if (!job->sample)
		return NULL;
	job->stack.sites = lookahead->members[job->member].sites.items + job->first_site;
	return &job->stack;
}
