#include "lib/store/reader.h"

#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/arena.h"
#include "lib/store/totals.h"

struct store_reader {
	sqlite3 *db;
	struct store_contents contents;
	struct store_sizes sizes; /* of what has been read */
	struct arena strings;
	store_wait_fn *visit_wait;
	store_alike_fn *are_alike;
};

static const size_t vector_offsets[STORE_COUNTS] = {
	[STORE_RUNS] = offsetof(struct store_contents, runs),
	[STORE_EVENTS] = offsetof(struct store_contents, events),
	[STORE_BATCHES] = offsetof(struct store_contents, batches),
	[STORE_SLICES] = offsetof(struct store_contents, slices),
	[STORE_EVENT_TIMES] = offsetof(struct store_contents, event_times),
	[STORE_LOSSES] = offsetof(struct store_contents, losses),
	[STORE_IMAGES] = offsetof(struct store_contents, images),
	[STORE_SYMBOLS] = offsetof(struct store_contents, symbols),
	[STORE_KERNEL_MAPS] = offsetof(struct store_contents, kernel_maps),
	[STORE_PROCESSES] = offsetof(struct store_contents, processes),
	[STORE_THREADS] = offsetof(struct store_contents, threads),
	[STORE_CGROUPS] = offsetof(struct store_contents, cgroups),
	[STORE_FRAMES] = offsetof(struct store_contents, frames),
	[STORE_STACKS] = offsetof(struct store_contents, stacks),
};

static void *vector_of(struct store_reader *reader, enum store_table table)
{
	return (char *)&reader->contents + vector_offsets[table];
}

static struct error *read_uuid(struct store_reader *reader)
{
	_cleanup_(sqlite3_finalizep) sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(reader->db, "SELECT uuid FROM session", -1, &statement, NULL))
		return database_error(reader->db, "read");

	const unsigned char *uuid =
		sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_text(statement, 0) : NULL;
	reader->contents.uuid = arena_strdup(&reader->strings, uuid ? (const char *)uuid : "");
	return NULL;
}

struct error *store_reader_open(const char *path, struct store_reader **ret)
{
	_cleanup_(store_reader_closep) struct store_reader *reader = xcalloc(1, sizeof(*reader));
	bool blank = false;

	struct error *err = database_open(path, SQLITE_OPEN_READONLY, &reader->db);
	if (!err)
		err = database_check_format(reader->db, &blank);
	if (!err && blank) {
		err = error_hint(error_new("the session %s is empty", path), "record again");
		err->errnum = ENODATA;
	}
	if (!err)
		err = read_uuid(reader);
	if (err)
		return err;
	/* Each page is read once. */
	sqlite3_exec(reader->db, "PRAGMA cache_size = -256", NULL, NULL, NULL);
	*ret = take_ptr(reader);
	return NULL;
}

void store_reader_close(struct store_reader *reader)
{
	if (!reader)
		return;
	sqlite3_close_v2(reader->db);
	for (enum store_table table = 0; table < STORE_COUNTS; table++)
		vec_free(vector_of(reader, table));
	arena_free(&reader->strings);
	free(reader);
}

const struct store_contents *store_reader_contents(const struct store_reader *reader)
{
	return &reader->contents;
}

/* False if the row is out of its place or holds what it cannot. */
static bool decode(struct store_reader *reader, enum store_table table, sqlite3_stmt *statement,
		   union store_row *row)
{
	int place = 1;

	for (const struct column *column = store_schema[table].columns; column->name;
	     column++, place++) {
		void *member = column_in(column, row);

		if (column->type == COLUMN_TEXT) {
			const char *text = (const char *)sqlite3_column_text(statement, place);

			*(const char **)member = text ? arena_strdup(&reader->strings, text) : NULL;
			continue;
		}

		int64_t number = sqlite3_column_int64(statement, place);
		if (column->type == COLUMN_I64)
			*(int64_t *)member = number;
		else if (number < 0 || number > UINT32_MAX)
			return false;
		else
			*(uint32_t *)member = (uint32_t)number;
	}
	return sqlite3_column_int64(statement, 0) == (int64_t)reader->sizes.rows[table] + 1 &&
	       schema_row_is_valid(table, row, &reader->sizes);
}

static void keep(struct store_reader *reader, enum store_table table, const union store_row *row)
{
	size_t row_size = store_schema[table].row_size;
	VEC(char) rows;

	memcpy(&rows, vector_of(reader, table), sizeof(rows));
	rows.items = vec_grown(rows.items, &rows.capacity, rows.count + 1, row_size);
	memcpy(rows.items + rows.count++ * row_size, row, row_size);
	memcpy(vector_of(reader, table), &rows, sizeof(rows));
}

static void fill_in_weight(const struct store_reader *reader, struct count_row *count)
{
	const struct event_row *event = &reader->contents.events.items[count->event - 1];

	if (!count->weight && !event->weighted)
		count->weight = count->count * MAX(event->period, 1);
}

static struct error *read_rows(struct store_reader *reader, enum store_table table, int64_t last,
			       store_count_fn *visit, void *context)
{
	_cleanup_free_ char *columns = schema_column_list(table);
	_cleanup_free_ char *sql = xformat(
		"SELECT id, %s FROM %s WHERE id > %" PRIu32 " AND id <= %" PRId64 " ORDER BY id",
		columns, store_schema[table].name, reader->sizes.rows[table], last);
	_cleanup_(sqlite3_finalizep) sqlite3_stmt *statement = NULL;
	union store_row row = { 0 };
	int result = sqlite3_prepare_v2(reader->db, sql, -1, &statement, NULL);

	if (result != SQLITE_OK)
		return database_error(reader->db, "read");
	while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
		if (!decode(reader, table, statement, &row))
			return error_hint(
				error_new("the session %s is damaged at row %" PRIu32 " of its %s",
					  sqlite3_db_filename(reader->db, "main"),
					  reader->sizes.rows[table] + 1, store_schema[table].name),
				"rows must not be changed or deleted; record again");
		reader->sizes.rows[table]++;
		if (table == STORE_WAITS) {
			reader->visit_wait(context, &row.wait);
			continue;
		}
		if (!visit) {
			keep(reader, table, &row);
			continue;
		}
		fill_in_weight(reader, &row.count);
		visit(context, &row.count);
	}
	return result == SQLITE_DONE ? NULL : database_error(reader->db, "read");
}

static struct error *read_table(struct store_reader *reader, enum store_table table,
				store_count_fn *visit, void *context)
{
	return read_rows(reader, table, INT64_MAX, visit, context);
}

/* 0 if it cannot be told, which reading that count will then explain. */
static uint32_t slice_of_count(const struct store_reader *reader, int64_t id)
{
	_cleanup_free_ char *sql = xformat("SELECT slice FROM counts WHERE id = %" PRId64, id);
	int64_t slice = 0;

	if (!database_number(reader->db, sql, &slice) || slice < 1 ||
	    slice > (int64_t)reader->contents.slices.count)
		return 0;
	return (uint32_t)slice;
}

/* One that can stand for all the slices of a span, or 0.  Only their batches are in order. */
static uint32_t common_slice(const struct store_reader *reader, const struct total *total,
			     void *context)
{
	const struct slice_row *slices = reader->contents.slices.items;
	uint32_t first = slice_of_count(reader, total->first);
	uint32_t last = slice_of_count(reader, total->last);

	if (!first || !last)
		return 0;
	while (first > 1 && slices[first - 2].batch == slices[first - 1].batch)
		first--;
	while (last < reader->contents.slices.count && slices[last].batch == slices[last - 1].batch)
		last++;
	return first <= last && reader->are_alike(context, first, last) ? first : 0;
}

/* Reads up to the end of the last span whose totals will do, with the other counts before it. */
static struct error *read_totals(struct store_reader *reader, store_count_fn *visit, void *context)
{
	_cleanup_(sqlite3_finalizep) sqlite3_stmt *statement = NULL;
	uint32_t *read = &reader->sizes.rows[STORE_COUNTS];
	int64_t first = 0, most = 0;
	uint32_t slice = 0;
	int result = SQLITE_DONE;

	if (!totals_select(reader->db, *read, &statement) ||
	    !database_number(reader->db, "SELECT max(id) FROM counts", &most))
		return database_error(reader->db, "read");
	while (statement && (result = sqlite3_step(statement)) == SQLITE_ROW) {
		struct total total = totals_row(statement);

		if (total.first == first && !slice)
			continue;
		if (total.first > *read && total.first <= total.last &&
		    total.last <= MIN(most, (int64_t)UINT32_MAX)) {
			struct error *err =
				read_rows(reader, STORE_COUNTS, total.first - 1, visit, context);
			if (err)
				return err;
			first = total.first;
			slice = common_slice(reader, &total, context);
			if (!slice)
				continue;
			*read = (uint32_t)total.last;
		}
		total.sum.slice = slice;
		if (total.first != first || total.last != *read ||
		    !schema_row_is_valid(STORE_COUNTS, &total.sum, &reader->sizes))
			return error_hint(
				error_new("the session %s has damaged totals",
					  sqlite3_db_filename(reader->db, "main")),
				"reports can do without them: run DROP TABLE totals in sqlite3");
		fill_in_weight(reader, &total.sum);
		visit(context, &total.sum);
	}
	return result == SQLITE_DONE ? NULL : database_error(reader->db, "read");
}

static struct error *begin(struct store_reader *reader)
{
	if (sqlite3_exec(reader->db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
		return database_error(reader->db, "read");
	return NULL;
}

static struct error *end(struct store_reader *reader, struct error *outcome)
{
	sqlite3_exec(reader->db, "ROLLBACK", NULL, NULL, NULL);
	return outcome;
}

static struct error *count_hits(struct store_reader *reader)
{
	_cleanup_(sqlite3_finalizep) sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(reader->db, "SELECT max(id) FROM hits", -1, &statement, NULL) ||
	    sqlite3_step(statement) != SQLITE_ROW)
		return database_error(reader->db, "read");
	reader->sizes.rows[STORE_HITS] = (uint32_t)sqlite3_column_int64(statement, 0);
	return NULL;
}

struct error *store_reader_advance(struct store_reader *reader, store_count_fn *visit,
				   void *context)
{
	struct error *err = begin(reader);

	for (enum store_table table = 0; !err && table < STORE_COUNTS; table++)
		err = read_table(reader, table, NULL, NULL);
	if (!err && visit && reader->are_alike)
		err = read_totals(reader, visit, context);
	if (!err && visit)
		err = read_table(reader, STORE_COUNTS, visit, context) ?: count_hits(reader);
	if (!err && visit && reader->visit_wait)
		err = read_table(reader, STORE_WAITS, NULL, context);
	return end(reader, err);
}

void store_reader_allow_totals(struct store_reader *reader, store_alike_fn *are_alike)
{
	reader->are_alike = are_alike;
}

void store_reader_want_waits(struct store_reader *reader, store_wait_fn *visit)
{
	reader->visit_wait = visit;
}

struct error *store_reader_visit_hits(struct store_reader *reader, store_hit_fn *visit,
				      void *context)
{
	static const char sql[] = "SELECT time, event, thread, cpu, cgroup, stack, json(arguments) "
				  "FROM hits WHERE id <= ? ORDER BY time, id";
	_cleanup_(sqlite3_finalizep) sqlite3_stmt *statement = NULL;
	int result = sqlite3_prepare_v2(reader->db, sql, -1, &statement, NULL);

	if (result != SQLITE_OK)
		return database_error(reader->db, "read");
	sqlite3_bind_int64(statement, 1, reader->sizes.rows[STORE_HITS]);
	while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
		struct hit_row hit = {
			.time = sqlite3_column_int64(statement, 0),
			.event = (uint32_t)sqlite3_column_int64(statement, 1),
			.thread = (uint32_t)sqlite3_column_int64(statement, 2),
			.cpu = (uint32_t)sqlite3_column_int64(statement, 3),
			.cgroup = (uint32_t)sqlite3_column_int64(statement, 4),
			.stack = (uint32_t)sqlite3_column_int64(statement, 5),
			.arguments = (const char *)sqlite3_column_text(statement, 6),
		};

		if (!hit.stack || !schema_row_is_valid(STORE_HITS, &hit, &reader->sizes))
			return error_hint(error_new("the session %s has a damaged hit",
						    sqlite3_db_filename(reader->db, "main")),
					  "rows must not be changed or deleted; record again");
		visit(context, &hit);
	}
	return result == SQLITE_DONE ? NULL : database_error(reader->db, "read");
}

void store_reader_let_go(struct store_reader *reader)
{
	sqlite3_close_v2(take_ptr(reader->db));
}

struct error *store_reader_take_up(struct store_reader *reader, const char *path)
{
	_cleanup_(store_reader_closep) struct store_reader *fresh = NULL;
	struct error *err = store_reader_open(path, &fresh);

	if (err)
		return err;
	if (!streq(fresh->contents.uuid, reader->contents.uuid))
		return error_os(ESTALE, "the session %s has been replaced", path);
	store_reader_let_go(reader);
	reader->db = take_ptr(fresh->db);
	return NULL;
}

/* Past the last count that the contents cover, one more than their last batch. */
static bool find_batch_of_count(struct store_reader *reader, int64_t id, uint32_t *ret)
{
	const struct store_contents *contents = &reader->contents;
	_cleanup_free_ char *sql = xformat("SELECT slice FROM counts WHERE id = %" PRId64, id);
	int64_t slice;

	if (!database_number(reader->db, sql, &slice))
		return false;
	*ret = slice > 0 && (uint64_t)slice <= contents->slices.count
		       ? contents->slices.items[slice - 1].batch
		       : contents->batches.count + 1;
	return true;
}

/* Counts lie in the order of their batches, so halving finds the place without an index. */
static bool count_before_batch(struct store_reader *reader, uint32_t batch, int64_t *ret)
{
	int64_t most;
	uint32_t found;

	if (!database_number(reader->db, "SELECT max(id) FROM counts", &most))
		return false;
	most = MIN(most, (int64_t)UINT32_MAX);
	for (*ret = 0; *ret < most;) {
		int64_t middle = (*ret + most + 1) / 2;

		if (!find_batch_of_count(reader, middle, &found))
			return false;
		if (found < batch)
			*ret = middle;
		else
			most = middle - 1;
	}
	return true;
}

struct error *store_reader_measure_batches(struct store_reader *reader, uint32_t first,
					   uint32_t counts, uint32_t *ret_last)
{
	int64_t before;

	if (!count_before_batch(reader, first, &before) ||
	    !find_batch_of_count(reader, before + counts, ret_last))
		return database_error(reader->db, "read");
	*ret_last = MIN(MAX(*ret_last, first), reader->contents.batches.count);
	return NULL;
}

struct error *store_reader_visit_batches(struct store_reader *reader, uint32_t first, uint32_t last,
					 store_count_fn *visit, void *context)
{
	int64_t before, through;

	if (!count_before_batch(reader, first, &before) ||
	    !count_before_batch(reader, last + 1, &through))
		return database_error(reader->db, "read");
	reader->sizes.rows[STORE_COUNTS] = (uint32_t)before;
	return read_rows(reader, STORE_COUNTS, through, visit, context);
}

/* tables is in order, and ends with STORE_TABLE_COUNT. */
static struct error *read_only(struct store_reader *reader, const enum store_table *tables)
{
	struct error *err = begin(reader);

	for (; !err && *tables != STORE_TABLE_COUNT; tables++)
		err = read_table(reader, *tables, NULL, NULL);
	return end(reader, err);
}

struct error *store_reader_read_images(struct store_reader *reader)
{
	return read_only(reader,
			 (enum store_table[]){ STORE_RUNS, STORE_IMAGES, STORE_TABLE_COUNT });
}

struct error *store_reader_read_losses(struct store_reader *reader)
{
	return read_only(reader, (enum store_table[]){ STORE_RUNS, STORE_EVENTS, STORE_BATCHES,
						       STORE_LOSSES, STORE_TABLE_COUNT });
}

static struct error *copy_into(struct store_reader *reader, const char *path)
{
	_cleanup_(sqlite3_close_v2p) sqlite3 *copy = NULL;
	struct error *err = database_open(path, SQLITE_OPEN_READWRITE, &copy);
	if (err)
		return err;

	sqlite3_backup *backup = sqlite3_backup_init(copy, "main", reader->db, "main");
	if (!backup)
		return database_error(copy, "write");

	int result = sqlite3_backup_step(backup, -1);
	if (sqlite3_backup_finish(backup) != SQLITE_OK || result != SQLITE_DONE ||
	    sqlite3_exec(copy, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL) != SQLITE_OK)
		return database_error(copy, "write");
	return NULL;
}

struct error *store_reader_copy(struct store_reader *reader, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_os(errno, "cannot create %s", path);
	close(fd);

	struct error *err = copy_into(reader, path);
	if (err)
		unlink(path);
	return err;
}

struct image image_of_row(const struct image_row *row)
{
	return (struct image){
		.kind = image_kind_from_name(row->kind),
		.path = row->path,
		.identity = row->identity,
		.size = row->size,
		.modified = row->modified,
		.problem = row->problem,
	};
}
