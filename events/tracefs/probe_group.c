#include "events/tracefs/probe_group.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>

#include "events/event.h"
#include "events/tracefs/tracefs.h"
#include "lib/base/log.h"
#include "lib/base/remedy.h"

enum {
	/* Calls that may be inside a function with a kretprobe at once: the kernel's most. */
	KRETPROBE_INSTANCES = 4096,
	REMOVAL_TRIES = 100,
	REMOVAL_PAUSE_US = 20000,
};

/* Any file of tracefs would do.  An owner locks the byte whose offset is its identity. */
static const char lock_file[] = "README";

struct probe_group {
	int tracefs, lock;
	char *name;
	unsigned event_count;
	VEC(int) held;
};

static const char *definitions_file(bool kernel)
{
	return kernel ? "kprobe_events" : "uprobe_events";
}

/* 0, or the errno.  Without O_APPEND, opening could remove the probes of every tool. */
static int write_command(int tracefs, bool kernel, const char *command)
{
	_cleanup_close_ int fd =
		openat(tracefs, definitions_file(kernel), O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd >= 0 && write(fd, command, strlen(command)) >= 0 ? 0 : errno;
}

static struct flock owner_byte(short type, uint32_t pid, uint32_t number)
{
	return (struct flock){ .l_type = type,
			       .l_start = (off_t)((uint64_t)(pid & INT32_MAX) << 32 | number),
			       .l_len = 1 };
}

/* event is GROUP/NAME.  What sonde did not name is never abandoned. */
static bool is_abandoned(int lock, const char *event)
{
	const char *identity = skip_prefix(event, PROBE_GROUP_PREFIX);
	char *end, *number_end;

	if (!identity)
		return false;

	unsigned long pid = strtoul(identity, &end, 10);
	if (end == identity || *end != '_')
		return false;

	unsigned long number = strtoul(end + 1, &number_end, 16);
	struct flock byte = owner_byte(F_WRLCK, pid, number);
	return number_end == end + 9 && *number_end == '/' &&
	       fcntl(lock, F_OFD_GETLK, &byte) == 0 && byte.l_type == F_UNLCK;
}

/* Appends GROUP/NAME for each event, and once only for its places that follow one another. */
static void list_defined(int tracefs, bool kernel, string_vec *events)
{
	_cleanup_free_ char *text = NULL;

	error_free(tracefs_read(tracefs, definitions_file(kernel), &text));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *colon = strchr(line, ':'), *after = colon ? colon + 1 : NULL;
		const char *event = strsep(&after, " ");

		if (event && (!events->count || !streq(*vec_last(events), event)))
			vec_push(events, xstrdup(event));
	}
}

static int remove_event(int tracefs, bool kernel, const char *event)
{
	_cleanup_free_ char *command = xformat("-:%s\n", event);

	return write_command(tracefs, kernel, command);
}

/* Removes the definitions of every sonde that has died, if the caller may. */
static void remove_abandoned(int tracefs)
{
	_cleanup_close_ int lock = openat(tracefs, lock_file, O_RDONLY | O_CLOEXEC);

	for (int kernel = 0; kernel <= 1 && lock >= 0; kernel++) {
		_cleanup_(string_vec_free) string_vec events = { 0 };

		list_defined(tracefs, kernel, &events);
		vec_for_each(event, &events) {
			if (is_abandoned(lock, *event))
				remove_event(tracefs, kernel, *event);
		}
	}
}

struct error *probe_group_create(struct probe_group **ret)
{
	_cleanup_(probe_group_destroyp) struct probe_group *group = xcalloc(1, sizeof(*group));
	uint32_t pid = getpid(), number = arc4random();
	struct flock byte = owner_byte(F_RDLCK, pid, number);

	group->tracefs = group->lock = -1;
	group->name = xformat(PROBE_GROUP_PREFIX "%" PRIu32 "_%08" PRIx32, pid, number);

	struct error *err = tracefs_open(&group->tracefs);
	if (err)
		return err;
	group->lock = openat(group->tracefs, lock_file, O_RDONLY | O_CLOEXEC);
	if (group->lock < 0 || fcntl(group->lock, F_OFD_SETLK, &byte) != 0)
		return remedy_root(error_os(errno, "cannot use tracefs, which probes need"));
	remove_abandoned(group->tracefs);
	*ret = take_ptr(group);
	return NULL;
}

static void remove_own(const struct probe_group *group, bool kernel)
{
	_cleanup_(string_vec_free) string_vec events = { 0 };
	int tries = 0;

	list_defined(group->tracefs, kernel, &events);
	vec_for_each(event, &events) {
		const char *rest = skip_prefix(*event, group->name);
		int errnum;

		if (!rest || *rest != '/')
			continue;
		/* The kernel lets go of the events of a process a moment after it has ended. */
		while ((errnum = remove_event(group->tracefs, kernel, *event)) == EBUSY &&
		       ++tries < REMOVAL_TRIES)
			usleep(REMOVAL_PAUSE_US);
		/* An event is listed again wherever another's place lies between two of its own. */
		if (errnum && errnum != ENOENT)
			log_warning(
				"cannot remove probe %s (%s); the next sonde to set a probe will",
				*event, strerror(errnum));
	}
}

void probe_group_destroy(struct probe_group *group)
{
	if (!group)
		return;
	vec_for_each(fd, &group->held)
		closep(fd);
	vec_free(&group->held);
	if (group->event_count) {
		remove_own(group, false);
		remove_own(group, true);
	}
	closep(&group->lock);
	closep(&group->tracefs);
	free(group->name);
	free(group);
}

int probe_group_tracefs(const struct probe_group *group)
{
	return group->tracefs;
}

unsigned probe_group_new_event(struct probe_group *group)
{
	return group->event_count++;
}

/* kprobe_profile leaves out the group, so an event's own name repeats it. */
static char *event_name(const struct probe_group *group, unsigned event)
{
	return xformat("e%u_%s", event, group->name);
}

struct error *probe_check_support(int tracefs, bool kernel)
{
	const char *kind = kernel ? "kprobes" : "uprobes";
	_cleanup_close_ int fd =
		openat(tracefs, definitions_file(kernel), O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd >= 0)
		return NULL;
	if (errno != ENOENT && errno != EACCES && errno != EPERM)
		return error_os(errno, "cannot create %s", kind);
	if (errno != ENOENT)
		return error_hint(error_os(errno, "no permission to create %s", kind),
				  geteuid() ? "run as root"
					    : "the kernel may be locked down: see "
					      "/sys/kernel/security/lockdown");

	struct error *err =
		error_new("this kernel has no %s: it was built without CONFIG_%s_EVENTS", kind,
			  kernel ? "KPROBE" : "UPROBE");
	err->errnum = EOPNOTSUPP;
	return error_hint(err, "use a tracepoint instead (sonde probes 'tracepoint:*' lists them), "
			       "or boot a kernel that has them, as Debian's do");
}

/* What the kernel's error log says of the latest command for this event, or NULL. */
static char *logged_reason(int tracefs, const char *name)
{
	_cleanup_free_ char *text = NULL;
	const char *reason = NULL, *latest = NULL;

	error_free(tracefs_read(tracefs, "error_log", &text));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *found = strstr(line, ": error: ");

		if (found)
			latest = found + strlen(": error: ");
		else if (strstr(line, name))
			reason = latest;
	}
	return reason ? xstrdup(reason) : NULL;
}

static struct error *explain_refusal(const struct probe_group *group, const char *name,
				     const struct trace_place *place, int errnum)
{
	struct error *err = probe_check_support(group->tracefs, !place->path);
	if (err)
		return err;

	_cleanup_free_ char *reason = logged_reason(group->tracefs, name);
	const char *base = place->path ? place->path : place->symbol;
	err = error_new("the kernel refuses a probe at %s%s%#" PRIx64 ": %s", base ? base : "",
			base ? "+" : "", place->offset, reason ? reason : strerror(errnum));
	err->errnum = errnum;
	if (!place->path && errnum == EINVAL && (!reason || strstr(reason, "register probe")))
		return error_hint(err, "code that kprobes or tracing rely on cannot be probed: try "
				       "a function that calls it");
	return err;
}

struct error *probe_group_add(struct probe_group *group, unsigned event,
			      const struct trace_place *place)
{
	_cleanup_free_ char *name = event_name(group, event);
	_cleanup_free_ char *command = xstrdup(place->is_return ? "r" : "p");
	_cleanup_close_ int file = -1;

	if (place->is_return && !place->path)
		append_format(&command, "%d", KRETPROBE_INSTANCES);
	append_format(&command, ":%s/%s ", group->name, name);
	if (place->path && place->path[0] == '/' && !strpbrk(place->path, " \t\n\v\f\r#\xa0")) {
		append_format(&command, "%s:", place->path);
	} else if (place->path) {
		/* tracefs has no quoting. */
		file = open(place->path, O_PATH | O_CLOEXEC);
		if (file < 0)
			return error_os(errno, "cannot open %s", place->path);
		append_format(&command, "/proc/self/fd/%d:", file);
	} else if (place->symbol) {
		append_format(&command, "%s+", place->symbol);
	}
	append_format(&command, "0x%" PRIx64, place->offset);
	if (place->semaphore)
		append_format(&command, "(0x%" PRIx64 ")", place->semaphore);
	append_format(&command, " %s", place->fetches ? place->fetches : "");
	if (strpbrk(command, "\n#"))
		return error_new("a probe's definition has a character that tracefs cannot take");

	int errnum = write_command(group->tracefs, !place->path, command);
	return errnum ? explain_refusal(group, name, place, errnum) : NULL;
}

struct error *probe_group_format(const struct probe_group *group, unsigned event,
				 struct trace_format *ret)
{
	_cleanup_free_ char *name = event_name(group, event);

	return trace_format_read(group->tracefs, group->name, name, ret);
}

uint64_t probe_group_misses(const struct probe_group *group, unsigned event)
{
	_cleanup_free_ char *name = event_name(group, event);
	_cleanup_free_ char *text = NULL;
	uint64_t misses = 0;

	/* Each line is one place: the event's name, hits and misses. */
	error_free(tracefs_read(group->tracefs, "kprobe_profile", &text));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *numbers = skip_prefix(line + strspn(line, " "), name);

		if (numbers && *numbers == ' ')
			misses += strtoull(strrchr(numbers, ' '), NULL, 10);
	}
	return misses;
}

struct error *probe_group_hold(struct probe_group *group, uint32_t id)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = true
	};
	int fd = event_open(&attr, -1, sched_getcpu(), 0);

	if (fd < 0)
		return remedy_root(error_os(errno, "cannot set a uprobe for child processes"));
	vec_push(&group->held, fd);
	return NULL;
}
