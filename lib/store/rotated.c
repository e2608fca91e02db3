#include "lib/store/rotated.h"

#include "lib/base/alloc.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"

#define NAME_FORMAT "rotated-%Y%m%dT%H%M%S."

char *rotated_name(int64_t end)
{
	int64_t ms = (end + NS_PER_MS - 1) / NS_PER_MS;
	time_t seconds = ms / 1000;
	struct tm parts;
	char text[64];

	strftime(text, sizeof(text), NAME_FORMAT, gmtime_r(&seconds, &parts));
	return xformat("%s%03dZ", text, (int)(ms % 1000));
}

int64_t rotated_end(const char *name)
{
	struct tm parts = { 0 };
	const char *rest = strptime(name, NAME_FORMAT, &parts);
	time_t seconds = rest ? timegm(&parts) : 0;

	if (seconds <= 0 || seconds >= INT64_MAX / NS_PER_SECOND - 1 ||
	    strspn(rest, "0123456789") != 3)
		return 0;

	int64_t end = seconds * NS_PER_SECOND + strtol(rest, NULL, 10) * NS_PER_MS;
	_cleanup_free_ char *exact = rotated_name(end);
	return streq(name, exact) ? end : 0;
}
