/* The columns of OProfile's reports: one for each event, CPU, process or thread. */
#ifndef SONDE_COLUMNS_H
#define SONDE_COLUMNS_H

#include "report/profile.h"

/* What samples may be told apart by. */
enum column_axis {
	AXIS_EVENT = 1,
	AXIS_CPU = 2,
	AXIS_PROCESS = 4,
	AXIS_THREAD = 8,
};

/* What was asked for beside the profile's separate flags. */
struct column_rules {
	bool by_process;
	bool merge_threads; /* but keep processes apart */
	bool merge_processes;
	bool merge_unit_masks;
	bool many_axes; /* the view can show several at once */
};

struct report_column {
	/* All but the event are PROFILE_NONE if they are merged. */
	struct column_key {
		uint32_t event, cpu, pid, tid;
	} key;
	uint64_t total;
};

/* The profile is borrowed. */
struct columns {
	const struct profile *profile;
	size_t count;
	struct table table;   /* of struct report_column, in the order that they are shown */
	unsigned split, axes; /* enum column_axis: what is kept apart, and what of that differs */
	VEC(uint32_t) events; /* for each event, the first that it is merged with */
};

/* *ret starts zeroed, and is released with columns_free() on failure too. */
struct error *columns_plan(const struct profile *profile, const struct column_rules *rules,
			   struct columns *ret);
void columns_free(struct columns *columns);

size_t columns_place(const struct columns *columns, const struct profile_sample *sample);

static inline const struct report_column *columns_at(const struct columns *columns, size_t index)
{
	return table_at(&columns->table, index);
}

static inline const struct profile_event *columns_event(const struct columns *columns, size_t index)
{
	return &columns->profile->events.items[columns_at(columns, index)->key.event];
}

/* The rest work on arrays that have one value for each column. */

/* Zeroed, and freed with the arena. */
uint64_t *columns_new_values(const struct columns *columns, struct arena *arena);

/* Such an array of the columns' totals. */
uint64_t *columns_totals(const struct columns *columns, struct arena *arena);

void columns_add(const struct columns *columns, uint64_t *sums, const uint64_t *values);
bool columns_any(const struct columns *columns, const uint64_t *values);

/* Whether some value is above zero, and at least that percentage of its total. */
bool columns_reach(const struct columns *columns, const uint64_t *values, const uint64_t *totals,
		   double percentage);

/* Below zero if a has more: in sum if the columns count one event, and else from the left. */
int columns_compare(const struct columns *columns, const uint64_t *a, const uint64_t *b);

static inline double percentage_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

#endif
