#include "lib/store/database.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"

enum {
	BUSY_TIMEOUT_MS = 10000
};

static struct error *explain(sqlite3 *db, const char *action, const char *path)
{
	int code = sqlite3_errcode(db), errnum = sqlite3_system_errno(db);
	bool from_system = errnum && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR);
	struct error *err = error_new("cannot %s the session %s: %s", action, path,
				      from_system ? strerror(errnum) : sqlite3_errmsg(db));

	if (code == SQLITE_BUSY)
		err->errnum = EBUSY;
	if (code == SQLITE_FULL || (from_system && errnum == ENOSPC))
		return error_hint(err, "make room on that disk, or use another --session-dir");
	if (code == SQLITE_READONLY || (from_system && errnum == EACCES))
		return error_hint(err, "a session belongs to the user who recorded it: try sudo");
	if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT)
		return error_hint(err, "the file is damaged or is no session: move it away and "
				       "record again");
	return err;
}

/* SQLite would wait for ever on a FIFO in the place of any of its files. */
static struct error *refuse_special_files(const char *path)
{
	static const char *const endings[] = { "", "-wal", "-shm", "-journal" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		_cleanup_free_ char *file = xformat("%s%s", path, endings[i]);
		struct stat status;

		/* The session itself may be reached by a link, but a journal is never one. */
		if (fstatat(AT_FDCWD, file, &status, i ? AT_SYMLINK_NOFOLLOW : 0) == 0 &&
		    !S_ISREG(status.st_mode))
			return error_hint(
				error_new("%s is not a regular file, so it is no session", file),
				"move it away, or use another --session-dir");
	}
	return NULL;
}

struct error *database_open(const char *path, int flags, sqlite3 **ret)
{
	/* SQLite would take "file:..." for a URI, and ":memory:" for no file at all. */
	_cleanup_free_ char *plain = xformat("%s%s", path[0] == '/' ? "" : "./", path);
	_cleanup_(sqlite3_close_v2p) sqlite3 *db = NULL;

	struct error *err = refuse_special_files(path);
	if (err)
		return err;
	if (sqlite3_open_v2(plain, &db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
		return explain(db, "open", path);
	sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
	/* A session may come from anywhere, so what its schema holds is not run with trust. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	*ret = take_ptr(db);
	return NULL;
}

struct error *database_error(sqlite3 *db, const char *action)
{
	return explain(db, action, sqlite3_db_filename(db, "main"));
}

bool database_number(sqlite3 *db, const char *sql, int64_t *ret)
{
	sqlite3_stmt *statement;

	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		return false;
	*ret = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	return sqlite3_finalize(statement) == SQLITE_OK;
}

struct error *database_check_format(sqlite3 *db, bool *ret_blank)
{
	const char *path = sqlite3_db_filename(db, "main");
	int64_t application, format, objects;

	/* In this order, they make sense even if a writer creates the session meanwhile. */
	if (!database_number(db, "SELECT count(*) FROM sqlite_schema", &objects) ||
	    !database_number(db, "PRAGMA application_id", &application) ||
	    !database_number(db, "PRAGMA user_version", &format))
		return database_error(db, "read");
	*ret_blank = !objects && !application;
	if (*ret_blank)
		return NULL;
	if (application != STORE_APPLICATION_ID)
		return error_hint(error_new("%s is a database of another program", path),
				  "name another folder with --session-dir");
	if (format != STORE_FORMAT)
		return error_hint(error_new("%s has format %" PRId64
					    ", and this sonde knows only %d",
					    path, format, STORE_FORMAT),
				  "use the release that recorded it, or a later one");
	return NULL;
}
