/* Whole files, folders and paths.  The caller frees every returned string. */
#ifndef SONDE_FILE_H
#define SONDE_FILE_H

#include <sys/types.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Some editors put it at the start of a text file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Reads to the end, at most limit bytes, and adds a NUL.  ret_size may be NULL. */
struct error *file_read(const char *path, size_t limit, char **ret, size_t *ret_size);
struct error *file_read_fd(int fd, size_t limit, char **ret, size_t *ret_size);

/* The first line of a file in /proc or /sys, without its newline; NULL if it cannot be read. */
char *file_read_line(const char *path);

/* Opens a regular file to read, and never a device or FIFO in its place.  -1 and errno if not. */
int file_open_regular(int dir_fd, const char *path);

/* For a function that gives a descriptor, or -1 and errno. */
static inline int fail_with(int errnum)
{
	errno = errnum;
	return -1;
}

/* False, with errno, unless every byte was written. */
bool file_write_all(int fd, const void *data, size_t size);

/* Puts data at path in one step: a reader or a crash sees the old contents or the new. */
struct error *file_replace(const char *path, const void *data, size_t size, mode_t mode);

/* Copies all of from into the empty file to, sharing blocks where the file system can. */
struct error *file_copy_fd(int from, int to);

/* A file with these contents and no name, positioned at its start; or -1 and errno. */
int memory_file(const void *data, size_t size);

/*
 * These raise the limit on open files to the hard one; the second only if it must, and past that if
 * it may.  A child inherits it, unless it calls the third.  From one thread.
 */
void allow_many_descriptors(void);
void allow_descriptors(size_t needed);
void restore_descriptor_limit(void);

/* Like mkdir -p.  mode is for the last folder; those above it get the default. */
struct error *make_folders(const char *path, mode_t mode);

/* path from the root, with links resolved if it exists. */
char *path_absolute(const char *path);

/* Appends the steps of path.  A ".." that would leave the top is kept only if may_climb. */
void path_split(const char *path, bool may_climb, string_vec *parts);

/* path without "." and with each ".." applied where it can be. */
char *path_tidied(const char *path);

/* $TMPDIR, or /tmp if that is unset or empty. */
const char *temporary_folder(void);

/* The part after the last slash.  Borrowed from path. */
const char *path_base(const char *path);

#endif
