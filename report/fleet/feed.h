/* Cuts one session into parcels of named stacks, to be sent.  Not locked. */
#ifndef SONDE_FEED_H
#define SONDE_FEED_H

#include "lib/store/reader.h"
#include "report/load.h"

/* The sum, over CPUs, of the counts of one slice that agree in the key.  The ids are the session's.
 */
struct parcel_row {
	struct {
		int64_t time;
		uint32_t event, thread, cgroup, stack;
	} key;
	uint32_t line;	/* its place among the rows of that time, the same in every parcel */
	uint32_t batch; /* the last that adds to it */
	uint64_t count, weight;
	uint64_t new_count, new_weight; /* the part that lies in the parcel's own batches */

	uint32_t named_stack, program; /* the profile's ids; program may be PROFILE_NONE */
	const char *process, *service;
};

/*
 * A run of batches.  Its rows are those to which these batches add, each with all that the session
 * has for it up to the last of them.  The feed owns it, and it lasts until the feed is next used.
 */
struct parcel {
	const struct store_contents *contents;
	const struct profile *names;
	uint32_t first_batch, last_batch;
	struct table rows;
};

struct feed;

/*
 * Reads only the session's UUID.  request is borrowed until the caller releases *ret with
 * feed_close(), which accepts NULL.  A feed has the file open only during a call, so that the
 * daemon can rename it at any time; if path is then another session's, the errnum is ESTALE.
 * After any error, a feed is only fit to be closed.
 */
struct error *feed_open(const struct profile_request *request, const char *path, struct feed **ret);
void feed_close(struct feed *feed);
DEFINE_CLEANUP(struct feed *, feed_close)

const struct store_contents *feed_contents(const struct feed *feed);

/* Extends the contents by what has been committed. */
struct error *feed_advance(struct feed *feed, const char *path);

/* The batches after sent, up to last; or if that is 0, as many as make a parcel of a good size. */
struct error *feed_parcel(struct feed *feed, const char *path, uint32_t sent, uint32_t last,
			  const struct parcel **ret);

#endif
