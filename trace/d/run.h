/* Lists or runs a D program.  For the main thread, once. */
#ifndef SONDE_TRACE_D_RUN_H
#define SONDE_TRACE_D_RUN_H

#include "trace/d/program.h"

struct d_request {
	struct d_input *inputs;
	size_t input_count;
	struct child *child; /* held; or a zeroed one.  The session takes it. */
	const char *output;  /* or NULL */
	bool lists, only_compiles;
};

struct error *d_run(struct d_program *program, const struct d_request *request, int *ret_status);

#endif
