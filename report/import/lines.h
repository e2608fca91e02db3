/* The lines of a text file that someone may have edited, and those that could not be read. */
#ifndef SONDE_IMPORT_LINES_H
#define SONDE_IMPORT_LINES_H

#include "lib/base/error.h"

#define BLANKS " \t"

/* Set rest and leave the others at zero.  The text is cut up in place. */
struct lines {
	char *rest;
	size_t number; /* of the latest line, from 1 */
	size_t refused;
	struct error *refusal;
};

/* Without its LF, CRLF or CR, and without blanks at its end.  NULL after the last. */
char *lines_next(struct lines *lines);

/* Notes that the latest line cannot be read. */
void lines_refuse(struct lines *lines, const char *line, const char *why);

/* NULL if no line was refused.  Otherwise it names the first few, and form says what was wanted. */
struct error *lines_finish(struct lines *lines, const char *form);

/* Takes the blanks off the end. */
void trim_end(char *text);

#endif
