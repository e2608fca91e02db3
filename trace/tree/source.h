/* Places in a script's text, and the messages that point at them. */
#ifndef SONDE_TRACE_SOURCE_H
#define SONDE_TRACE_SOURCE_H

#include "lib/base/error.h"

struct source {
	const char *name; /* a path, or "<input>" */
	bool is_own;	  /* one of the tapsets that come with sonde */
	const char *text;
	bool is_tapset;
	bool is_generated; /* a tapset that sonde writes from a table */
};

/* The token that a node came from. */
struct place {
	const struct source *source;
	uint32_t offset, length;
};

/* "file:line:column".  The caller frees it. */
char *place_name(struct place place);

/* "file:line:column: MESSAGE", with the source line and a caret under the place. */
_returns_error_ struct error *error_at(struct place place, const char *format, ...) _printf_(2, 3);

/* Adds a second place to err, in the same form. */
_returns_error_ struct error *error_also_at(struct error *err, struct place place,
					    const char *format, ...) _printf_(3, 4);

/* Takes cause, and returns the same error as error_at() would give it. */
_returns_error_ struct error *error_placed(struct error *cause, struct place place);

/* Takes err.  For passes that go on after an error, and report the first. */
void error_keep_first(struct error **first, struct error *err);

#endif
