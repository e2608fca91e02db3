/*
 * Inside the store: sums of long spans of counts, over their slices and CPUs.  They spare a report
 * on a long recording most of its reading.  A short session has no such table.  Not locked.
 */
#ifndef SONDE_TOTALS_H
#define SONDE_TOTALS_H

#include "lib/base/table.h"
#include "lib/store/database.h"

/* A zeroed one is empty. */
struct totals {
	struct table sums;
	uint32_t first, last; /* the counts that are summed */
};

/* Counts come in order of id, without gaps. */
void totals_add(struct totals *totals, uint32_t id, const struct count_row *count);

/* In a transaction: once the span is long enough, writes it and starts another.  False on failure.
 */
bool totals_write_if_due(struct totals *totals, sqlite3 *db);

/* Leaves it empty and usable. */
void totals_forget(struct totals *totals);

struct total {
	int64_t first, last;
	struct count_row sum; /* without a slice or CPU; not checked */
};

/* Selects the spans that start after that count.  *ret is NULL if the session has none. */
bool totals_select(sqlite3 *db, uint32_t after, sqlite3_stmt **ret);
struct total totals_row(sqlite3_stmt *statement);

#endif
