/* The capabilities that sonded keeps. */
#ifndef SONDE_PRIVILEGES_H
#define SONDE_PRIVILEGES_H

#include "lib/base/error.h"

/* Gives up all others for good, for programs that it starts too.  Call it before any thread. */
struct error *privileges_limit(void);

#endif
