#include "lib/symbol/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

enum {
	DEFAULT_PATIENCE_SECONDS = 10
};

#define QUIET_TIME NS_PER_SECOND
#define REDRAW_TIME (200 * NS_PER_MS)

/* The library brings libcurl and dozens more with it, so it is loaded only when it is needed. */
struct debuginfod_session {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo;
	__typeof__(debuginfod_find_executable) *find_executable;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
	__typeof__(debuginfod_get_url) *get_url;
	debuginfod_client *client;
	int64_t patience;
};

struct download {
	const struct debuginfod_session *session;
	const char *label;
	int64_t next_message, last_news;
	long bytes;
	bool announced, drawn, timed_out;
};

/* The library calls back in the thread that made the request. */
static __thread struct download *current;

static void show_progress(struct download *download, long done, long total)
{
	if (!download->announced)
		log_note("downloading debug data for %s", download->label);
	download->announced = true;
	if (done <= 0 || !isatty(STDERR_FILENO))
		return;
	fprintf(stderr, "\r\033[K%.1f", (double)done / MIB(1));
	if (total > 0)
		fprintf(stderr, " of %.1f", (double)total / MIB(1));
	fputs(" MiB", stderr);
	download->drawn = true;
}

/* Until a server answers, there is no URL and done counts calls. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (current->session->get_url(client) && done != current->bytes) {
		current->bytes = done;
		current->last_news = now;
	}
	if (now >= current->next_message) {
		show_progress(current, current->bytes, total);
		current->next_message = now + REDRAW_TIME;
	}
	current->timed_out = now - current->last_news > current->session->patience;
	return current->timed_out;
}

static int64_t read_patience(void)
{
	const char *text = getenv("DEBUGINFOD_TIMEOUT");
	uint64_t seconds;

	if (!text || !parse_u64(text, &seconds))
		seconds = DEFAULT_PATIENCE_SECONDS;
	return seconds && seconds < INT32_MAX ? (int64_t)seconds * NS_PER_SECOND : INT64_MAX;
}

static struct error *start_session(struct debuginfod_session **ret)
{
	_cleanup_free_ struct debuginfod_session *session = xcalloc(1, sizeof(*session));
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

#define LOAD(name) (session->name = dlsym(library, "debuginfod_" #name))
	if (!library || !LOAD(begin) || !LOAD(end) || !LOAD(find_debuginfo) ||
	    !LOAD(find_executable) || !LOAD(set_progressfn) || !LOAD(get_url))
		return error_hint(error_new("cannot use DEBUGINFOD_URLS: %s", dlerror()),
				  "install the package libdebuginfod1");
#undef LOAD
	session->client = session->begin();
	if (!session->client)
		return error_new("cannot use DEBUGINFOD_URLS: the client did not start");
	session->set_progressfn(session->client, on_progress);
	session->patience = read_patience();
	*ret = take_ptr(session);
	return NULL;
}

static struct error *request(struct debuginfod_session *session, enum debuginfod_item item,
			     const char *build_id, const char *label, char **ret)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct download download = {
		.label = label,
		.session = session,
		.next_message = now + QUIET_TIME,
		.last_news = now,
	};

	current = &download;
	int fd = (item == DEBUGINFOD_EXECUTABLE ? session->find_executable
						: session->find_debuginfo)(
		session->client, (const unsigned char *)build_id, 0, ret);
	current = NULL;
	if (download.drawn)
		fputs("\r\033[K", stderr);
	if (fd >= 0)
		close(fd);
	if (!download.timed_out && (fd >= 0 || fd == -ENOENT || fd == -EFBIG))
		return NULL;

	int errnum = download.timed_out || fd == -ETIME ? ETIMEDOUT : -fd;
	return error_hint(
		error_os(errnum, "no debug data for %s from debuginfod", label),
		"it is not asked again; check DEBUGINFOD_URLS, or raise DEBUGINFOD_TIMEOUT");
}

bool debuginfod_is_configured(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

char *debuginfod_fetch(struct debuginfod *client, enum debuginfod_item item, const char *build_id,
		       const char *label)
{
	char *path = NULL;

	if (client->given_up || !debuginfod_is_configured())
		return NULL;

	struct error *err = client->session ? NULL : start_session(&client->session);
	if (client->session)
		err = request(client->session, item, build_id, label, &path);
	if (err) {
		log_error_as_warning(err);
		client->given_up = true;
	}
	return path;
}

void debuginfod_close(struct debuginfod *client)
{
	if (client->session)
		client->session->end(client->session->client);
	free(take_ptr(client->session));
}
