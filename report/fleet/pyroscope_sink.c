/*
 * Pyroscope cannot be asked what it has, so a file notes each request that it has taken.  It adds
 * up all that it gets, except that of profiles with the same labels and millisecond it keeps only
 * one.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sha1.h>
#include <sys/file.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "report/fleet/http.h"
#include "report/fleet/pyroscope_profile.h"
#include "report/fleet/sink.h"

#define PROFILE_SPAN (10 * NS_PER_SECOND)

enum {
	LONGEST_VALUE = 2048
};

struct pyroscope_sink {
	struct sink sink;
	const struct push_job *job;
	struct http *http;
	char *state_dir; /* for this server, folder and host */
	int lock;
};

/* The new samples of one stack in one profile. */
struct share {
	struct {
		int64_t time;
		const char *service;
		uint32_t event, stack;
	} key;
	uint64_t count, weight;
};

static char *hash_of(const char *text)
{
	return SHA1Data((const uint8_t *)text, strlen(text), xmalloc(SHA1_DIGEST_STRING_LENGTH));
}

static char *mark_path(const struct pyroscope_sink *self, const struct store_contents *contents)
{
	_cleanup_free_ char *name = pyroscope_word(contents->uuid, "-");

	return xformat("%s/%s", self->state_dir, name);
}

static struct error *recall(struct sink *sink, const struct store_contents *contents,
			    struct sink_mark *ret)
{
	_cleanup_free_ char *path = mark_path((struct pyroscope_sink *)sink, contents);
	_cleanup_free_ char *line = file_read_line(path);
	_cleanup_(string_vec_free) string_vec words = { 0 };
	uint64_t sent, begun, parts, stamp = 0;

	*ret = (struct sink_mark){ 0 };
	if (!line && access(path, F_OK) != 0)
		return NULL;
	split_list(line ?: "", ' ', &words);
	if (words.count < 3 || !parse_u64(words.items[0], &sent) ||
	    !parse_u64(words.items[1], &begun) || !parse_u64(words.items[2], &parts) ||
	    (words.count > 3 && !parse_u64(words.items[3], &stamp)))
		return error_hint(error_new("cannot tell from %s what has been sent", path),
				  "remove it to send that session again, which may count twice");
	*ret = (struct sink_mark){ sent, begun, parts, stamp };
	return NULL;
}

static struct error *remember(const struct pyroscope_sink *self, const struct parcel *parcel,
			      const struct sink_mark *mark)
{
	_cleanup_free_ char *path = mark_path(self, parcel->contents);
	_cleanup_free_ char *line = xformat("%u %u %u %" PRIu64 "\n", mark->sent, mark->begun,
					    mark->parts, mark->stamp);

	return file_replace(path, line, strlen(line), 0600);
}

static int compare_profiles(const struct share *a, const struct share *b)
{
	return COMPARE(a->key.time, b->key.time)     ?:
	       COMPARE(a->key.event, b->key.event) ?:
						     strcmp(a->key.service, b->key.service);
}

/* The shares lie in one array, in an order that every run of sonde repeats. */
static int compare_shares(const void *a, const void *b)
{
	const struct share *left = *(const struct share *const *)a;
	const struct share *right = *(const struct share *const *)b;

	return compare_profiles(left, right) ?: COMPARE(left, right);
}

/* The name has no escapes, so what would end a value is replaced. */
static void append_label(char **name, char lead, const char *key, const char *value)
{
	_cleanup_free_ char *clean = pyroscope_text(*value ? value : "unknown", LONGEST_VALUE);

	for (char *at = clean; (at = strpbrk(at, ",{}"));)
		*at = '_';
	append_format(name, "%c%s=%s", lead, key, clean);
}

static char *target_of(const struct push_job *job, const struct parcel *parcel,
		       const struct share *share)
{
	_cleanup_free_ char *name =
		pyroscope_word(*share->key.service ? share->key.service : "unknown", "./-");

	append_label(&name, '{', "host", sink_host(job, parcel->contents));
	append_label(&name, ',', "event",
		     parcel->contents->events.items[share->key.event - 1].name);
	for (size_t i = 0; i < job->label_names.count; i++)
		append_label(&name, ',', job->label_names.items[i], job->label_values.items[i]);
	append_format(&name, "}");

	_cleanup_free_ char *escaped = http_escaped(name);
	return xformat("/ingest?format=pprof&spyName=sonde&name=%s&from=%" PRId64 "&until=%" PRId64,
		       escaped, share->key.time / NS_PER_SECOND,
		       (share->key.time + PROFILE_SPAN) / NS_PER_SECOND);
}

static struct error *ingest(struct pyroscope_sink *self, const struct parcel *parcel,
			    const struct share *share, const protobuf *message)
{
	_cleanup_free_ char *target = target_of(self->job, parcel, share);
	_cleanup_(http_reply_free) struct http_reply reply = { 0 };
	struct http_request request = { target, message->items, message->count, HTTP_GZIP_FILE };
	struct error *err = http_post(self->http, &request, &reply);

	if (err || reply.status / 100 == 2)
		return err;
	return http_refusal(self->http, &reply,
			    reply.status >= 500 || reply.status == 408 || reply.status == 429);
}

/* The spans of the profiles are counted from the parcel's earliest slice. */
static void sum_shares(const struct push_job *job, const struct parcel *parcel,
		       struct table *shares)
{
	int64_t earliest = INT64_MAX;

	table_for_each(const struct parcel_row, row, &parcel->rows)
		earliest = MIN(earliest, MAX(row->key.time, 0));
	table_for_each(const struct parcel_row, row, &parcel->rows) {
		int64_t time = MAX(row->key.time, 0);
		struct share wanted = { .key = { time - (time - earliest) % PROFILE_SPAN,
						 job->service ?: row->service, row->key.event,
						 row->named_stack } };
		struct share *share = table_insert(shares, &wanted.key, NULL);

		share->count += row->new_count;
		share->weight += row->new_weight;
	}
}

/* The server has no place for losses. */
static void warn_of_losses(const struct parcel *parcel)
{
	uint64_t lost[LOSS_CAUSE_LIMIT] = { 0 };

	vec_for_each(loss, &parcel->contents->losses)
		if (loss->batch >= parcel->first_batch && loss->batch <= parcel->last_batch)
			lost[loss->cause < LOSS_CAUSE_LIMIT ? loss->cause : 0] += loss->count;
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++) {
		_cleanup_free_ char *text = lost[cause] ? loss_describe(cause, lost[cause]) : NULL;

		if (text)
			log_warning("%s, which Pyroscope will not show", text);
	}
}

/* Sends the profile that starts at *next, unless the mark has it, and steps over its shares. */
static struct error *send_part(struct pyroscope_sink *self, const struct parcel *parcel,
			       const struct share ***next, const struct share **end, bool is_new,
			       uint64_t *stamp)
{
	const struct share *first = **next;
	_cleanup_(pyroscope_profile_free) struct pyroscope_profile profile = {
		.names = parcel->names,
		.event = &parcel->contents->events.items[first->key.event - 1],
	};
	uint64_t samples = 0;

	for (; *next < end && !compare_profiles(first, **next) &&
	       !pyroscope_profile_is_full(&profile);
	     ++*next) {
		const struct share *share = **next;

		pyroscope_profile_add(&profile, share->key.stack, share->count, share->weight);
		samples += share->count;
	}
	if (!is_new)
		return NULL;

	/* A sixtieth is left for the way there, and for clocks that differ. */
	if (clock_ns(CLOCK_REALTIME) - first->key.time > self->job->max_age / 60 * 59) {
		self->sink.samples_too_old += samples;
		return NULL;
	}

	/* The parts of a split profile, and of a slice that spans two rounds, must differ in time.
	 */
	uint64_t time = MAX((uint64_t)(first->key.time / NS_PER_MS), *stamp + 1);
	pyroscope_profile_finish(&profile, (int64_t)(time * NS_PER_MS), PROFILE_SPAN);

	struct error *err = ingest(self, parcel, first, &profile.message);
	if (err)
		return err;
	self->sink.samples_sent += samples;
	*stamp = time;
	return NULL;
}

static struct error *send_parcel(struct sink *sink, const struct parcel *parcel,
				 struct sink_mark *mark)
{
	struct pyroscope_sink *self = (struct pyroscope_sink *)sink;
	_cleanup_(table_free) struct table shares = TABLE_OF(struct share);
	_cleanup_vec_ VEC(const struct share *) order = { 0 };
	uint64_t too_old = sink->samples_too_old;
	struct error *err = NULL;

	sum_shares(self->job, parcel, &shares);
	vec_reserve(&order, shares.count);
	table_for_each(const struct share, share, &shares)
		vec_push(&order, share);
	vec_sort(&order, compare_shares);

	const struct share **next = order.items, **end = next + order.count;
	for (uint32_t part = 0; !err && next < end; part++) {
		err = send_part(self, parcel, &next, end, part >= mark->parts, &mark->stamp);
		if (!err && part >= mark->parts) {
			mark->begun = parcel->last_batch;
			mark->parts = part + 1;
			err = remember(self, parcel, mark);
		}
	}
	if (sink->samples_too_old > too_old && self->job->follow)
		log_warning("%" PRIu64 " samples were too old for Pyroscope; see --max-age",
			    sink->samples_too_old - too_old);
	if (err)
		return err;
	warn_of_losses(parcel);
	*mark = (struct sink_mark){ .sent = parcel->last_batch, .stamp = mark->stamp };
	return remember(self, parcel, mark);
}

static void close_sink(struct sink *sink)
{
	struct pyroscope_sink *self = (struct pyroscope_sink *)sink;

	http_close(self->http);
	closep(&self->lock);
	free(self->state_dir);
	free(self);
}

static char *default_state_dir(const char *folder)
{
	const char *service = getenv("STATE_DIRECTORY"), *state = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	if (service && *service)
		return xmemdup0(service, strcspn(service, ":"));
	if (state && *state)
		return xformat("%s/sonde", state);
	return home && *home ? xformat("%s/.local/state/sonde", home) : xstrdup(folder);
}

/* Two pushes of the same sessions would each send everything. */
static struct error *lock_state(struct pyroscope_sink *self, const struct server *server)
{
	const struct push_job *job = self->job;
	_cleanup_free_ char *top =
		job->state_dir ? xstrdup(job->state_dir) : default_state_dir(job->request.folder);
	_cleanup_free_ char *destination =
		xformat("%s\n%s\n%s", server->name, server->tenant ?: "", job->host ?: "");
	_cleanup_free_ char *folder = path_absolute(job->request.folder);
	_cleanup_free_ char *name = hash_of(destination), *lock_name = hash_of(folder);

	self->state_dir = xformat("%s/pushed-%.16s", top, name);

	_cleanup_free_ char *path = xformat("%s/%.16s.lock", self->state_dir, lock_name);
	struct error *err = make_folders(self->state_dir, 0700);
	if (!err && (self->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) < 0)
		err = error_os(errno, "cannot create %s", path);
	if (err)
		return error_hint(err, "name a folder for what has been sent with --state-dir");
	if (flock(self->lock, LOCK_EX | LOCK_NB) != 0)
		return error_hint(
			error_new("another push is sending %s to %s", folder, server->name),
			"leave it to that one, or stop it");
	return NULL;
}

struct error *pyroscope_sink_open(const struct server *server, const struct push_job *job,
				  struct sink **ret)
{
	struct pyroscope_sink *self = xmalloc(sizeof(*self));

	*self = (struct pyroscope_sink){
		.sink = { .recall = recall, .send = send_parcel, .close = close_sink },
		.job = job,
		.lock = -1,
	};

	struct error *err = lock_state(self, server) ?: http_open(server, &self->http);
	if (err)
		close_sink(&self->sink);
	else
		*ret = &self->sink;
	return err;
}
