/* Where a script prints: standard output, a file, or numbered files of a limited size. */
#ifndef SONDE_TRACE_OUTPUT_H
#define SONDE_TRACE_OUTPUT_H

#include "lib/base/error.h"

/* Set the first four members, which may be 0, and then open it. */
struct output {
	const char *path;
	uint64_t size_limit, files_kept;
	bool appends;

	FILE *file; /* another one after each output_flush() */
	uint64_t number;
	bool reader_left;
};

struct error *output_open(struct output *output);

/* Call this between handlers.  A pipe that nobody reads is no error: it sets reader_left. */
struct error *output_flush(struct output *output);

/* Goes on to the next numbered file.  Standard output stays. */
struct error *output_switch(struct output *output);

void output_close(struct output *output);

#endif
