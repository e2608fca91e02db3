/* The C text that builds declared probes into a program.  Safe in any thread. */
#ifndef SONDE_USDT_GENERATE_H
#define SONDE_USDT_GENERATE_H

#include "events/usdt/provider.h"

/* For each probe, a macro that fires it and one that tells whether it is being traced. */
void usdt_write_header(FILE *out, const declared_probe_vec *probes);

/* The definitions of the semaphores that the header refers to. */
void usdt_write_semaphores(FILE *out, const declared_probe_vec *probes);

#endif
