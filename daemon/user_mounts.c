#include "daemon/user_mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/base/lock.h"
#include "lib/base/vec.h"

/* The process has one table of mounts, so it has one copy. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *mounts;
static VEC(dev_t) devices;

/* Without allow_other, the kernel itself turns root away. */
static void take_line(const char *line)
{
	static const char owner_key[] = ",user_id=";
	const char *options = strrchr(line, ' '), *device = strchr(line, ' ');
	const char *owner = options ? strstr(options, owner_key) : NULL;

	if (!owner || !strstr(line, " - fuse") || !strstr(options, ",allow_other"))
		return;

	unsigned long user = strtoul(owner + strlen(owner_key), NULL, 10);
	char *colon;
	unsigned long major = strtoul(strchr(device + 1, ' '), &colon, 10);
	if (user != 0 && user != geteuid())
		vec_push(&devices, makedev(major, strtoul(colon + 1, NULL, 10)));
}

static void refresh(void)
{
	_cleanup_free_ char *line = NULL;

	if (mounts && poll(&(struct pollfd){ fileno(mounts), POLLPRI, 0 }, 1, 0) <= 0)
		return;
	if (mounts)
		fclose(mounts);
	mounts = fopen("/proc/self/mountinfo", "re");
	devices.count = 0;
	for (size_t room = 0; mounts && getline(&line, &room, mounts) > 0;)
		take_line(line);
}

bool user_mounts_exist(void)
{
	LOCK_SCOPE(&lock);
	refresh();
	return devices.count;
}

bool user_mounts_hold(int fd)
{
	struct statx status;

	if (!user_mounts_exist() ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) != 0)
		return false;

	LOCK_SCOPE(&lock);
	vec_for_each(device, &devices)
		if (*device == makedev(status.stx_dev_major, status.stx_dev_minor))
			return true;
	return false;
}
