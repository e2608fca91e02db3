/* The registers that fetch recipes name, and recipes as text. */
#ifndef SONDE_PROBE_FETCH_H
#define SONDE_PROBE_FETCH_H

#include "lib/bpf/recipe.h"

/* A general register of this machine as tracefs spells it, without the %; NULL for any other. */
const char *probe_register_name(int dwarf_number);

/* The register of a function's integer argument, counted from 0; or PROBE_NO_REGISTER. */
int probe_argument_register(unsigned number);
int probe_result_register(void);
int probe_stack_register(void);

/* Such as "s32 [[di+8]+16]", for people and tests.  The caller frees it. */
char *probe_fetch_text(const struct probe_fetch *fetch);

#endif
