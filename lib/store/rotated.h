/* The names of rotated sessions, which say when each ended and sort by that.  Any thread. */
#ifndef SONDE_ROTATED_H
#define SONDE_ROTATED_H

#include "lib/base/macros.h"

/* Such as rotated-20260131T140000.002Z, for Unix nanoseconds, rounded up.  The caller frees it. */
char *rotated_name(int64_t end);

/* When the session of this name ended; 0 if it is not the name of a rotated one. */
int64_t rotated_end(const char *name);

#endif
