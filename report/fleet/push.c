#include "report/fleet/push.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "lib/store/folder.h"
#include "lib/store/rotated.h"
#include "report/fleet/clickhouse.h"
#include "report/fleet/sink.h"

#define FIRST_PAUSE (200 * NS_PER_MS)
#define LONGEST_PAUSE (30 * NS_PER_SECOND)

enum {
	MOST_LABELS = 20, /* Pyroscope takes 30, with sonde's and its own */
	LONGEST_LABEL = 1024,
};

/* Known by its UUID, since rotation and saving change its name. */
struct session {
	const char *key;
	bool bystander; /* it was not asked for, so it is sent only if that has been begun */
	bool recalled;
	struct sink_mark mark;
	struct feed *feed; /* kept between rounds while it is unfinished, for its names */
	bool seen;	   /* in this round */
};

/* A file that no writer has open, and that needs no more work while it stays as it is. */
struct settled_file {
	struct {
		uint64_t inode;
		int64_t changed;
	} key;
};

struct pusher {
	const struct push_job *job;
	struct profile_request request;
	struct server server;
	struct sink *sink;
	struct strset uuids;
	struct table sessions, settled;
	int signals;	       /* when following */
	bool unsettled;	       /* a session moved during this round */
	size_t unreadable;     /* sessions */
	int64_t last_progress; /* on CLOCK_MONOTONIC */
	int64_t pause;	       /* before the next try; 0 while all goes well */
};

static void pusher_free(struct pusher *pusher)
{
	table_for_each(struct session, session, &pusher->sessions)
		feed_close(session->feed);
	if (pusher->sink)
		pusher->sink->close(pusher->sink);
	table_free(&pusher->sessions);
	table_free(&pusher->settled);
	strset_free(&pusher->uuids);
	server_free(&pusher->server);
	closep(&pusher->signals);
}

struct error *push_add_label(struct push_job *job, const char *text)
{
	static const char *const taken[] = { "host", "service", "service_name", "event" };
	const char *equals = strchrnul(text, '=');
	_cleanup_free_ char *name = xmemdup0(text, (size_t)(equals - text));
	bool in_use = skip_prefix(name, "__");

	if (!is_plain_word(name) || !*equals || !equals[1] || strlen(text) > LONGEST_LABEL)
		return error_hint(error_usage("invalid label '%s'", text),
				  "it is NAME=VALUE in at most %d bytes, and NAME has letters, "
				  "digits and underscores",
				  LONGEST_LABEL);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		in_use |= streq(name, taken[i]);
	if (in_use || spec_lists_name(&job->label_names, name))
		return error_hint(error_usage("there is already a label '%s'", name),
				  "choose another name; --host and --service set those two");
	if (job->label_names.count == MOST_LABELS)
		return error_hint(error_usage("too many labels"), "give at most %d", MOST_LABELS);
	vec_push(&job->label_names, take_ptr(name));
	vec_push(&job->label_values, xstrdup(equals + 1));
	return NULL;
}

/* Root keeps only the right to read, and that only for a folder of another user's. */
static struct error *give_up_capabilities(const char *folder)
{
	struct stat status;
	bool foreign = geteuid() == 0 && stat(folder, &status) == 0 && status.st_uid != 0;
	cap_t none = cap_init(), reading = cap_from_text("cap_dac_read_search=ep");
	bool done = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		    ((foreign && cap_set_proc(reading) == 0) || cap_set_proc(none) == 0);
	int errnum = errno;

	cap_free(none);
	cap_free(reading);
	return done ? NULL : error_os(errnum, "cannot give up capabilities");
}

static bool is_asked_for(const struct push_job *job, const char *name)
{
	if (job->spec.sessions.count)
		return spec_lists_name(&job->spec.sessions, name);
	return streq(name, SESSION_CURRENT) || rotated_end(name);
}

static struct session *session_of(struct pusher *pusher, const struct feed *feed)
{
	const char *uuid = strset_intern(&pusher->uuids, feed_contents(feed)->uuid);

	return table_insert(&pusher->sessions, &uuid, NULL);
}

/* Any session that turns up later has been the current one meanwhile. */
static void note_bystanders(struct pusher *pusher)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };

	folder_list_sessions(pusher->request.folder, &names);
	for (int asked_for = 0; asked_for <= 1; asked_for++)
		vec_for_each(name, &names) {
			_cleanup_free_ char *path =
				folder_session_path(pusher->request.folder, *name);
			_cleanup_(feed_closep) struct feed *feed = NULL;

			if (is_asked_for(pusher->job, *name) == asked_for)
				error_free(feed_open(&pusher->request, path, &feed));
			if (feed)
				session_of(pusher, feed)->bystander = !asked_for;
		}
}

static struct error *recall(struct pusher *pusher, struct session *session)
{
	struct error *err =
		pusher->sink->recall(pusher->sink, feed_contents(session->feed), &session->mark);

	if (err)
		return err;
	session->recalled = true;
	if (session->mark.sent || session->mark.begun)
		session->bystander &= pusher->job->again;
	if (pusher->job->again)
		session->mark = (struct sink_mark){ 0 };
	return NULL;
}

/* Returns the server's errors, and puts those of reading in *ret_unread. */
static struct error *push_session(struct pusher *pusher, const char *path, bool growing,
				  struct error **ret_unread)
{
	_cleanup_(feed_closep) struct feed *fresh = NULL;
	struct error *err = NULL;

	if ((*ret_unread = feed_open(&pusher->request, path, &fresh)))
		return NULL;

	struct session *session = session_of(pusher, fresh);
	session->seen = true;
	if (!session->feed)
		session->feed = take_ptr(fresh);
	*ret_unread = feed_advance(session->feed, path);

	size_t batches = *ret_unread ? 0 : feed_contents(session->feed)->batches.count;
	if (batches && !session->recalled)
		err = recall(pusher, session);
	while (!err && !session->bystander && session->mark.sent < batches) {
		const struct parcel *parcel;
		struct sink_mark *mark = &session->mark, before = *mark;

		*ret_unread = feed_parcel(session->feed, path, mark->sent, mark->begun, &parcel);
		if (*ret_unread)
			break;
		err = pusher->sink->send(pusher->sink, parcel, mark);
		if (mark->sent > before.sent || mark->parts > before.parts) {
			pusher->last_progress = clock_ns(CLOCK_MONOTONIC);
			pusher->pause = MIN(pusher->pause, FIRST_PAUSE);
		}
	}
	if (*ret_unread || (!err && !growing))
		feed_close(take_ptr(session->feed));
	return err;
}

static bool identify(const char *path, struct settled_file *ret)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return false;
	*ret = (struct settled_file){ { status.st_ino, timespec_ns(status.st_mtim) } };
	return true;
}

static struct error *push_file(struct pusher *pusher, const char *name)
{
	_cleanup_free_ char *path = folder_session_path(pusher->request.folder, name);
	_cleanup_(error_freep) struct error *unread = NULL;
	const struct push_job *job = pusher->job;
	bool growing = job->follow && streq(name, SESSION_CURRENT);
	struct settled_file file = { 0 }, after;

	if ((job->spec.sessions.count && !is_asked_for(job, name)) ||
	    (identify(path, &file) && table_find(&pusher->settled, &file.key)))
		return NULL;

	struct error *err = push_session(pusher, path, growing, &unread);
	if (err)
		return err;
	if (unread && (unread->errnum == ESTALE || unread->errnum == EBUSY ||
		       !identify(path, &after) || after.key.inode != file.key.inode)) {
		pusher->unsettled = true;
		return NULL;
	}
	/* The daemon is just beginning it. */
	if (unread && unread->errnum == ENODATA && streq(name, SESSION_CURRENT))
		return NULL;
	if (unread && is_asked_for(job, name)) {
		pusher->unreadable++;
		log_error_as_warning(take_ptr(unread));
	}
	if (!growing)
		table_insert(&pusher->settled, &file.key, NULL);
	return NULL;
}

static void forget_removed_sessions(struct pusher *pusher)
{
	table_for_each(struct session, session, &pusher->sessions) {
		if (session->seen || !session->feed)
			continue;
		if (!session->bystander &&
		    session->mark.sent < feed_contents(session->feed)->batches.count)
			log_warning("the session %s was removed before all of it was sent",
				    session->key);
		feed_close(take_ptr(session->feed));
	}
}

static bool same_names(const string_vec *a, const string_vec *b)
{
	for (size_t i = 0; i < MIN(a->count, b->count); i++)
		if (!streq(a->items[i], b->items[i]))
			return false;
	return a->count == b->count;
}

/* The current session goes last, since older ones are the first to be removed. */
static struct error *push_round(struct pusher *pusher)
{
	_cleanup_(string_vec_free) string_vec names = { 0 }, after = { 0 };
	struct error *err = NULL;

	pusher->unsettled = false;
	table_for_each(struct session, session, &pusher->sessions)
		session->seen = false;
	folder_list_sessions(pusher->request.folder, &names);
	for (int current = 0; current <= 1; current++)
		vec_for_each(name, &names)
			if (!err && streq(*name, SESSION_CURRENT) == current)
				err = push_file(pusher, *name);
	folder_list_sessions(pusher->request.folder, &after);
	pusher->unsettled |= !same_names(&names, &after);
	if (!err && !pusher->unsettled)
		forget_removed_sessions(pusher);
	return err;
}

/* From a half to the whole, so that hosts which failed together do not come back together. */
static int64_t jittered(int64_t pause)
{
	uint64_t random = 0;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		return pause;
	return pause - (int64_t)(random % (uint64_t)(pause / 2 + 1));
}

/* False if an ending signal came.  It stays pending, which bounds the last round: see http.h. */
static bool rest(const struct pusher *pusher, int64_t length)
{
	struct pollfd signals = { .fd = pusher->signals, .events = POLLIN };

	return poll(&signals, 1, ms_until(clock_ns(CLOCK_MONOTONIC) + length)) <= 0;
}

/* Frees err if it is worth another try, and sets the pause before that. */
static struct error *bear(struct pusher *pusher, struct error *err)
{
	const struct push_job *job = pusher->job;
	int64_t left =
		job->follow ? INT64_MAX
			    : job->retry_for - (clock_ns(CLOCK_MONOTONIC) - pusher->last_progress);

	if (err->errnum != EAGAIN)
		return err;
	if (left <= 0)
		return error_hint(err, "nothing is lost: the next push goes on from here");
	if (!pusher->pause)
		log_warning("%s; trying again", err->message);
	pusher->pause = MIN(MIN(MAX(pusher->pause * 2, FIRST_PAUSE), LONGEST_PAUSE), left);
	error_free(err);
	return NULL;
}

static struct error *push_rounds(struct pusher *pusher)
{
	const struct push_job *job = pusher->job;

	pusher->last_progress = clock_ns(CLOCK_MONOTONIC);
	for (bool ending = false;;) {
		struct error *err = push_round(pusher);

		if (err && (err->errnum == EINTR || (ending && err->errnum == EAGAIN))) {
			error_free(err);
			log_note("stopped before all was sent; the next push goes on from here");
			return NULL;
		}
		if (err) {
			if ((err = bear(pusher, err)))
				return err;
			ending = !rest(pusher, jittered(pusher->pause));
			continue;
		}
		if (pusher->pause)
			log_note("%s answers again", pusher->server.name);
		pusher->pause = 0;
		if (ending || (!job->follow && !pusher->unsettled))
			return NULL;
		ending = !rest(pusher,
			       pusher->unsettled ? MIN(FIRST_PAUSE, job->interval) : job->interval);
	}
}

static struct error *check_folder(const struct push_job *job)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	struct error *err = profile_find_sessions(job->request.folder, &job->spec, &names);

	if (!err)
		return NULL;
	/* Between a rotation or a save and the next start, there is no current session. */
	folder_list_sessions(job->request.folder, &names);
	bool found = false;
	vec_for_each(name, &names)
		found |= !job->spec.sessions.count && rotated_end(*name);
	if (!found && (!job->follow || (access(job->request.folder, R_OK) != 0 && errno != ENOENT)))
		return err;
	if (!found)
		log_note("waiting for a session in %s", job->request.folder);
	error_free(err);
	return NULL;
}

static struct error *conclude(const struct pusher *pusher)
{
	const struct sink *sink = pusher->sink;

	if (sink->samples_sent)
		log_note("sent %" PRIu64 " samples to %s", sink->samples_sent, pusher->server.name);
	else if (!sink->samples_too_old && !pusher->unreadable)
		log_note("no new samples for %s", pusher->server.name);
	if (pusher->job->follow)
		return NULL;
	if (sink->samples_too_old)
		return error_hint(error_new("%" PRIu64 " samples were too old to be sent",
					    sink->samples_too_old),
				  "if the server takes older ones, use --max-age with --again");
	if (pusher->unreadable)
		return error_new("%zu of the sessions could not be read", pusher->unreadable);
	return NULL;
}

struct error *push_run(const struct push_job *job)
{
	_cleanup_(pusher_free) struct pusher pusher = {
		.job = job,
		.request = job->request,
		.sessions = TABLE_OF(struct session),
		.settled = TABLE_OF(struct settled_file),
		.signals = -1,
	};
	struct error *err = server_parse(job->url, &pusher.server)
				    ?: give_up_capabilities(job->request.folder) ?: check_folder(job);

	if (err)
		return err;
	if (job->follow && (pusher.signals = catch_ending_signals(NULL)) < 0)
		return error_os(errno, "cannot catch signals");
	pusher.request.keep = PROFILE_CALLERS | PROFILE_LINES;
	pusher.request.demangle = DEMANGLE_NORMAL;
	err = (pusher.server.kind == SERVER_CLICKHOUSE
		       ? clickhouse_sink_open
		       : pyroscope_sink_open)(&pusher.server, job, &pusher.sink);
	if (err)
		return err;
	note_bystanders(&pusher);
	return push_rounds(&pusher) ?: conclude(&pusher);
}

struct error *push_print_schema(FILE *out, const char *url, const char *cluster)
{
	_cleanup_(server_free) struct server server = { 0 };
	struct error *err = server_parse(url, &server);

	if (err)
		return err;
	if (server.kind != SERVER_CLICKHOUSE)
		return error_hint(error_usage("Pyroscope has no schema"),
				  "give a clickhouse:// URL");
	if (cluster && !is_plain_word(cluster))
		return error_hint(error_usage("invalid cluster '%s'", cluster),
				  "its name has letters, digits and underscores");
	clickhouse_print_schema(out, server.database, cluster);
	return NULL;
}
