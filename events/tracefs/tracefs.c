#include "events/tracefs/tracefs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "events/tracefs/probe_group.h"
#include "lib/base/file.h"
#include "lib/base/suggest.h"

static int open_if_mounted(const char *path)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs info;

	if (fd < 0 || fstatfs(fd, &info) != 0 || info.f_type != TRACEFS_MAGIC)
		return -1;
	/* A container may show it read-only, and yet allow a mount of its own. */
	if (faccessat(fd, "dynamic_events", W_OK, AT_EACCESS) != 0 && errno == EROFS)
		return -1;
	return take_fd(&fd);
}

static int mount_detached(void)
{
	_cleanup_close_ int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

static bool kernel_has_tracefs(void)
{
	_cleanup_free_ char *text = NULL;
	_cleanup_(error_freep) struct error *err =
		file_read("/proc/filesystems", MIB(1), &text, NULL);

	return err || strstr(text, "\ttracefs\n");
}

static struct error *explain_no_tracefs(int errnum)
{
	struct error *err;

	if (errnum == ENODEV || !kernel_has_tracefs())
		err = error_hint(error_new("this kernel has no tracefs, which probes need"),
				 "boot a kernel built with CONFIG_FTRACE, as Debian's are");
	else if (geteuid() != 0)
		err = error_hint(error_new("no permission to use tracefs, which probes need"),
				 "run as root");
	else
		err = error_hint(error_os(errnum, "probes need tracefs, which is not mounted for "
						  "writing and cannot be"),
				 "grant CAP_SYS_ADMIN, or mount tracefs at /sys/kernel/tracing");
	err->errnum = errnum;
	return error_hint(err, "sampling works without it: try --event=cpu-clock");
}

struct error *tracefs_open(int *ret)
{
	*ret = open_if_mounted("/sys/kernel/tracing");
	if (*ret < 0)
		*ret = mount_detached();

	/* Last, since to look there is to have it mounted for everyone. */
	int errnum = errno;
	if (*ret < 0)
		*ret = open_if_mounted("/sys/kernel/debug/tracing");
	return *ret < 0 ? explain_no_tracefs(errnum) : NULL;
}

struct error *tracefs_read(int tracefs, const char *path, char **ret)
{
	_cleanup_close_ int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return file_read_fd(fd, MIB(64), ret, NULL);

	struct error *err = error_os(errno, "cannot read %s in tracefs", path);
	if (err->errnum == EACCES)
		return error_hint(err, "run as root");
	if (err->errnum == EPERM)
		return error_hint(err, "the kernel may be locked down: see "
				       "/sys/kernel/security/lockdown");
	return err;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *tracefs_list(int tracefs, const char *group_glob, const char *name_glob,
			   string_vec *names)
{
	_cleanup_free_ char *text = NULL;
	size_t first = names->count;

	struct error *err = tracefs_read(tracefs, "available_events", &text);
	if (err)
		return err;
	for (char *rest = text, *name; (name = strsep(&rest, "\n"));) {
		const char *group = strsep(&name, ":");

		if (name && !skip_prefix(group, PROBE_GROUP_PREFIX) &&
		    fnmatch(group_glob, group, 0) == 0 && fnmatch(name_glob, name, 0) == 0)
			vec_push(names, xformat("%s:%s", group, name));
	}
	if (names->count > first)
		qsort(names->items + first, names->count - first, sizeof(char *), compare_names);
	return NULL;
}

struct error *tracefs_no_such_event(int tracefs, const char *group, const char *name)
{
	_cleanup_(string_vec_free) string_vec known = { 0 };
	_cleanup_free_ char *typed = xformat("%s:%s", group, name);
	struct suggestion suggestion = { .typed = typed };

	error_free(tracefs_list(tracefs, "*", "*", &known));
	vec_for_each(candidate, &known)
		suggestion_offer(&suggestion, *candidate);
	vec_for_each(candidate, &known) {
		if (!suggestion.best && streq(strchr(*candidate, ':') + 1, name))
			suggestion.best = *candidate;
	}

	struct error *err = error_new("this kernel has no tracepoint %s", typed);
	err->errnum = ENOENT;
	return error_hint(suggestion_hint(&suggestion, err),
			  "sonde probes 'tracepoint:*' lists them");
}
