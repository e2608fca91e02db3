#include "daemon/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "lib/base/file.h"
#include "lib/base/vec.h"

/* Relative to this program first, so that a build tree or a moved installation finds its own. */
static char *find_helper(const char *name)
{
	static const char *const places[] = { "", "../libexec/sonde/" };
	_cleanup_free_ char *self = path_absolute("/proc/self/exe");
	int folder_length = (int)(path_base(self) - self);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		_cleanup_free_ char *path =
			xformat("%.*s%s%s", folder_length, self, places[i], name);

		if (access(path, X_OK) == 0)
			return take_ptr(path);
	}
	return xformat(SONDE_LIBEXECDIR "/%s", name);
}

static void arrange_descriptors(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int spare = count;

	/* By way of numbers above them all, so that none is overwritten before it is moved. */
	for (int i = 0; i < count; i++)
		spare = MAX(spare, fds[i] + 1);
	for (int i = 0; i < count; i++) {
		if (fds[i] < 0 || fcntl(fds[i], F_GETFD) < 0)
			posix_spawn_file_actions_addopen(actions, spare + i, "/dev/null", O_RDWR,
							 0);
		else
			posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
	}
	for (int i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(actions, spare + i, i);
	posix_spawn_file_actions_addclosefrom_np(actions, count);
}

struct error *spawn_helper(char *const argv[], const int *fds, int fd_count, pid_t *ret)
{
	_cleanup_free_ char *path = find_helper(argv[0]);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	arrange_descriptors(&actions, fds, fd_count);

	int errnum = posix_spawn(ret, path, &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (!errnum)
		return NULL;

	struct error *err = error_os(errnum, "cannot run %s", path);
	return errnum == ENOENT ? error_hint(err, "install sonde in whole, with 'make install'")
				: err;
}
