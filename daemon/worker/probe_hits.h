/* What the worker needs for probes: their plans, and the notes that come before hits.  Not locked.
 */
#ifndef SONDE_PROBE_HITS_H
#define SONDE_PROBE_HITS_H

#include "daemon/host.h"
#include "events/hit/plan.h"
#include "lib/base/table.h"
#include "lib/ring/record.h"

struct probe_hits {
	VEC(struct hit_plan *) plans; /* for each event; NULL if it is no probe */
	struct table notes, calls;
	FILE *stream;
	char *text;
	size_t text_size;
};

/* *hits must not move. */
void probe_hits_init(struct probe_hits *hits, const struct worker_setup *setup);
void probe_hits_free(struct probe_hits *hits);

/* NULL unless the sample is the hit of a probe. */
const struct hit_plan *probe_hits_plan(const struct probe_hits *hits,
				       const struct sample_record *sample);

/*
 * Where the sample's stack starts: the sampled or probed instruction, or a return probe's function.
 * *ret_caller becomes the return address that follows if the rest of the stack lacks it, or else 0.
 */
uint64_t probe_hits_innermost(const struct probe_hits *hits, const struct sample_record *sample,
			      uint64_t *ret_caller);

/* For a RECORD_VALUE. */
void probe_hits_note_value(struct probe_hits *hits, const struct sample_record *note);

/* A hit's arguments as JSON, valid until the next call. */
const char *probe_hits_arguments(struct probe_hits *hits, const struct sample_record *sample,
				 uint64_t *ret_weight);

/* A function with a return probe was entered; see unwind_call_at_entry(). */
void probe_hits_note_call(struct probe_hits *hits, uint32_t tid, uint64_t caller_sp,
			  uint64_t return_address);

/* What was noted for that thread and stack pointer, or 0. */
uint64_t probe_hits_return_address(const struct probe_hits *hits, uint32_t tid, uint64_t caller_sp);

/* For every record about processes: a child inherits the calls, and an exit or exec ends them. */
void probe_hits_follow_task(struct probe_hits *hits, const struct record *record);

#endif
