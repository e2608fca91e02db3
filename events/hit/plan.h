/*
 * What a probe event needs once its names are resolved: where its sites are, and how each value is
 * read.  A plan is one block of bytes without pointers, released with free().  So it can go from
 * the command, which reads ELF and DWARF, to the daemon, which must not, and on to its worker.
 */
#ifndef SONDE_HIT_PLAN_H
#define SONDE_HIT_PLAN_H

#include <limits.h>

#include "events/probe/fetch.h"
#include "events/tracefs/format.h"

#define HIT_WEIGHT_LABEL "weight"

enum {
	HIT_LABEL_SIZE = 64,
	HIT_SYMBOL_SIZE = 256,
	HIT_STAMP_SIZE = 96,
	HIT_NOTE_TEXT_SIZE = 384,
};

enum hit_kind {
	HIT_TRACEPOINT,
	HIT_KPROBE,
	HIT_UPROBE, /* USDT probes too */
};

enum hit_source {
	HIT_ABSENT, /* at this site */
	HIT_FROM_FIELD,
	HIT_FROM_TRACEFS,
	HIT_FROM_PROGRAM, /* which sends a struct hit_note just before the hit */
};

/* One argument at one site.  A member named ..._at is an offset in the data of a hit, or 0. */
struct hit_value {
	char label[HIT_LABEL_SIZE];
	enum hit_source source;
	struct probe_fetch fetch; /* of a field, only the format, the size and the sign */

	uint32_t field_at, field_size;
	enum trace_field_place field_place;
	bool is_array;

	/* These are set when the probe is armed; see fetch_text.h. */
	uint32_t number_at, text_at, guards_at[PROBE_MAX_LOADS];
};

/* What the value after the weight does to it. */
enum hit_weighing {
	HIT_WEIGHS_PLAINLY,
	HIT_WEIGHS_TIMES_NEXT,
	HIT_WEIGHS_IF_NEXT_ABOVE, /* the site's floor; otherwise the weight is 0 */
};

struct hit_site {
	char symbol[HIT_SYMBOL_SIZE]; /* these three are as in struct trace_place */
	uint64_t offset, semaphore;
	bool is_entry; /* the first instruction of a function */
	enum hit_weighing weighing;
	uint64_t floor;
	uint32_t caller_at; /* set when the probe is armed; see hit_caller() */
};

struct hit_plan {
	uint64_t size;
	uint64_t spec_hash;
	enum hit_kind kind;
	bool is_return;
	bool is_glob;	      /* so sites that the kernel refuses are passed over */
	char where[PATH_MAX]; /* the file; or a tracepoint's GROUP, a NUL and its NAME */
	char stamp[HIT_STAMP_SIZE];
	uint32_t site_count, argument_count;
	uint32_t site_number_at, address_at; /* set when the probe is armed */
	struct hit_site sites[];	     /* then the values of each site */
};

struct hit_note {
	uint32_t value; /* its index among all of the plan's */
	int32_t status; /* negative if a load failed */
	uint64_t number;
	int64_t text_size; /* with its NUL; 0 if it could not be read */
	char text[HIT_NOTE_TEXT_SIZE];
};

/* Zeroed, but for its size and these counts. */
struct hit_plan *hit_plan_create(uint32_t site_count, uint32_t argument_count);

/* A copy of the plan that starts at data, or NULL if there is no sound one. */
struct hit_plan *hit_plan_copy(const void *data, size_t size);

/* The argument_count values of a site. */
static inline struct hit_value *hit_plan_values(const struct hit_plan *plan, uint32_t site)
{
	return (struct hit_value *)(plan->sites + plan->site_count) +
	       (size_t)site * plan->argument_count;
}

static inline const char *hit_plan_tracepoint_name(const struct hit_plan *plan)
{
	return plan->where + strlen(plan->where) + 1;
}

bool hit_plan_is_weighted(const struct hit_plan *plan);

/* Text that changes when the plan's addresses may no longer hold: a new file, or a new boot. */
void hit_plan_take_stamp(const struct hit_plan *plan, char ret[HIT_STAMP_SIZE]);

#endif
