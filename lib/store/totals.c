#include "lib/store/totals.h"

enum {
	LONGEST_SPAN = 1 << 19,
	MOST_SUMS = 60000,
};

struct sum {
	struct {
		uint32_t event, thread, cgroup, stack;
		uint32_t has_weight; /* a weight of 0 stands for one that follows from the count */
	} key;
	uint64_t count, weight;
};

void totals_add(struct totals *totals, uint32_t id, const struct count_row *count)
{
	struct sum wanted = { .key = { count->event, count->thread, count->cgroup, count->stack,
				       count->weight != 0 } };

	if (!totals->first)
		*totals = (struct totals){ TABLE_OF(struct sum), .first = id };
	totals->last = id;

	struct sum *sum = table_insert(&totals->sums, &wanted.key, NULL);
	sum->count += count->count;
	sum->weight += count->weight;
}

void totals_forget(struct totals *totals)
{
	table_free(&totals->sums);
	totals->first = totals->last = 0;
}

static bool write_span(const struct totals *totals, sqlite3 *db)
{
	_cleanup_(sqlite3_finalizep) sqlite3_stmt *insert = NULL;

	if (sqlite3_exec(
		    db,
		    "CREATE TABLE IF NOT EXISTS totals (id INTEGER PRIMARY KEY, first INTEGER, "
		    "last INTEGER, event INTEGER, thread INTEGER, cgroup INTEGER, stack INTEGER, "
		    "count INTEGER, weight INTEGER)",
		    NULL, NULL, NULL) ||
	    sqlite3_prepare_v2(db, "INSERT INTO totals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", -1,
			       &insert, NULL))
		return false;
	table_for_each(const struct sum, sum, &totals->sums) {
		const uint64_t values[] = { totals->first,   totals->last,    sum->key.event,
					    sum->key.thread, sum->key.cgroup, sum->key.stack,
					    sum->count,	     sum->weight };

		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			sqlite3_bind_int64(insert, (int)i + 1, (int64_t)values[i]);
		sqlite3_step(insert);
		if (sqlite3_reset(insert) != SQLITE_OK)
			return false;
	}
	return true;
}

bool totals_write_if_due(struct totals *totals, sqlite3 *db)
{
	size_t length = totals->last - totals->first + 1;

	if (length < LONGEST_SPAN && totals->sums.count < MOST_SUMS)
		return true;

	/* Where stacks seldom repeat, totals would save too little. */
	bool done = totals->sums.count > length / 2 || write_span(totals, db);
	totals_forget(totals);
	return done;
}

bool totals_select(sqlite3 *db, uint32_t after, sqlite3_stmt **ret)
{
	int64_t exists;

	*ret = NULL;
	if (!database_number(db, "SELECT count(*) FROM sqlite_schema WHERE name = 'totals'",
			     &exists))
		return false;
	return !exists ||
	       (!sqlite3_prepare_v2(
			db,
			"SELECT first, last, event, thread, cgroup, stack, count, weight "
			"FROM totals WHERE first > ? ORDER BY id",
			-1, ret, NULL) &&
		!sqlite3_bind_int64(*ret, 1, after));
}

struct total totals_row(sqlite3_stmt *statement)
{
	return (struct total){
		.first = sqlite3_column_int64(statement, 0),
		.last = sqlite3_column_int64(statement, 1),
		.sum = { .event = (uint32_t)sqlite3_column_int64(statement, 2),
			 .thread = (uint32_t)sqlite3_column_int64(statement, 3),
			 .cgroup = (uint32_t)sqlite3_column_int64(statement, 4),
			 .stack = (uint32_t)sqlite3_column_int64(statement, 5),
			 .count = (uint64_t)sqlite3_column_int64(statement, 6),
			 .weight = (uint64_t)sqlite3_column_int64(statement, 7) },
	};
}
