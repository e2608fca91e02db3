/* Finds the known name that is nearest to a misspelt one.  All strings are borrowed. */
#ifndef SONDE_SUGGEST_H
#define SONDE_SUGGEST_H

#include "lib/base/error.h"

/* Start with { .typed = word }, then offer each known name. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near enough */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);

/* Adds "did you mean ...?" to err if a name was near enough.  Returns err. */
struct error *suggestion_hint(const struct suggestion *suggestion, struct error *err);

#endif
