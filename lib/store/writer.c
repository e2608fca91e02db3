#include "lib/store/writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/store/totals.h"

/* Running a statement costs as much as adding a row, so rows go in groups. */
enum {
	GROUP = 32
};

struct table_writer {
	sqlite3_stmt *insert_one, *insert_group; /* prepared at first use */
	union store_row waiting[GROUP];
	size_t waiting_count;
};

struct store_writer {
	sqlite3 *db;
	struct table_writer tables[STORE_TABLE_COUNT];
	struct store_sizes sizes;
	struct totals totals;
	bool in_wal_mode;
};

static bool run(struct store_writer *writer, const char *sql)
{
	return sqlite3_exec(writer->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* Ends a transaction that failed, and says why it did. */
static struct error *abandon(struct store_writer *writer)
{
	struct error *err = database_error(writer->db, "write");

	run(writer, "ROLLBACK");
	totals_forget(&writer->totals);
	for (size_t table = 0; table < STORE_TABLE_COUNT; table++)
		writer->tables[table].waiting_count = 0;
	return err;
}

static char *random_uuid(void)
{
	uint16_t parts[8];

	sqlite3_randomness(sizeof(parts), parts);
	return xformat("%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", parts[0], parts[1], parts[2],
		       parts[3] & 0xfff, (parts[4] & 0x3fff) | 0x8000, parts[5], parts[6],
		       parts[7]);
}

static struct error *create_tables(struct store_writer *writer)
{
	_cleanup_free_ char *sql = schema_create_sql(), *uuid = random_uuid();

	append_format(&sql, "INSERT INTO session VALUES ('%s', %lld, '%s');", uuid,
		      (long long)clock_ns(CLOCK_REALTIME), PACKAGE_VERSION);
	if (!run(writer, "BEGIN IMMEDIATE") || !run(writer, sql) || !run(writer, "COMMIT"))
		return abandon(writer);
	return NULL;
}

static struct error *read_sizes(struct store_writer *writer)
{
	for (size_t table = 0; table < STORE_TABLE_COUNT; table++) {
		_cleanup_free_ char *sql =
			xformat("SELECT max(id) FROM %s", store_schema[table].name);
		int64_t last;

		if (!database_number(writer->db, sql, &last))
			return database_error(writer->db, "read");
		writer->sizes.rows[table] = (uint32_t)last;
	}
	return NULL;
}

struct error *store_writer_open(const char *path, struct store_writer **ret)
{
	_cleanup_(store_writer_closep) struct store_writer *writer = xcalloc(1, sizeof(*writer));
	bool blank = false;

	/* SQLite would make it readable by all.  Its journal files take this mode too. */
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 && errno != EEXIST)
		return error_os(errno, "cannot create the session %s", path);
	closep(&fd);

	struct stat status;
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_hint(error_new("the session %s is a link, or is not a file", path),
				  "remove it, or name another folder with --session-dir");

	struct error *err = database_open(path, SQLITE_OPEN_READWRITE, &writer->db);
	if (!err)
		err = database_check_format(writer->db, &blank);
	if (err)
		return err;
	/* Long enough for a reader that is passing by. */
	sqlite3_busy_timeout(writer->db, 2000);
	/* A blank file has nothing to lose, so the change of mode need not wait for the disk. */
	if (!run(writer, blank ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = NORMAL") ||
	    !run(writer, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; "
			 "PRAGMA cache_size = -512; PRAGMA journal_size_limit = 8388608"))
		return database_error(writer->db, "write");
	writer->in_wal_mode = true;
	err = blank ? create_tables(writer) : read_sizes(writer);
	if (err)
		return err;
	*ret = take_ptr(writer);
	return NULL;
}

void store_writer_close(struct store_writer *writer)
{
	if (!writer)
		return;
	for (size_t table = 0; table < STORE_TABLE_COUNT; table++) {
		sqlite3_finalize(writer->tables[table].insert_one);
		sqlite3_finalize(writer->tables[table].insert_group);
	}
	if (writer->in_wal_mode) {
		/* Should a reader be in the way, the main file still gets all that it can. */
		sqlite3_busy_timeout(writer->db, 200);
		if (!run(writer, "PRAGMA journal_mode = DELETE"))
			run(writer, "PRAGMA wal_checkpoint(FULL)");
	}
	sqlite3_close_v2(writer->db);
	totals_forget(&writer->totals);
	free(writer);
}

const struct store_sizes *store_writer_sizes(const struct store_writer *writer)
{
	return &writer->sizes;
}

/* OR FAIL spares SQLite a journal for each statement.  The whole transaction is undone anyway. */
static sqlite3_stmt *prepare_insert(sqlite3 *db, enum store_table table, size_t rows)
{
	_cleanup_free_ char *columns = schema_column_list(table), *places = xstrdup("?");
	_cleanup_free_ char *sql =
		xformat("INSERT OR FAIL INTO %s (%s) VALUES", store_schema[table].name, columns);
	sqlite3_stmt *statement = NULL;

	for (const struct column *column = store_schema[table].columns + 1; column->name; column++)
		append_format(&places, ", ?");
	for (size_t i = 0; i < rows; i++)
		append_format(&sql, "%s (%s)", i ? "," : "", places);
	sqlite3_prepare_v3(db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
	return statement;
}

static void bind(sqlite3_stmt *statement, int place, const struct column *column, const void *row)
{
	const void *value = column_in(column, row);

	if (column->type == COLUMN_TEXT) {
		sqlite3_bind_text(statement, place, *(const char *const *)value, -1, SQLITE_STATIC);
		return;
	}

	int64_t number =
		column->type == COLUMN_I64 ? *(const int64_t *)value : *(const uint32_t *)value;
	if (!number && column->optional)
		sqlite3_bind_null(statement, place);
	else
		sqlite3_bind_int64(statement, place, number);
}

/* SQLite gives each row the id after the table's last, which is what the batch counted on. */
static bool insert_waiting(struct store_writer *writer, enum store_table table)
{
	struct table_writer *own = &writer->tables[table];
	size_t count = own->waiting_count, at_once = count == GROUP ? GROUP : 1;
	sqlite3_stmt **statement = count == GROUP ? &own->insert_group : &own->insert_one;

	own->waiting_count = 0;
	if (count && !*statement && !(*statement = prepare_insert(writer->db, table, at_once)))
		return false;
	for (size_t first = 0; first < count; first += at_once) {
		int place = 1;

		for (size_t i = first; i < first + at_once; i++)
			for (const struct column *column = store_schema[table].columns;
			     column->name; column++)
				bind(*statement, place++, column, &own->waiting[i]);
		sqlite3_step(*statement);
		if (sqlite3_reset(*statement) != SQLITE_OK)
			return false;
	}
	return true;
}

static bool insert(struct store_writer *writer, enum store_table table, const union store_row *row)
{
	struct table_writer *own = &writer->tables[table];

	memcpy(&own->waiting[own->waiting_count++], row, store_schema[table].row_size);
	return own->waiting_count < GROUP || insert_waiting(writer, table);
}

struct error *store_writer_commit(struct store_writer *writer, const void *bytes, size_t size)
{
	struct batch_cursor cursor = { bytes, (const uint8_t *)bytes + size, writer->sizes, false };
	enum store_table table;
	union store_row row;

	if (!run(writer, "BEGIN IMMEDIATE"))
		return abandon(writer);
	while (batch_next(&cursor, &table, &row)) {
		if (!insert(writer, table, &row))
			return abandon(writer);
		if (table != STORE_COUNTS)
			continue;
		totals_add(&writer->totals, cursor.sizes.rows[STORE_COUNTS], &row.count);
		if (!totals_write_if_due(&writer->totals, writer->db))
			return abandon(writer);
	}
	if (cursor.damaged) {
		error_free(abandon(writer));
		return error_new("a batch of rows is malformed");
	}
	for (table = 0; table < STORE_TABLE_COUNT; table++)
		if (!insert_waiting(writer, table))
			return abandon(writer);
	if (!run(writer, "COMMIT"))
		return abandon(writer);
	writer->sizes = cursor.sizes;
	return NULL;
}
