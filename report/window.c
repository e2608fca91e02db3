#include "report/window.h"

#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/store/folder.h"
#include "lib/store/rotated.h"

static bool parse_calendar(const char *text, const char *format, time_t today, int64_t *ret)
{
	bool utc = ends_with(text, "Z");
	struct tm parts = { 0 };

	(utc ? gmtime_r : localtime_r)(&today, &parts);
	parts.tm_hour = parts.tm_min = parts.tm_sec = 0;

	const char *rest = strptime(text, format, &parts);
	if (!rest || !streq(rest, utc ? "Z" : ""))
		return false;

	int day = parts.tm_mday;
	parts.tm_isdst = -1;
	time_t seconds = utc ? timegm(&parts) : mktime(&parts);
	/* The day moves if its month does not have it. */
	return parts.tm_mday == day && !__builtin_mul_overflow(seconds, NS_PER_SECOND, ret);
}

bool window_parse_time(const char *text, int64_t now, int64_t *ret)
{
	static const char *const formats[] = {
		"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
		"%Y-%m-%d",	     "%H:%M:%S",	  "%H:%M"
	};
	int64_t time = 0;
	bool valid = streq(text, "now") || parse_duration(text + (text[0] == '-'), &time);

	time = now - time;
	if (text[0] == '@')
		valid = parse_duration(text + 1, &time);
	for (size_t i = 0; !valid && i < ARRAY_SIZE(formats); i++)
		valid = parse_calendar(text, formats[i], now / NS_PER_SECOND, &time);
	*ret = MAX(time, 1);
	return valid;
}

void window_choose_sessions(struct window window, const string_vec *present, string_vec *names)
{
	int64_t began = 0;

	vec_for_each(name, present) {
		int64_t end = rotated_end(*name);

		/* A session begins after the one before has ended, but that end is rounded up. */
		if (streq(*name, SESSION_CURRENT) ||
		    (end && window_meets(window, began - NS_PER_MS, end)))
			vec_push(names, xstrdup(*name));
		began = MAX(began, end);
	}
}
