#include "report/fleet/feed.h"

#include <sys/stat.h>

#include "lib/base/parse.h"
#include "report/profile_build.h"
#include "report/session_names.h"

enum {
	COUNTS_IN_PARCEL = 200000
};

struct slice_lines {
	int64_t key; /* its time */
	uint32_t count;
};

struct feed {
	struct store_reader *reader;
	const struct store_contents *contents;
	ino_t inode; /* of the file that is being read */
	struct session_names names;
	VEC(uint32_t) stacks; /* the profile's id for each, or PROFILE_NONE */
	struct table slices;  /* those that the parcel's batches add to */
	struct parcel parcel;
};

struct error *feed_open(const struct profile_request *request, const char *path, struct feed **ret)
{
	_cleanup_(feed_closep) struct feed *feed = xcalloc(1, sizeof(*feed));

	struct error *err = store_reader_open(path, &feed->reader);
	if (err)
		return err;
	store_reader_let_go(feed->reader);
	feed->contents = store_reader_contents(feed->reader);
	feed->names = (struct session_names){ .profile = profile_create(request->demangle),
					      .contents = feed->contents,
					      .request = request,
					      .folder = request->folder };
	feed->slices = TABLE_OF(struct slice_lines);
	feed->parcel = (struct parcel){ .contents = feed->contents,
					.names = feed->names.profile,
					.rows = TABLE_OF(struct parcel_row) };
	*ret = take_ptr(feed);
	return NULL;
}

void feed_close(struct feed *feed)
{
	if (!feed)
		return;
	session_names_free(&feed->names);
	profile_destroy(feed->names.profile);
	vec_free(&feed->stacks);
	table_free(&feed->slices);
	table_free(&feed->parcel.rows);
	store_reader_close(feed->reader);
	free(feed);
}

const struct store_contents *feed_contents(const struct feed *feed)
{
	return feed->contents;
}

static ino_t inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

static struct error *start_reading(struct feed *feed, const char *path)
{
	feed->inode = inode_of(path);
	return store_reader_take_up(feed->reader, path);
}

/* SQLite finds a file's log by name, so after a rotation it may have read another session's. */
static struct error *end_reading(struct feed *feed, const char *path, struct error *outcome)
{
	store_reader_let_go(feed->reader);
	if (inode_of(path) == feed->inode)
		return outcome;
	error_free(outcome);
	return error_os(ESTALE, "the session %s was moved while it was read", path);
}

struct error *feed_advance(struct feed *feed, const char *path)
{
	const struct store_contents *contents = feed->contents;
	struct error *err =
		start_reading(feed, path) ?: store_reader_advance(feed->reader, NULL, NULL);

	if ((err = end_reading(feed, path, err)))
		return err;
	session_names_extend(&feed->names);
	while (feed->stacks.count < contents->stacks.count)
		vec_push(&feed->stacks, PROFILE_NONE);
	return NULL;
}

/* Notes the slices of the parcel's batches, and returns the first batch that has a part of one. */
static uint32_t find_slices(struct feed *feed)
{
	uint32_t earliest = feed->parcel.first_batch;

	table_free(&feed->slices);
	vec_for_each(slice, &feed->contents->slices)
		if (slice->batch >= feed->parcel.first_batch &&
		    slice->batch <= feed->parcel.last_batch)
			table_insert(&feed->slices, &slice->time, NULL);
	vec_for_each(slice, &feed->contents->slices)
		if (slice->batch < earliest && table_find(&feed->slices, &slice->time))
			earliest = slice->batch;
	return earliest;
}

static void add_count(void *context, const struct count_row *count)
{
	struct feed *feed = context;
	const struct slice_row *slice = &feed->contents->slices.items[count->slice - 1];
	struct slice_lines *lines = table_find(&feed->slices, &slice->time);
	struct parcel_row wanted = { .key = { slice->time, count->event, count->thread,
					      count->cgroup, count->stack } };
	bool added;

	if (!lines)
		return;

	struct parcel_row *row = table_insert(&feed->parcel.rows, &wanted.key, &added);
	if (added)
		row->line = lines->count++;
	row->batch = MAX(row->batch, slice->batch);
	row->count += count->count;
	row->weight += count->weight;
	if (slice->batch >= feed->parcel.first_batch) {
		row->new_count += count->count;
		row->new_weight += count->weight;
	}
}

static void drop_unchanged_rows(struct table *rows)
{
	for (size_t i = rows->count; i--;) {
		struct parcel_row row = *(struct parcel_row *)table_at(rows, i);

		if (!row.new_count && !row.new_weight)
			table_remove(rows, &row.key);
	}
}

/* A cut stack gets no marker here: its ending stands for that. */
static uint32_t name_stack(struct feed *feed, uint32_t id)
{
	const struct stack_row *rows = feed->contents->stacks.items;
	struct profile *profile = feed->names.profile;
	_cleanup_vec_ VEC(uint32_t) path = { 0 };
	uint32_t *known = feed->stacks.items, ending = 0;

	for (; id && known[id - 1] == PROFILE_NONE; id = rows[id - 1].parent) {
		vec_push(&path, id);
		ending = rows[id - 1].ending;
	}

	uint32_t node = id ? known[id - 1] : PROFILE_NONE;
	ending = id ? profile->stacks.items[node].ending : stack_end_from_number(ending);
	while (path.count) {
		id = path.items[--path.count];
		node = known[id - 1] = profile_add_stack(
			profile, node, session_names_frame(&feed->names, rows[id - 1].frame),
			ending);
	}
	return node;
}

/* The innermost systemd service of a cgroup, but not a user's manager, which holds all sorts. */
static const char *service_of_cgroup(struct profile *profile, const char *path)
{
	_cleanup_(string_vec_free) string_vec steps = { 0 };

	split_list(path, '/', &steps);
	for (size_t i = steps.count; i--;)
		if (ends_with(steps.items[i], ".service") &&
		    !skip_prefix(steps.items[i], "user@")) {
			*strrchr(steps.items[i], '.') = '\0';
			return profile_string(profile, steps.items[i]);
		}
	return NULL;
}

static void name_row(struct feed *feed, struct parcel_row *row)
{
	const struct store_contents *contents = feed->contents;
	const struct thread_row *thread = &contents->threads.items[row->key.thread - 1];
	struct profile *profile = feed->names.profile;

	row->named_stack = name_stack(feed, row->key.stack);
	row->program =
		thread->program ? session_names_image(&feed->names, thread->program) : PROFILE_NONE;
	row->process = session_names_process(&feed->names, thread);
	if (row->key.cgroup)
		row->service = service_of_cgroup(profile,
						 contents->cgroups.items[row->key.cgroup - 1].path);
	if (!row->service)
		row->service =
			thread->program ? profile->images.items[row->program].name : row->process;
}

struct error *feed_parcel(struct feed *feed, const char *path, uint32_t sent, uint32_t last,
			  const struct parcel **ret)
{
	struct parcel *parcel = &feed->parcel;
	struct error *err = start_reading(feed, path);

	table_free(&parcel->rows);
	parcel->first_batch = sent + 1;
	parcel->last_batch = MIN(last, feed->contents->batches.count);
	if (!err && last <= sent)
		err = store_reader_measure_batches(feed->reader, sent + 1, COUNTS_IN_PARCEL,
						   &parcel->last_batch);
	if (!err)
		err = store_reader_visit_batches(feed->reader, find_slices(feed),
						 parcel->last_batch, add_count, feed);
	if ((err = end_reading(feed, path, err)))
		return err;
	drop_unchanged_rows(&parcel->rows);
	table_for_each(struct parcel_row, row, &parcel->rows)
		name_row(feed, row);
	session_names_resolve(&feed->names, true, &(struct progress){ 0 });
	*ret = parcel;
	return NULL;
}
