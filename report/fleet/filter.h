/* The part of a profile spec that ClickHouse applies, as SQL.  The caller frees each result. */
#ifndef SONDE_FILTER_H
#define SONDE_FILTER_H

#include "report/spec.h"

/* Refuses the tags that mean nothing on a server. */
struct error *filter_check(const struct profile_spec *spec);

char *filter_for_batches(const struct profile_spec *spec);

/* start is what time: counts from. */
char *filter_for_samples(const struct profile_spec *spec, int64_t start);

#endif
