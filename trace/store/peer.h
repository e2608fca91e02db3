/* The other side of the store of globals: what keeps it in step with the kernel's handlers. */
#ifndef SONDE_TRACE_PEER_H
#define SONDE_TRACE_PEER_H

#include "trace/store/globals.h"

enum change {
	CHANGE_ADDED = 1 << 0, /* by global_add() or global_sample() */
	CHANGE_SET = 1 << 1,
	CHANGE_DELETED = 1 << 2, /* and perhaps made again */
};

struct stored {
	struct element element;
	const struct variable *variable;
	struct stored *previous, *next;

	/* Since the last commit. */
	unsigned changes;
	void *seen; /* the peer's: what the kernel held.  Freed with the entry. */
};

struct global {
	const struct variable *variable;
	struct stored *first, *last; /* in order of insertion; a scalar has exactly one */
	size_t count;
	void *index;
	VEC(struct stored *) deleted; /* since the last commit, if they had been seen */
	bool is_current;	      /* pulled since the last commit */
	bool overflowed;
};

struct peer {
	void *context;
	void (*pull)(void *context, struct global *global);
	void (*push)(void *context, struct global *global); /* only after a pull */
	void (*committed)(void *context);
};

/* For the globals that are in_kernel.  Copies *peer; NULL ends the sharing. */
void globals_set_peer(struct globals *globals, const struct peer *peer);

/* Neither of these pulls. */
struct global *globals_at(struct globals *globals, const struct variable *variable);
void global_clear(struct global *global); /* arrays only */

/* Finds or makes the entry.  NULL if the array is full. */
struct stored *global_entry(struct global *global, const struct scalar *keys);

void entry_reset(struct stored *entry);
void entry_set_text(struct stored *entry, const char *text);

/* Adds the samples of from, which has the same shape. */
void stats_merge(struct stats *into, const struct stats *from, unsigned bucket_count);

#endif
