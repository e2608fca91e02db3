/* Lists probe points, each spelt as an event that can be recorded, with its arguments. */
#ifndef SONDE_PROBE_LISTING_H
#define SONDE_PROBE_LISTING_H

#include <stdio.h>

#include "lib/base/error.h"

/*
 * pattern is a probe event with globs, or the path or name of a program, for all that it has.
 * With verbose, each site has its place and its variables on lines of their own.  It is an error
 * if nothing matches.
 */
struct error *probe_list(FILE *out, const char *pattern, bool verbose);

#endif
