/* Profile specs: the words that say which sessions to read and which of their samples. */
#ifndef SONDE_SPEC_H
#define SONDE_SPEC_H

#include "lib/base/error.h"
#include "lib/base/vec.h"
#include "lib/store/rows.h"
#include "report/window.h"

struct number_range {
	uint64_t first, last;
};

typedef VEC(struct number_range) range_vec;

/* A zeroed spec selects all of the current session, and an empty list selects everything. */
struct profile_spec {
	char *archive; /* a folder to read in place of the session folder, or NULL */
	string_vec sessions, excluded_sessions;
	string_vec binaries; /* words without a tag: each is an application or a library */
	string_vec images, excluded_images;
	string_vec libraries, excluded_libraries;
	string_vec events, comms, cgroups;
	string_vec hosts, services, labels; /* on a fleet's server; a label is NAME=VALUE */
	range_vec counts, unit_masks, cpus, tgids, tids;
	range_vec times; /* nanoseconds from the start of the recording */
	struct window
		window; /* unless sessions are named, it also chooses among the rotated ones */
};

/* Adds one word, such as "tgid:12" or a path. */
struct error *profile_spec_add(struct profile_spec *spec, const char *word);

/*
 * Parses SPEC..., or COMMON { OLD } { NEW }, into two zeroed specs, which the caller frees on
 * failure too.  *ret_old is filled only for the second form, which sets *ret_is_difference.
 */
struct error *profile_spec_parse(char *const *words, struct profile_spec *ret,
				 struct profile_spec *ret_old, bool *ret_is_difference);

void profile_spec_free(struct profile_spec *spec);

/* These are true for an empty list. */
bool spec_allows_number(const range_vec *ranges, uint64_t number);
bool spec_allows_name(const string_vec *patterns, const char *name);
bool spec_allows_cgroup(const string_vec *patterns, const char *path); /* or one above it */
bool spec_allows_event(const struct profile_spec *spec, const struct event_row *event);

/* These are false for an empty list.  For a path, a pattern with no slash fits its last part. */
bool spec_lists_name(const string_vec *patterns, const char *name);
bool spec_lists_path(const string_vec *patterns, const char *path);

/* Adds "did you mean ...?" to err if a word that was taken for a binary looks like a tag. */
struct error *spec_hint_at_tags(const struct profile_spec *spec, struct error *err);

#endif
