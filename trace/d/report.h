/* Turns the messages of a D program's handlers into dtrace's output.  Not locked. */
#ifndef SONDE_TRACE_D_REPORT_H
#define SONDE_TRACE_D_REPORT_H

#include "trace/d/program.h"
#include "trace/kernel/kernel.h"

struct d_row {
	const char *keys[MAX_KEYS];
	int64_t bucket, value;
};

/* Set the first two members of a zeroed one. */
struct d_report {
	struct d_program *program;
	struct kernel *kernel;
	int status;

	struct arena arena; /* of the aggregation that is arriving */
	struct d_row row, *rows;
	unsigned row_count;
	bool has_title;
	VEC(uint64_t) overflows; /* two for each CPU: of arrays, and of aggregations */
};

/* context is the report.  See enum d_message. */
void d_report_message(void *context, FILE *out, const char *message);

/* Says what found no room, and releases the report. */
void d_report_finish(struct d_report *report);

#endif
