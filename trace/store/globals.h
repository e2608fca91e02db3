/*
 * A script's globals, as the interpreter sees them: in plain memory, which needs no privilege.
 * A global that kernel handlers use too has a peer (see peer.h).  It is brought up to date when a
 * handler first touches it, holds still for the rest of that handler, and is written back by
 * globals_commit().  Not locked.
 */
#ifndef SONDE_TRACE_GLOBALS_H
#define SONDE_TRACE_GLOBALS_H

#include "lib/base/vec.h"
#include "trace/tree/tree.h"

/* A key or a value: the one member that its type calls for. */
struct scalar {
	int64_t number;
	const char *text;
};

struct stats {
	int64_t count, sum, min, max;
	unsigned __int128 squares; /* their sum */
	uint64_t *buckets;	   /* histogram.bucket_count of them */
};

/* A scalar global, or one entry of an array.  Valid until it is deleted or globals_commit(). */
struct element {
	struct scalar value; /* text is never NULL */
	struct stats stats;
	struct scalar *keys;
};

/* The caller frees the array with vec_free(). */
typedef VEC(const struct element *) element_vec;

/* Keys of which some are wildcards.  A zeroed pattern matches everything. */
struct key_pattern {
	struct scalar keys[MAX_KEYS];
	bool given[MAX_KEYS];
};

struct globals;

/* Each has its initial value.  The script outlives the result. */
struct globals *globals_create(const struct script *script);
void globals_destroy(struct globals *globals); /* accepts NULL */
DEFINE_CLEANUP(struct globals *, globals_destroy)

/*
 * Call this after every interpreted handler.  Returns NULL, or an array that has overflowed
 * because both evaluators added to it: report FAULT_ARRAY_FULL at its place.
 */
const struct variable *globals_commit(struct globals *globals);

/* Below, keys has variable->key_count items, and may be NULL for a scalar.  Texts are copied. */

/* NULL if an array has no such element. */
const struct element *global_find(struct globals *globals, const struct variable *variable,
				  const struct scalar *keys);

/* These create the element if need be, and return NULL if the array is full. */
const struct element *global_set(struct globals *globals, const struct variable *variable,
				 const struct scalar *keys, struct scalar value);
/* For ++, --, += and -=, so that they add to what the kernel adds meanwhile. */
const struct element *global_add(struct globals *globals, const struct variable *variable,
				 const struct scalar *keys, int64_t amount);
const struct element *global_sample(struct globals *globals, const struct variable *variable,
				    const struct scalar *keys, int64_t sample);

/* pattern may be NULL for all.  Deleting a scalar resets it. */
void global_delete(struct globals *globals, const struct variable *variable,
		   const struct key_pattern *pattern);
bool global_contains(struct globals *globals, const struct variable *variable,
		     const struct key_pattern *pattern);

/* Appends the matching elements in order of insertion. */
void global_list(struct globals *globals, const struct variable *variable,
		 const struct key_pattern *pattern, element_vec *elements);

/* Sorts stably, as the direction, sort_key and sort_statistic of loop say. */
void elements_sort(element_vec *elements, const struct foreach *loop);

/*
 * 0 where there are no samples; the caller raises FAULT_EMPTY_AGGREGATE.
 * The variance is (squares - sum * sum / count) / (count - 1), and 0 for one sample.
 */
int64_t stats_value(const struct stats *stats, enum statistic statistic);

#endif
