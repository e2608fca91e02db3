#include "trace/tree/limits.h"

#include <inttypes.h>

#include "lib/base/parse.h"
#include "lib/base/suggest.h"

static const struct setting {
	const char *name;
	size_t offset;
	int64_t min, max;
} settings[] = {
	{ "MAXACTION", offsetof(struct limits, actions), 1, INT32_MAX },
	{ "MAXACTION_INTERRUPTIBLE", offsetof(struct limits, actions_interruptible), 1, INT32_MAX },
	{ "MAXSTRINGLEN", offsetof(struct limits, string_size), 8, 65536 },
	{ "MAXMAPENTRIES", offsetof(struct limits, map_entries), 1, MAX_ARRAY_CAPACITY },
	{ "MAXNESTING", offsetof(struct limits, nesting), 1, 1000 },
	{ "MAXBACKTRACE", offsetof(struct limits, backtrace), 1, 1000 },
	{ "MAXERRORS", offsetof(struct limits, errors), 0, INT64_MAX },
	{ "MAXSKIPPED", offsetof(struct limits, skipped), 0, INT64_MAX },
	{ "HIST_ELISION", offsetof(struct limits, histogram_elision), -1000, 1000 },
};

/* SystemTap's settings for things that sonde does not have: locks, and a module's own buffers. */
static const char *const needless[] = {
	"STP_NO_OVERLOAD",
	"STP_OVERLOAD_THRESHOLD",
	"STP_OVERLOAD_INTERVAL",
	"MAXTRYLOCK",
	"TRYLOCKDELAY",
	"MINSTACKSPACE",
	"MAXUPROBES",
	"KRETACTIVE",
	"INTERRUPTIBLE",
	"STP_MAXMEMORY",
	"STP_BUFFER_SIZE",
	"STP_PROCFS_BUFSIZE",
};

struct limits limits_default(void)
{
	return (struct limits){ .actions = 1000,
				.string_size = 512,
				.map_entries = 2048,
				.backtrace = 20,
				.skipped = 100,
				.histogram_elision = 2 };
}

static struct error *apply(struct limits *limits, const struct setting *setting, const char *text)
{
	bool negative = *text == '-';
	uint64_t magnitude;

	if (parse_u64(text + negative, &magnitude) && magnitude <= INT64_MAX) {
		int64_t value = negative ? -(int64_t)magnitude : (int64_t)magnitude;

		if (value >= setting->min && value <= setting->max) {
			memcpy((char *)limits + setting->offset, &value, sizeof(value));
			return NULL;
		}
	}
	return error_hint(error_usage("invalid value '%s' for %s", text, setting->name),
			  "give a number from %" PRId64 " to %" PRId64, setting->min, setting->max);
}

struct error *limits_set(struct limits *limits, const char *setting)
{
	size_t length = strcspn(setting, "=");
	_cleanup_free_ char *name = xmemdup0(setting, length);
	struct suggestion near = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (streq(name, settings[i].name))
			return apply(limits, &settings[i], setting + length + !!setting[length]);
		suggestion_offer(&near, settings[i].name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(needless); i++)
		if (streq(name, needless[i]))
			return NULL;
	return suggestion_hint(&near, error_usage("there is no limit called '%s'", name));
}

const char *fault_text(enum fault fault)
{
	static const char *const texts[] = {
		[FAULT_NONE] = "",
		[FAULT_USER] = "",
		[FAULT_DIVISION] = "division by 0",
		[FAULT_ACTIONS] = "MAXACTION exceeded",
		[FAULT_INTERRUPTED] = "unfinished handler interrupted",
		[FAULT_NESTING] = "MAXNESTING exceeded",
		[FAULT_ARRAY_FULL] = "Array overflow, check MAXMAPENTRIES",
		[FAULT_SIZED_ARRAY_FULL] = "Array overflow, check size limit",
		[FAULT_EMPTY_AGGREGATE] = "empty aggregate",
		[FAULT_BUCKET] = "histogram index out of range",
		[FAULT_READ] = "read fault",
		[FAULT_NEXT] = "all functions exhausted",
		[FAULT_STRING_INDEX] = "string index out of range",
		[FAULT_NO_GROUP] = "no such group in the last match",
		[FAULT_RANGE] = "argument out of range",
	};

	return texts[fault];
}

char *fault_report(enum fault fault, const char *user_text, struct place place,
		   const struct limits *limits)
{
	if (fault == FAULT_USER)
		return xstrdup(user_text);

	char *report = xstrdup(fault_text(fault));
	if (place.source) {
		_cleanup_free_ char *name = place_name(place);

		append_format(&report, " near '%.*s' at %s", (int)place.length,
			      place.source->text + place.offset, name);
	}
	if (fault == FAULT_ACTIONS)
		append_format(&report, " (raise it with -DMAXACTION=%" PRId64 ")",
			      limits->actions * 10);
	else if (fault == FAULT_NESTING)
		append_format(&report, " (raise it with -DMAXNESTING=%" PRId64 ")",
			      limits->nesting * 2);
	else if (fault == FAULT_ARRAY_FULL)
		append_format(&report,
			      " (raise it with -DMAXMAPENTRIES=%" PRId64
			      ", or the size in the array's declaration)",
			      limits->map_entries * 10);
	else if (fault == FAULT_SIZED_ARRAY_FULL)
		append_format(&report, " (raise the size in the array's declaration)");
	return report;
}
