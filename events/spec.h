/* The syntax of an event spec, before any name in it is looked up. */
#ifndef SONDE_SPEC_H
#define SONDE_SPEC_H

#include "events/event.h"

/* Owns its strings. */
struct event_spec {
	char *name;  /* the event's, or the PMU's if there are terms */
	char *terms; /* what stands between the slashes of PMU/TERMS/, or NULL */
	char *mask;  /* a number, or names with + between them; NULL for the default */
	char *mask_in_place_of_count; /* the first name, if it may as well be a mistyped count */
	uint64_t count;		      /* 0 if none was given */
	bool kernel, user;
	unsigned precise; /* as precise_ip */
};

/* Appends the specs in text.  Commas part them, except between the slashes of PMU/TERMS/. */
void event_spec_split(const char *text, string_vec *specs);

/* The caller releases *ret with event_spec_free(), after an error too. */
struct error *event_spec_parse(const char *text, enum event_use use, struct event_spec *ret);
void event_spec_free(struct event_spec *spec);

/* Whether a count or a flag makes its full form longer than a name. */
bool event_spec_has_fields(const struct event_spec *spec);

/* The full form of spec, under this name.  The caller frees it. */
char *event_spec_format(const struct event_spec *spec, const char *name);

struct error *event_spec_bad_count(const char *count, const char *name);

/* Event names are equal whatever their case, and whichever of - _ and . parts their words. */
bool event_names_equal(const char *a, const char *b);

/* What follows prefix in name, comparing in the same way; NULL if it does not start so. */
const char *event_name_skip(const char *name, const char *prefix);

#endif
