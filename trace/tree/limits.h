/* The limits that -D sets, and the errors that a running handler can raise. */
#ifndef SONDE_TRACE_LIMITS_H
#define SONDE_TRACE_LIMITS_H

#include "trace/tree/source.h"

enum {
	MAX_ARRAY_CAPACITY = 1 << 24
};

struct limits {
	int64_t actions;	       /* MAXACTION */
	int64_t actions_interruptible; /* for begin, end and error */
	int64_t string_size;	       /* MAXSTRINGLEN, which counts the NUL */
	int64_t map_entries;	       /* already applied to each variable.capacity */
	int64_t nesting;	       /* calls in progress at once; the handler is not one */
	int64_t backtrace;
	int64_t errors, skipped;
	int64_t histogram_elision;
};

/* A limit that is 0 here is worked out by the checker. */
struct limits limits_default(void);

/* Takes NAME=VALUE. */
struct error *limits_set(struct limits *limits, const char *setting);

enum fault {
	FAULT_NONE,
	FAULT_USER, /* error(): the text is the script's */
	FAULT_DIVISION,
	FAULT_ACTIONS,
	FAULT_INTERRUPTED, /* the session could not wait for the handler any longer */
	FAULT_NESTING,
	FAULT_ARRAY_FULL,
	FAULT_SIZED_ARRAY_FULL, /* MAXMAPENTRIES does not apply to it */
	FAULT_EMPTY_AGGREGATE,
	FAULT_BUCKET,
	FAULT_READ,
	FAULT_NEXT,
	FAULT_STRING_INDEX, /* stringat() */
	FAULT_NO_GROUP,	    /* matched() */
	FAULT_RANGE,	    /* randint(), strtol() */
};

static inline bool fault_can_be_caught(enum fault fault)
{
	return fault != FAULT_NONE && fault != FAULT_ACTIONS && fault != FAULT_INTERRUPTED;
}

/* What catch (msg) receives, for all but FAULT_USER. */
const char *fault_text(enum fault fault);

/* The line that reports an uncaught fault, after "ERROR: ".  The caller frees it. */
char *fault_report(enum fault fault, const char *user_text, struct place place,
		   const struct limits *limits);

#endif
