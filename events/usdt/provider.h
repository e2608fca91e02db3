/* Provider files, which declare a program's static probes in DTrace's syntax.  Not locked. */
#ifndef SONDE_PROVIDER_H
#define SONDE_PROVIDER_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* The most that tracers read. */
enum {
	PROVIDER_MOST_ARGUMENTS = 12
};

/* Owns its strings, which are all C identifiers. */
struct declared_probe {
	char *provider, *name;
	char *macro; /* that fires it */
	unsigned argument_count;
};

typedef VEC(struct declared_probe) declared_probe_vec;

/*
 * Appends the probes of text, which has a NUL after its size bytes, and skips what lies outside
 * providers.  Errors name path, or the file that a preprocessor's line marker gives.
 */
struct error *provider_parse(const char *path, const char *text, size_t size,
			     declared_probe_vec *probes);

void declared_probe_vec_free(declared_probe_vec *probes);

#endif
