/* Writes a parsed script as text again. */
#ifndef SONDE_TRACE_STAP_UNPARSE_H
#define SONDE_TRACE_STAP_UNPARSE_H

#include <stdio.h>

#include "trace/tree/unit.h"

/* With macros and conditionals done, and each operand in parentheses.  unit is not yet checked. */
void stap_unparse(FILE *out, const struct unit *unit);

#endif
