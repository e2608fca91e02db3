/* sonde's tables in ClickHouse, and statements against them.  doc/fleet.md describes the tables. */
#ifndef SONDE_CLICKHOUSE_H
#define SONDE_CLICKHOUSE_H

#include "lib/base/clock.h"
#include "report/fleet/http.h"
#include "report/fleet/row_binary.h"

/* In the order of inserting: a row refers only to earlier tables, and batches says what is done. */
enum fleet_table {
	FLEET_EVENTS,
	FLEET_IMAGES,
	FLEET_FRAMES,
	FLEET_STACKS,
	FLEET_SAMPLES,
	FLEET_BATCHES,
	FLEET_TABLE_COUNT,
};

/* The column day, for Unix nanoseconds.  A Date of old servers ends in 2105. */
static inline int fleet_day(int64_t time)
{
	return (int)MIN(MAX(time, 0) / (86400 * NS_PER_SECOND), 49000);
}

/* Set server and leave the rest at zero.  Released with clickhouse_close().  For the main thread.
 */
struct clickhouse {
	const struct server *server;
	struct http *http;
	struct http_reply reply;
};

void clickhouse_close(struct clickhouse *clickhouse);

/* Checks the types of the columns, and creates the tables that are missing if may_create. */
struct error *clickhouse_check_tables(struct clickhouse *clickhouse, bool may_create);

/* rows have all of the table's columns, in order. */
struct error *clickhouse_insert(struct clickhouse *clickhouse, enum fleet_table table,
				const row_binary *rows);

/* *ret has the rows in RowBinary, and lasts until the next statement. */
struct error *clickhouse_select(struct clickhouse *clickhouse, struct cursor *ret,
				const char *format, ...) _printf_(3, 4);

/* An error if the rows that were taken from an answer did not have the form that was asked for. */
struct error *clickhouse_check_answer(const struct clickhouse *clickhouse,
				      const struct cursor *rows);

/* A string literal, with its quotation marks.  The caller frees it. */
char *clickhouse_literal(const char *text);

/* The statements that create the tables on one server, or on the cluster of that plain name. */
void clickhouse_print_schema(FILE *out, const char *database, const char *cluster);

#endif
