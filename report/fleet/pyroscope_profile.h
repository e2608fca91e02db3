/* Builds pprof profiles of one event that keep within Pyroscope's default limits.  Not locked. */
#ifndef SONDE_PYROSCOPE_PROFILE_H
#define SONDE_PYROSCOPE_PROFILE_H

#include "report/export/protobuf.h"
#include "report/profile.h"

/* Set the first two members, which are borrowed, and leave the rest at zero. */
struct pyroscope_profile {
	const struct profile *names;
	const struct event_row *event;

	protobuf message, item, part; /* three levels of messages */
	struct strset strings;
	struct table functions, locations;
	profile_call_vec calls;
	size_t sample_count;
};

/* stack is one of names'. */
void pyroscope_profile_add(struct pyroscope_profile *profile, uint32_t stack, uint64_t count,
			   uint64_t weight);

/* Whether one more sample might break a limit. */
bool pyroscope_profile_is_full(const struct pyroscope_profile *profile);

/* Completes the message.  Times are in nanoseconds. */
void pyroscope_profile_finish(struct pyroscope_profile *profile, int64_t time, int64_t duration);

void pyroscope_profile_free(struct pyroscope_profile *profile);

/* Valid UTF-8 of at most so many bytes, which ends in "..." if it was cut.  The caller frees it. */
char *pyroscope_text(const char *text, size_t most);

/* With an underscore for each byte but letters, digits and those of also.  The caller frees it. */
char *pyroscope_word(const char *text, const char *also);

#endif
