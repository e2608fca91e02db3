/* Adds the selected samples of one session to a profile.  Not locked. */
#ifndef SONDE_SESSION_SOURCE_H
#define SONDE_SESSION_SOURCE_H

#include "lib/store/reader.h"
#include "report/load.h"
#include "report/progress.h"

struct session_source;

/*
 * Reads all but the counts.  The arguments are borrowed until the caller releases *ret with
 * session_source_close(), which accepts NULL.
 */
struct error *session_source_open(struct profile *profile, const struct profile_request *request,
				  const struct profile_spec *spec, const char *folder,
				  const char *path, struct session_source **ret);
void session_source_close(struct session_source *source);
DEFINE_CLEANUP(struct session_source *, session_source_close)

const struct store_contents *session_source_contents(const struct session_source *source);

/* Of all that were read, selected or not. */
uint64_t session_source_sample_count(const struct session_source *source);

/* Adds what is new.  The profile's start, timeline and separate flags are set before this. */
struct error *session_source_advance(struct session_source *source, bool more_to_come,
				     struct progress *progress);

/* Visits the selected hits among what has been added, in order of time. */
struct error *session_source_visit_hits(struct session_source *source, profile_hit_fn *visit,
					void *context);

#endif
