/* When the daemon begins a new session, and which rotated ones it keeps.  For the main thread. */
#ifndef SONDE_RETENTION_H
#define SONDE_RETENTION_H

#include "lib/base/error.h"

/* Zero stands for no limit.  Times are in nanoseconds. */
struct retention {
	int64_t rotate, keep_time;
	uint64_t keep_size;
};

#define RETENTION_ROTATE_FORMS "a length of time from 1s, such as 1h, or none"
#define RETENTION_KEEP_FORMS                                                                       \
	"a size from 1M, such as 2G; a time from 1s, such as 30m or 7d; or none"

/* False unless text has one of the forms above. */
bool retention_parse_rotate(struct retention *retention, const char *text);
bool retention_parse_keep(struct retention *retention, const char *text);

/* Appends the lines "rotate=..." and "keep=...", for the limits that are set. */
void retention_describe(const struct retention *retention, char **text);

/* The part of the size to keep that images may take: at most cap. */
uint64_t retention_image_cap(const struct retention *retention, uint64_t cap);

/* When a session that began then is to end, in Unix nanoseconds; INT64_MAX for never. */
int64_t retention_deadline(const struct retention *retention, int64_t began);

/* Whether the current session has outgrown its share of the size. */
bool retention_is_outgrown(const struct retention *retention, const char *folder,
			   uint64_t image_cap);

/* Removes the rotated sessions that are past the limits.  Whether there were any. */
bool retention_expire(const struct retention *retention, const char *folder, uint64_t image_cap);

#endif
