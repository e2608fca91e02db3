/* How long calls took, from the hits at their entries and returns.  One thread owns the calls. */
#ifndef SONDE_LATENCY_CALLS_H
#define SONDE_LATENCY_CALLS_H

#include <stdio.h>

#include "report/load.h"

struct timed_call {
	int64_t start, length;
	uint32_t thread, stack;	  /* the profile's; the stack is the one at the entry */
	char *arguments, *result; /* JSON objects */
};

struct calls {
	const char *entry_event; /* every other event is a return */
	bool can_nest;		 /* false for system calls */
	size_t most_slowest;

	/* Results. */
	const struct profile *profile;
	VEC(int64_t) lengths;		/* in nanoseconds, the shortest first */
	VEC(struct timed_call) slowest; /* the slowest first */
	uint64_t unfinished, unbegun;	/* entries without a return, and the reverse */

	/* The rest is private. */
	struct profile_request request;
	struct profile_loader *loader;
	struct table threads;
};

/*
 * Reads the folder's current session.  The caller sets the first three members, zeroes the rest,
 * and releases them with calls_free(), after an error too.
 */
struct error *calls_read(struct calls *calls, const char *folder);
void calls_free(struct calls *calls);

/* These need at least one length. */
void calls_print_text(FILE *out, const struct calls *calls);
void calls_print_json(FILE *out, const struct calls *calls);

#endif
