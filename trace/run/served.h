/*
 * The files of procfs probes.  Each is a plain file on which sonde holds a lease, so that whoever
 * opens it waits until sonde has seen to it.  Not locked.
 */
#ifndef SONDE_TRACE_SERVED_H
#define SONDE_TRACE_SERVED_H

#include "trace/run/interpreter.h"

/* A zeroed one serves nothing. */
struct served {
	char *folder; /* NULL if the script has no such probes */
	VEC(struct served_file) files;
	VEC(struct served_write) writes; /* files that a writer still has open */
	string_vec made_folders;
};

/* Makes the files in folder, or in a new one if that is NULL. */
struct error *served_start(struct served *served, const struct script *script, const char *folder);

/* Runs the handlers of the files that have been opened or written since the last call. */
struct error *served_poll(struct served *served, const struct interpreter *interpreter);

/* Removes all that served_start() made. */
void served_stop(struct served *served);

#endif
