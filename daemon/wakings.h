/*
 * Takes a sample of whoever wakes a recorded thread.  That may be any process or an interrupt, so
 * no event on the target can.  One eBPF program marks each recorded thread that leaves its CPU, and
 * one on the scheduler's tracepoint writes a RECORD_WAKING for those that are marked.
 * wakings_mark() may be called beside the rest, from any thread.
 */
#ifndef SONDE_WAKINGS_H
#define SONDE_WAKINGS_H

#include "daemon/python_reader.h"

struct wakings;

/* NULL, after a note, if the kernel refuses.  python may be NULL, and is borrowed. */
struct wakings *wakings_create(const struct python_reader *python);
void wakings_destroy(struct wakings *wakings); /* accepts NULL */

/* Each target needs such an event.  It writes nothing once attached, and must not run otherwise. */
struct perf_event_attr wakings_marker_attr(void);
bool wakings_attach(const struct wakings *wakings, int fd);

/* Borrows fd. */
void wakings_set_output(const struct wakings *wakings, int cpu, int fd);

/* For a thread that is blocked already.  task is its address in the kernel.  Accepts NULL. */
void wakings_mark(const struct wakings *wakings, uint64_t task, uint32_t tid);

#endif
