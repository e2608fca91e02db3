/* The texts that handles stand for; see layout.h.  Not locked. */
#ifndef SONDE_TRACE_HANDLES_H
#define SONDE_TRACE_HANDLES_H

#include "lib/base/strset.h"
#include "lib/base/table.h"

struct handles {
	uint64_t mark;
	size_t longest; /* string */
	struct table known;
	struct strset texts;

	/* Called when a handle is not known, to define those whose records are on their way. */
	void (*catch_up)(void *context);
	void *context;
};

void handles_init(struct handles *handles, uint64_t mark, size_t longest);
void handles_free(struct handles *handles);

void handles_define(struct handles *handles, uint64_t id, const char *text);

/* text with each handle replaced, for the caller to free; or NULL if it has none. */
char *handles_expand(struct handles *handles, const char *text);

#endif
