/* Turns a parsed file into a checked tree.  Results and warnings belong to the library. */
#ifndef SONDE_TRACE_CHECK_H
#define SONDE_TRACE_CHECK_H

#include <sys/types.h>

#include "trace/check/library.h"

struct check_options {
	struct limits limits;
	const char *const *presets; /* NAME=VALUE, for globals */
	size_t preset_count;
	const char *program; /* what "process" means without a path; may be NULL */
	bool keep_all;	     /* drop no assignment and no probe for being useless */
	bool skip_bad_variables;
};

struct error *check_script(struct library *library, struct unit *unit,
			   const struct check_options *options, const struct script **ret);

/* Writes the points that the unit's probes match, sorted.  It is an error if there are none. */
struct error *list_points(struct library *library, struct unit *unit,
			  const struct check_options *options, bool with_variables, FILE *out);

/* The globals, functions and probes of a checked script, with their types. */
void script_describe(const struct script *script, FILE *out);

#endif
