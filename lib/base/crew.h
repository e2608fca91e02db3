/* Threads that share the items of one loop at a time.  The calls are for one thread. */
#ifndef SONDE_CREW_H
#define SONDE_CREW_H

#include "lib/base/macros.h"

struct crew;

/*
 * size includes the caller.  Threads that cannot be started are done without.  name has at most 15
 * bytes.  crew_destroy() accepts NULL.
 */
struct crew *crew_create(const char *name, size_t size);
void crew_destroy(struct crew *crew);

/* member is below the crew's size, and no two calls have the same one at once. */
typedef void crew_job_fn(void *context, size_t member, size_t item);

/* Calls job for each item below count, in any order, and returns when all are done. */
void crew_run(struct crew *crew, size_t count, crew_job_fn *job, void *context);

#endif
