#include "report/columns.h"

static const struct axis {
	enum column_axis flag;
	const char *noun, *remedy;
} axes[] = {
	{ AXIS_EVENT, "event", "choose one event with event:NAME" },
	{ AXIS_CPU, "CPU", "choose one CPU with cpu:N, or add them up with --merge=cpu" },
	{ AXIS_PROCESS, "process",
	  "choose one process with tgid:N, or add them up with --merge=tgid" },
	{ AXIS_THREAD, "thread", "choose one thread with tid:N, or add them up with --merge=tgid" },
};

static unsigned split_of(const struct profile *profile, const struct column_rules *rules)
{
	bool threads = profile->separate & SEPARATE_THREAD;
	unsigned split = AXIS_EVENT | (profile->separate & SEPARATE_CPU ? AXIS_CPU : 0);

	if (rules->merge_processes)
		return split;
	if (threads || rules->by_process)
		split |= AXIS_PROCESS;
	return threads && !rules->merge_threads ? split | AXIS_THREAD : split;
}

static void merge_events(struct columns *columns, bool merge_unit_masks)
{
	const struct profile_event *events = columns->profile->events.items;

	for (uint32_t id = 0; id < columns->profile->events.count; id++) {
		uint32_t first = merge_unit_masks ? 0 : id;

		while (events[first].name != events[id].name ||
		       events[first].period != events[id].period)
			first++;
		vec_push(&columns->events, first);
	}
}

static struct column_key key_of(const struct columns *columns, const struct profile_sample *sample)
{
	const struct profile_thread *thread = &columns->profile->threads.items[sample->key.thread];

	return (struct column_key){
		.event = columns->events.items[sample->key.event],
		.cpu = columns->split & AXIS_CPU ? sample->key.cpu : PROFILE_NONE,
		.pid = columns->split & AXIS_PROCESS ? thread->pid : PROFILE_NONE,
		.tid = columns->split & AXIS_THREAD ? thread->tid : PROFILE_NONE,
	};
}

static int compare_columns(const void *first, const void *second)
{
	const struct column_key *a = first, *b = second;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	if (a->tid != b->tid)
		return COMPARE(a->tid, b->tid);
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->event, b->event);
}

static unsigned axes_of(const struct table *table)
{
	const struct report_column *first = table->entries;
	bool only_main_threads = true;
	unsigned found = 0;

	table_for_each(const struct report_column, column, table) {
		found |= (column->key.event != first->key.event ? AXIS_EVENT : 0) |
			 (column->key.cpu != first->key.cpu ? AXIS_CPU : 0) |
			 (column->key.pid != first->key.pid ? AXIS_PROCESS : 0) |
			 (column->key.tid != first->key.tid ? AXIS_THREAD : 0);
		only_main_threads = only_main_threads && column->key.tid == column->key.pid;
	}
	/* A thread implies its process, so the two are one axis. */
	if (found & AXIS_THREAD)
		found &= ~(only_main_threads ? AXIS_THREAD : AXIS_PROCESS);
	return found;
}

static struct error *refuse_axes(unsigned found)
{
	_cleanup_free_ char *nouns = NULL, *remedies = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(axes); i++) {
		if (found & axes[i].flag) {
			append_format(&nouns, "%s%s", nouns ? " and by " : "", axes[i].noun);
			append_format(&remedies, "%s%s", remedies ? "\n" : "", axes[i].remedy);
		}
	}
	return error_hint(error_new("the columns cannot be split by %s at once", nouns), "%s",
			  remedies);
}

/* An event without samples still has its column, where the columns are events. */
static void add_idle_events(const struct columns *columns, struct table *found)
{
	if (!found->count || axes_of(found) & ~AXIS_EVENT)
		return;

	struct column_key key = ((const struct report_column *)found->entries)->key;
	vec_for_each(event, &columns->events) {
		key.event = *event;
		table_insert(found, &key, NULL);
	}
}

struct error *columns_plan(const struct profile *profile, const struct column_rules *rules,
			   struct columns *ret)
{
	_cleanup_(table_free) struct table found = TABLE_OF(struct report_column);

	ret->profile = profile;
	ret->table = TABLE_OF(struct report_column);
	ret->split = split_of(profile, rules);
	merge_events(ret, rules->merge_unit_masks);
	profile_for_each_sample(sample, profile) {
		struct column_key key = key_of(ret, sample);
		struct report_column *column = table_insert(&found, &key, NULL);

		column->total += profile_value(profile, sample);
	}
	add_idle_events(ret, &found);
	if (found.count)
		qsort(found.entries, found.count, found.entry_size, compare_columns);
	table_for_each(const struct report_column, column, &found)
		*(struct report_column *)table_insert(&ret->table, &column->key, NULL) = *column;
	ret->count = ret->table.count;
	ret->axes = axes_of(&ret->table);
	if (__builtin_popcount(ret->axes) > 1 && !rules->many_axes)
		return refuse_axes(ret->axes);
	return NULL;
}

void columns_free(struct columns *columns)
{
	table_free(&columns->table);
	vec_free(&columns->events);
}

size_t columns_place(const struct columns *columns, const struct profile_sample *sample)
{
	struct column_key key = key_of(columns, sample);

	return table_index_of(&columns->table, table_find(&columns->table, &key));
}

uint64_t *columns_new_values(const struct columns *columns, struct arena *arena)
{
	return arena_alloc(arena, columns->count * sizeof(uint64_t));
}

uint64_t *columns_totals(const struct columns *columns, struct arena *arena)
{
	uint64_t *totals = columns_new_values(columns, arena);

	for (size_t i = 0; i < columns->count; i++)
		totals[i] = columns_at(columns, i)->total;
	return totals;
}

void columns_add(const struct columns *columns, uint64_t *sums, const uint64_t *values)
{
	for (size_t i = 0; i < columns->count; i++)
		sums[i] += values[i];
}

bool columns_any(const struct columns *columns, const uint64_t *values)
{
	return columns_reach(columns, values, values, 0);
}

bool columns_reach(const struct columns *columns, const uint64_t *values, const uint64_t *totals,
		   double percentage)
{
	for (size_t i = 0; i < columns->count; i++)
		if (values[i] && percentage_of(values[i], totals[i]) >= percentage)
			return true;
	return false;
}

int columns_compare(const struct columns *columns, const uint64_t *a, const uint64_t *b)
{
	uint64_t sum_a = 0, sum_b = 0;

	for (size_t i = 0; i < columns->count; i++) {
		sum_a += a[i];
		sum_b += b[i];
		if (columns->axes & AXIS_EVENT && sum_a != sum_b)
			break;
	}
	return COMPARE(sum_b, sum_a);
}
