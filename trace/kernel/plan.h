/* Sorts a script's sites into programs. */
#ifndef SONDE_TRACE_PLAN_H
#define SONDE_TRACE_PLAN_H

#include "trace/codegen/codegen.h"

struct planned {
	struct program program;
	int fd; /* -1 until it is loaded, and if it is left out */
};

/* A zeroed one is empty. */
struct plan {
	VEC(struct hook) hooks;
	VEC(struct planned) programs;
	size_t instruction_count;
};

/* Makes each program once, to see that it fits and to let build learn the sizes of its maps. */
struct error *plan_make(struct plan *plan, struct build *build);

/* Makes each program again, now that build has its maps, and loads it. */
struct error *plan_load(struct plan *plan, struct build *build);

void plan_free(struct plan *plan);

#endif
