#include "daemon/worker/probe_hits.h"

#include "events/hit/arguments.h"
#include "lib/base/log.h"

enum {
	/* A program's notes also come from processes whose hits are not recorded. */
	MOST_NOTES = 1 << 14,
	MOST_CALLS = 64, /* the kernel sets no more return probes in one thread */
};

struct note_entry {
	struct note_key {
		uint32_t tid, event, value;
	} key;
	struct hit_note note;
};

struct call {
	uint64_t caller_sp, return_address;
};

struct calls_entry {
	uint32_t key; /* the thread */
	uint32_t count;
	struct call calls[MOST_CALLS]; /* the outermost first */
};

struct note_search {
	struct probe_hits *hits;
	const struct sample_record *sample;
	struct hit_note found;
};

void probe_hits_init(struct probe_hits *hits, const struct worker_setup *setup)
{
	const char *next = (const char *)setup + setup->plans_at;

	*hits = (struct probe_hits){ .notes = TABLE_OF(struct note_entry),
				     .calls = TABLE_OF(struct calls_entry) };
	for (uint32_t i = 0; setup->plans_at && i < setup->event_count; i++) {
		uint64_t size = *(const uint64_t *)next;

		vec_push(&hits->plans, hit_plan_copy(next, size));
		next += size ?: sizeof(size);
	}
	hits->stream = open_memstream(&hits->text, &hits->text_size);
	if (!hits->stream)
		exit(log_error(error_os(errno, "cannot make a buffer for arguments")));
}

void probe_hits_free(struct probe_hits *hits)
{
	vec_for_each(plan, &hits->plans)
		free(*plan);
	vec_free(&hits->plans);
	table_free(&hits->notes);
	table_free(&hits->calls);
	fclose(hits->stream);
	free(hits->text);
}

const struct hit_plan *probe_hits_plan(const struct probe_hits *hits,
				       const struct sample_record *sample)
{
	return sample->event < hits->plans.count ? hits->plans.items[sample->event] : NULL;
}

static struct hit_data data_of(const struct probe_hits *hits, const struct sample_record *sample)
{
	return (struct hit_data){ .plan = probe_hits_plan(hits, sample),
				  .bytes = cursor_of(sample_data(sample), sample->data_size) };
}

uint64_t probe_hits_innermost(const struct probe_hits *hits, const struct sample_record *sample,
			      uint64_t *ret_caller)
{
	struct hit_data data = data_of(hits, sample);

	*ret_caller = 0;
	if (!data.plan || data.plan->kind == HIT_TRACEPOINT)
		return sample->ip;
	/* A return probe fires in the caller, but its hits belong to the function. */
	*ret_caller = data.plan->is_return ? sample->ip : hit_caller(&data);
	return hit_address(&data);
}

void probe_hits_note_value(struct probe_hits *hits, const struct sample_record *note)
{
	struct hit_note given = { 0 };

	memcpy(&given, sample_data(note), MIN(note->data_size, sizeof(given)));
	if (hits->notes.count >= MOST_NOTES)
		table_free(&hits->notes);

	struct note_key key = { note->head.tid, note->event, given.value };
	((struct note_entry *)table_insert(&hits->notes, &key, NULL))->note = given;
}

static const struct hit_note *take_note(void *context, uint32_t value)
{
	struct note_search *search = context;
	struct note_key key = { search->sample->head.tid, search->sample->event, value };
	const struct note_entry *entry = table_find(&search->hits->notes, &key);

	if (!entry)
		return NULL;
	search->found = entry->note;
	table_remove(&search->hits->notes, &key);
	return &search->found;
}

const char *probe_hits_arguments(struct probe_hits *hits, const struct sample_record *sample,
				 uint64_t *ret_weight)
{
	struct note_search search = { .hits = hits, .sample = sample };
	struct hit_data data = data_of(hits, sample);

	data.take_note = take_note;
	data.context = &search;
	rewind(hits->stream);
	*ret_weight = hit_write_arguments(&data, hits->stream);
	fputc('\0', hits->stream);
	fflush(hits->stream);
	return hits->text;
}

/* Returns need no following: a call is over when another is made from as high up the stack. */
void probe_hits_note_call(struct probe_hits *hits, uint32_t tid, uint64_t caller_sp,
			  uint64_t return_address)
{
	struct calls_entry *entry = table_insert(&hits->calls, &tid, NULL);

	while (entry->count && entry->calls[entry->count - 1].caller_sp <= caller_sp)
		entry->count--;
	/* Those of calls that have returned may be in the way. */
	if (entry->count == MOST_CALLS)
		memmove(entry->calls, entry->calls + 1, --entry->count * sizeof(struct call));
	entry->calls[entry->count++] = (struct call){ caller_sp, return_address };
}

uint64_t probe_hits_return_address(const struct probe_hits *hits, uint32_t tid, uint64_t caller_sp)
{
	const struct calls_entry *entry = table_find(&hits->calls, &tid);

	for (uint32_t i = 0; entry && i < entry->count; i++)
		if (entry->calls[i].caller_sp == caller_sp)
			return entry->calls[i].return_address;
	return 0;
}

void probe_hits_follow_task(struct probe_hits *hits, const struct record *record)
{
	const struct fork_record *fork = (const struct fork_record *)record;

	if (record->kind != RECORD_FORK && record->kind != RECORD_EXIT &&
	    record->kind != RECORD_EXEC)
		return;
	table_remove(&hits->calls, &record->tid);
	if (record->kind != RECORD_FORK || record->pid == fork->parent_pid)
		return;

	const struct calls_entry *parent = table_find(&hits->calls, &fork->parent_tid);
	if (parent) {
		struct calls_entry copy = *parent;

		copy.key = record->tid;
		*(struct calls_entry *)table_insert(&hits->calls, &copy.key, NULL) = copy;
	}
}
