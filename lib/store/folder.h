/*
 * A session folder: NAME.db for each session, and one images folder for them all.
 * The caller frees every returned string.
 */
#ifndef SONDE_FOLDER_H
#define SONDE_FOLDER_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define SESSION_CURRENT "current"
#define SESSION_PREVIOUS "previous"

/* The default folders.  compat asks for OProfile's.  These strings never expire. */
const char *folder_for_daemon(bool compat);
const char *folder_for_record(bool compat);
const char *folder_for_reading(bool compat); /* record's if it exists, else the daemon's */

/* Refuses a name that would leave the folder, or that a profile spec could not select. */
struct error *session_name_check(const char *name);

char *folder_session_path(const char *folder, const char *name);
char *folder_images_path(const char *folder);
bool folder_has_session(const char *folder, const char *name);

/* The bytes of a session and its log. */
uint64_t folder_session_size(const char *folder, const char *name);

/* When its first run began, in Unix nanoseconds; 0 if that cannot be read. */
int64_t folder_session_start(const char *folder, const char *name);

/* Whether sonde would give a kept image this name.  No other file is written or removed. */
bool folder_is_kept_name(const char *name);

/* Appends the names of the folder's sessions, sorted; none if it cannot be read. */
void folder_list_sessions(const char *folder, string_vec *names);

/*
 * Creates the folder if need be, and takes the lock that its one writer holds, until *ret_fd is
 * closed.  If another process has the lock, the error's errnum is EWOULDBLOCK.  A folder that
 * others can write is refused.
 */
struct error *folder_lock(const char *folder, int *ret_fd);

/* The rest are for the holder of the lock, with no writer open. */

struct store_writer;

/* As store_writer_open(), but no reader can stand in the way. */
struct error *folder_open_current(const char *folder, struct store_writer **ret);

/* A session that does not exist is no error. */
struct error *folder_remove_session(const char *folder, const char *name);

/* Replaces any session that is called to. */
struct error *folder_rename_session(const char *folder, const char *from, const char *to);

/* Removes the kept images that no session needs.  If one cannot be read, they all stay. */
void folder_prune_images(const char *folder);

#endif
