#include "lib/store/access.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "lib/base/file.h"

#define READERS_GROUP "sonde"
#define NO_GROUP ((gid_t)-1)

static gid_t readers_group(void)
{
	_cleanup_free_ char *members = xmalloc(MIB(1));
	struct group entry, *found = NULL;

	if (getgrnam_r(READERS_GROUP, &entry, members, MIB(1), &found) != 0 || !found)
		return NO_GROUP;
	return found->gr_gid;
}

static bool is_trusted(uid_t user)
{
	return user == 0 || user == geteuid();
}

/* Cuts the last step off an absolute path.  False once only the root is left. */
static bool climb(char *path)
{
	*strrchr(path, '/') = '\0';
	return path[0];
}

struct error *access_check_folder(const char *folder)
{
	static const char other[] = "name another folder with --session-dir";
	_cleanup_free_ char *tidied = path_tidied(folder);
	struct stat status;

	if (lstat(tidied, &status) == 0 && S_ISLNK(status.st_mode) && !is_trusted(status.st_uid))
		return error_hint(error_new("the session folder %s is a link that the user %u made",
					    folder, status.st_uid),
				  other);
	if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
		return NULL;
	if (!is_trusted(status.st_uid))
		return error_hint(
			error_new(
				"others can write the session folder %s: it belongs to the user %u",
				folder, status.st_uid),
			"take it over with 'chown -R %u', or %s", geteuid(), other);
	/* With an ACL, the group's bits are the most that any entry grants. */
	if (status.st_mode & (S_IWGRP | S_IWOTH))
		return error_hint(
			error_new("others can write the session folder %s: its mode is %o", folder,
				  status.st_mode & ALLPERMS),
			"close it with 'chmod go-w', or %s", other);
	return NULL;
}

static struct error *check_folders_above(const char *folder)
{
	_cleanup_free_ char *path = path_absolute(folder);
	struct stat status;

	while (path[0] == '/' && climb(path))
		if (stat(path, &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
			return error_hint(
				error_new("anyone can write %s, and so replace the session folder",
					  path),
				"run 'chmod +t' on it, or name another folder with --session-dir");
	return NULL;
}

struct error *access_prepare_daemon_folder(const char *folder)
{
	bool is_new = access(folder, F_OK) != 0;
	struct error *err = make_folders(folder, 0750);

	if (err)
		return error_hint(err, "run as root, or name another folder with --session-dir");
	err = access_check_folder(folder) ?: check_folders_above(folder);

	gid_t group = !err && is_new && geteuid() == 0 ? readers_group() : NO_GROUP;
	if (group != NO_GROUP && (lchown(folder, 0, group) != 0 || chmod(folder, 0750) != 0))
		return error_os(errno, "cannot give %s to the group " READERS_GROUP, folder);
	return err;
}

void access_share(const char *folder, int fd)
{
	struct stat outer, inner;

	if (stat(folder, &outer) == 0 && outer.st_gid && outer.st_gid == readers_group() &&
	    fstat(fd, &inner) == 0 && fchown(fd, (uid_t)-1, outer.st_gid) == 0)
		fchmod(fd, S_ISDIR(inner.st_mode) ? 0750 : 0640);
}

/* The group's bits or an ACL can deny to some what the others' bits allow. */
static bool allows_all(const char *path, mode_t bits)
{
	struct stat status;

	return lstat(path, &status) == 0 && (status.st_mode & bits) == bits &&
	       lgetxattr(path, "system.posix_acl_access", NULL, 0) < 0;
}

bool access_is_public(int fd)
{
	_cleanup_free_ char *link = xformat("/proc/self/fd/%d", fd);
	_cleanup_free_ char *path = realpath(link, NULL);
	struct stat opened, named;

	/* A file of a container, or a deleted one, is not the file that has its path here. */
	if (!path || fstat(fd, &opened) != 0 || lstat(path, &named) != 0 ||
	    opened.st_dev != named.st_dev || opened.st_ino != named.st_ino ||
	    !allows_all(path, S_IRGRP | S_IROTH))
		return false;
	while (climb(path))
		if (!allows_all(path, S_IXGRP | S_IXOTH))
			return false;
	return true;
}
