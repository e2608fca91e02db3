/*
 * The worker's part of Python frames: finds the interpreter in a process, has the host read it, and
 * puts the frames that arrive among the native ones.  Not locked.
 */
#ifndef SONDE_WORKER_PYTHON_H
#define SONDE_WORKER_PYTHON_H

#include "daemon/worker/files.h"
#include "lib/unwind/unwinder.h"

struct python;

/* Borrows all.  python_end() has been called for every process before python_destroy(). */
struct python *python_create(struct host *host, struct tally *tally);
void python_destroy(struct python *python);

/* For each mapping of a process that is recorded.  files_look_through() has been called. */
void python_examine(struct python *python, struct process *process, const struct mapping *mapping);
void python_inherit(struct python *python, struct process *child, const struct process *parent);
void python_end(struct python *python, struct process *process);

/* For a RECORD_PYTHON. */
void python_take_note(struct process *process, const struct sample_record *note);

/*
 * For a sample of a process whose member python is set.  frames is innermost first, and ends with
 * one for each of sites.
 */
void python_add_frames(struct python *python, struct process *process,
		       const struct sample_record *sample, const site_vec *sites,
		       frame_ref_vec *frames);

#endif
