/* The scripts that come with sonde, which are run by their names. */
#ifndef SONDE_TRACE_SHIPPED_H
#define SONDE_TRACE_SHIPPED_H

#include <stdio.h>

#include "lib/base/error.h"

/* What to read for a word on the command line: that file if there is one, else the shipped script
 * of that name.  The caller frees *ret. */
struct error *shipped_find(const char *word, char **ret);

/* A line for each: its name and its first comment. */
struct error *shipped_list(FILE *out);

#endif
