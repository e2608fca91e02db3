/* Why the walk of a stack ended.  Sessions store these numbers, so new reasons go last. */
#ifndef SONDE_STACK_END_H
#define SONDE_STACK_END_H

#include "lib/base/macros.h"

enum stack_end {
	STACK_WHOLE = 1,    /* at the entry of the program, the thread or the kernel */
	STACK_NOT_RECORDED, /* call graphs were off: only the innermost frame is there */
	STACK_COPY_EXHAUSTED,
	STACK_SHORTENED,
	STACK_TOO_DEEP,
	STACK_NO_MAPPING,
	STACK_NO_RULE,
	STACK_BAD_FRAME,
	STACK_OTHER_STACK,
	STACK_UNREADABLE,
	STACK_LOST, /* a wait of which only the time is known */
	STACK_END_LIMIT,
};

/* Its strings never expire. */
struct stack_end_info {
	const char *name;   /* one word, for SQL and JSON */
	const char *marker; /* the frame that a cut stack is rooted under; NULL if not cut */
	const char *remedy; /* NULL if not cut */
};

/* A number that is not known, from a later release, reads as STACK_BAD_FRAME. */
const struct stack_end_info *stack_end_info(enum stack_end end);

static inline enum stack_end stack_end_from_number(uint64_t number)
{
	return number >= STACK_WHOLE && number < STACK_END_LIMIT ? number : STACK_BAD_FRAME;
}

static inline bool stack_end_is_cut(enum stack_end end)
{
	return end != STACK_WHOLE && end != STACK_NOT_RECORDED;
}

#endif
