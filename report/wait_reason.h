/* Tells from a wait's stack what kind of thing it waits for. */
#ifndef SONDE_WAIT_REASON_H
#define SONDE_WAIT_REASON_H

#include "report/waits.h"

/* Python's global lock is made of a condition, whose futexes lie in its runtime's variable. */
#define GIL_VARIABLE "_PyRuntime+"
#define GIL_NAME "the GIL"

/* lock is the name of its futex, or NULL. */
enum wait_reason wait_reason_of(const struct profile *profile, uint32_t stack, const char *lock);

#endif
