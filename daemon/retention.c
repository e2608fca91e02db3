#include "daemon/retention.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/store/folder.h"
#include "lib/store/rotated.h"

#define HOUR (3600 * NS_PER_SECOND)

enum {
	/* The current session gets one such part of the time or size that is kept. */
	PARTS = 4
};

bool retention_parse_rotate(struct retention *retention, const char *text)
{
	retention->rotate = 0;
	return streq(text, "none") ||
	       (parse_duration(text, &retention->rotate) && retention->rotate >= NS_PER_SECOND);
}

bool retention_parse_keep(struct retention *retention, const char *text)
{
	if (streq(text, "none")) {
		*retention = (struct retention){ .rotate = retention->rotate };
		return true;
	}
	/* A bare number could be seconds or bytes, and a wrong guess would delete sessions. */
	if (!text[0] || !isalpha((unsigned char)text[strlen(text) - 1]))
		return false;
	if (parse_duration(text, &retention->keep_time))
		return retention->keep_time >= NS_PER_SECOND;
	return parse_size(text, &retention->keep_size) && retention->keep_size >= MIB(1);
}

struct unit {
	const char *name;
	uint64_t size;
};

/* In the first unit that gives a whole number. */
static void append_limit(char **text, const char *key, uint64_t value, const struct unit *unit)
{
	while (value % unit->size)
		unit++;
	if (value)
		append_format(text, "%s=%" PRIu64 "%s\n", key, value / unit->size, unit->name);
}

void retention_describe(const struct retention *retention, char **text)
{
	static const struct unit times[] = { { "d", 24 * HOUR },  { "h", HOUR },
					     { "m", HOUR / 60 },  { "s", NS_PER_SECOND },
					     { "ms", NS_PER_MS }, { "ns", 1 } };
	static const struct unit sizes[] = { { "G", MIB(1024) }, { "M", MIB(1) }, { "B", 1 } };

	append_limit(text, "rotate", retention->rotate, times);
	append_limit(text, "keep", retention->keep_time, times);
	append_limit(text, "keep", retention->keep_size, sizes);
}

uint64_t retention_image_cap(const struct retention *retention, uint64_t cap)
{
	return retention->keep_size ? MIN(cap, retention->keep_size / 2) : cap;
}

int64_t retention_deadline(const struct retention *retention, int64_t began)
{
	int64_t period = retention->rotate;

	if (!period && retention->keep_time)
		period = MAX(retention->keep_time / PARTS, NS_PER_SECOND);
	if (!retention->rotate && (period > HOUR || (!period && retention->keep_size)))
		period = HOUR;
	return period ? (began / period + 1) * period : INT64_MAX;
}

static uint64_t share_of_current(const struct retention *retention, uint64_t image_cap)
{
	return (retention->keep_size - image_cap) / PARTS;
}

bool retention_is_outgrown(const struct retention *retention, const char *folder,
			   uint64_t image_cap)
{
	return retention->keep_size && folder_session_size(folder, SESSION_CURRENT) >
					       share_of_current(retention, image_cap);
}

bool retention_expire(const struct retention *retention, const char *folder, uint64_t image_cap)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	int64_t now = clock_ns(CLOCK_REALTIME);
	uint64_t used = 0;
	bool removed = false;

	if (retention->keep_size || retention->keep_time)
		folder_list_sessions(folder, &names);
	for (size_t i = names.count; i--;) {
		const char *name = names.items[i];
		int64_t end = rotated_end(name);
		if (!end)
			continue;

		/* The newest may have overshot its share, and is not given up for that. */
		bool is_newest = !used;
		used += folder_session_size(folder, name);
		bool too_large = retention->keep_size && !is_newest &&
				 used > (PARTS - 1) * share_of_current(retention, image_cap);
		if (!too_large && (!retention->keep_time || now - end <= retention->keep_time))
			continue;

		struct error *err = folder_remove_session(folder, name);
		removed |= !err;
		if (err)
			log_error_as_warning(err);
		else
			log_note("removed the session %s, as --keep asks", name);
	}
	return removed;
}
