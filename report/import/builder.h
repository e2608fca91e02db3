/* Turns samples that have names, not addresses, into the rows of a session.  Not locked. */
#ifndef SONDE_IMPORT_BUILDER_H
#define SONDE_IMPORT_BUILDER_H

#include "lib/base/error.h"
#include "lib/base/strset.h"
#include "lib/store/batch.h"

/* The event of counts that have no unit. */
#define EVENT_IMPORTED "imported"

/* Strings are borrowed for the call that takes them. */
struct named_frame {
	const char *function; /* NULL if the code has no name */
	const char *image;    /* NULL if it is not known */
	const char *file;     /* likewise */
	uint32_t line;
	uint64_t address; /* only for code without a name */
};

typedef VEC(struct named_frame) named_frame_vec;

struct named_sample {
	const char *comm; /* "" if it is not known */
	uint32_t pid, tid, cpu;
	int64_t time;	/* from the start */
	uint32_t event; /* see builder_event() */
	uint32_t stack; /* see builder_stack() */
	uint64_t count, weight;
};

struct builder {
	struct batch batch;
	int64_t started, duration; /* a reader that knows better sets these before all else */
	uint32_t frequency; /* of the samples that folded stacks count; 0 if it is not known */
	uint64_t samples;

	/* The rest is private. */
	const char *source;
	uint64_t weights;
	struct strset strings;
	struct table events, images, functions, frames, stacks, processes, threads, slices, counts;
};

/* source, which is borrowed, says what was imported.  started is in Unix nanoseconds. */
void builder_init(struct builder *builder, const char *source, int64_t started);
void builder_free(struct builder *builder);

/* The id of the event of that name.  Its name, description, unit and weighted are used. */
uint32_t builder_event(struct builder *builder, const struct event_row *event);

/* The id of a stack.  frames has the innermost first, and may be empty. */
uint32_t builder_stack(struct builder *builder, const named_frame_vec *frames);

/* Fails if the totals grow beyond what a session can hold. */
struct error *builder_add(struct builder *builder, const struct named_sample *sample);

/* Leaves the whole session in the batch. */
void builder_finish(struct builder *builder);

#endif
