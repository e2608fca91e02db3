/* Inside the store: what the reader and the writer share in their use of SQLite. */
#ifndef SONDE_DATABASE_H
#define SONDE_DATABASE_H

#include <sqlite3.h>

#include "lib/store/schema.h"

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
DEFINE_CLEANUP(sqlite3 *, sqlite3_close_v2)

/* path is a file's name whatever it looks like.  flags are SQLite's. */
struct error *database_open(const char *path, int flags, sqlite3 **ret);

/* The latest failure on db, with its remedy.  action is "read" or "write". */
_returns_error_ struct error *database_error(sqlite3 *db, const char *action);

/* The first column of the first row, or 0 without one.  False on failure. */
bool database_number(sqlite3 *db, const char *sql, int64_t *ret);

/* Refuses what is no session of a known format.  *ret_blank says that the file has no tables. */
struct error *database_check_format(sqlite3 *db, bool *ret_blank);

#endif
