/*
 * The kernel's tracing file system, known by a descriptor of its top folder.
 * (libtracefs would mount it for the whole machine, and cannot work from a descriptor.)
 */
#ifndef SONDE_TRACEFS_H
#define SONDE_TRACEFS_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

/*
 * Finds tracefs, or else makes a mount that is attached nowhere: no other process sees it, and it
 * ends with the descriptor, which the caller closes.
 */
struct error *tracefs_open(int *ret);

/* The text of a file, by its path from the top.  The caller frees it. */
struct error *tracefs_read(int tracefs, const char *path, char **ret);

/*
 * Appends "GROUP:NAME", in order, for each tracepoint that matches both globs.  Probes that sonde
 * made are left out, and so is the group "ftrace", whose events perf cannot open.
 */
struct error *tracefs_list(int tracefs, const char *group_glob, const char *name_glob,
			   string_vec *names);

/* The error for a tracepoint that does not exist, with the nearest name that does. */
struct error *tracefs_no_such_event(int tracefs, const char *group, const char *name);

#endif
