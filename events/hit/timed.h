/* The two probes that time a function or a system call.  For the main thread. */
#ifndef SONDE_HIT_TIMED_H
#define SONDE_HIT_TIMED_H

#include "events/event.h"

/*
 * Appends the entry's event and then the return's.  text is a uprobe or a kprobe of either kind,
 * syscall:NAME, or a system call's tracepoint.  Any arguments in it are read at the entry.
 */
struct error *timed_probe_parse(event_vec *events, const char *text, bool *ret_is_syscall);

#endif
