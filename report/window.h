/* The span of time that --since and --until select.  Any thread. */
#ifndef SONDE_WINDOW_H
#define SONDE_WINDOW_H

#include "lib/base/vec.h"

/* In Unix nanoseconds; 0 leaves that end open.  until itself is outside. */
struct window {
	int64_t since, until;
};

#define WINDOW_TIME_FORMS                                                                          \
	"a time ago, such as 90s or 2h; a local time, such as 14:30 or '2026-01-31 14:30:05', "    \
	"with Z after it for UTC; @ and Unix seconds; or now"

/* False unless text has one of the forms above. */
bool window_parse_time(const char *text, int64_t now, int64_t *ret);

static inline bool window_is_set(struct window window)
{
	return window.since || window.until;
}

/* Whether any moment from first to last lies in it. */
static inline bool window_meets(struct window window, int64_t first, int64_t last)
{
	return (!window.since || last >= window.since) && (!window.until || first < window.until);
}

/* Of a folder's sorted sessions, appends copies of the current and rotated ones that it may meet.
 */
void window_choose_sessions(struct window window, const string_vec *present, string_vec *names);

#endif
