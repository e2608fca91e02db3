/*
 * The kernel's ring records in a form of sonde's own, which does not depend on how the event was
 * opened and holds only the stack bytes that are in use.  They are plain bytes, aligned to 8, and
 * can be passed between processes or replayed.  Safe in any thread.
 */
#ifndef SONDE_RECORD_H
#define SONDE_RECORD_H

#include <linux/perf_event.h>

#include "lib/base/macros.h"
#include "lib/process/procfs.h"

/* What every event asks for, with sample_id_all. */
#define RECORD_SAMPLE_BASICS                                                                       \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	RECORD_SMALLEST = 32,	      /* of the kernel's: a header and the basics that trail it */
	RECORD_LARGEST = 65536 + 128, /* of sonde's */
};

enum record_kind {
	RECORD_SAMPLE = 1,
	RECORD_MMAP,
	RECORD_COMM,
	RECORD_EXEC, /* a struct comm_record */
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_KERNEL_SYMBOL,
	RECORD_GAP,  /* records about processes were lost before this one */
	RECORD_TICK, /* the collector's own: everything up to here is to be stored */
	/* These two have the form of a sample, and tell about hits that follow. */
	RECORD_CALL,  /* the entry to a function that has a return probe */
	RECORD_VALUE, /* its data is what an eBPF program has read */

	/* Context switches. */
	RECORD_BLOCKED,
	RECORD_PREEMPTED,
	RECORD_RESUMED,
	RECORD_WAIT,	   /* a RECORD_BLOCKED with its stack, as a struct sample_record */
	RECORD_SWITCH_GAP, /* some were lost before this record */

	/* These have the form of a sample too. */
	RECORD_PYTHON, /* its data is a struct python_note */
	RECORD_WAKING, /* of whoever ends a wait; its data is the woken tid */
};

struct record {
	uint32_t kind, size;
	int64_t time; /* see ring_clock_ns() */
	uint32_t pid, tid;
};

enum sample_mode {
	SAMPLE_IN_USER,
	SAMPLE_IN_KERNEL,
	SAMPLE_IN_GUEST,
	SAMPLE_LOST, /* a wait of which only the time is known */
};

/* Why the copy of the stack ends where it does. */
enum stack_limit {
	STACK_LIMIT_MEMORY, /* the next page could not be read, as at the top of the stack */
	STACK_LIMIT_SIZE,
	STACK_LIMIT_LOAD,
};

struct sample_record {
	struct record head;
	uint32_t event; /* the collector's index */
	uint32_t cpu;
	uint64_t ip;
	uint64_t period; /* 0 if the event's is fixed */
	uint64_t cgroup; /* its id; 0 if it is not known */
	uint8_t mode;	 /* enum sample_mode */
	uint8_t stack_limit;
	bool is_32_bit;
	uint8_t register_count; /* 0 for a thread with no user side */
	uint16_t chain_length;	/* with the kernel's PERF_CONTEXT marks */
	uint16_t stack_size;
	uint16_t data_size;
	/* The last bytes of the stack may be left out; see record_share_stack(). */
	uint16_t shared_size;
	uint32_t shared_distance; /* from them, back where they are, to this record */
	uint64_t words[]; /* the call chain, a probe's data, the registers, then the stack */
};

static inline const void *sample_data(const struct sample_record *sample)
{
	return sample->words + sample->chain_length;
}

static inline const uint64_t *sample_registers(const struct sample_record *sample)
{
	return sample->words + sample->chain_length + (sample->data_size + 7) / 8;
}

static inline const void *sample_stack(const struct sample_record *sample)
{
	return sample_registers(sample) + sample->register_count;
}

struct mmap_record {
	struct record head;
	uint64_t start, end, file_off;
	uint64_t device, inode;
	char path[];
};

struct comm_record {
	struct record head;
	char comm[COMM_SIZE];
};

struct fork_record {
	struct record head;
	uint32_t parent_pid, parent_tid;
};

struct kernel_symbol_record {
	struct record head;
	uint64_t address, size;
	char name[];
};

struct tick_record {
	struct record head;
	uint64_t samples_sent; /* in all, before this record */
	uint64_t flush;	       /* the number of the latest request to store everything */
	uint64_t forced;       /* a batch is wanted even without samples */
	int64_t settled;       /* every record from before this time has been sent */
	uint64_t skipped;      /* quiet ticks just before, for which the worker was left asleep */
};

/* How an event was opened. */
struct sample_layout {
	uint64_t sample_type; /* the basics, and any of PERIOD, CALLCHAIN, RAW, REGS_USER,
				 STACK_USER, CGROUP */
	uint8_t register_count;
};

/* What every event has in common if its records are to be merged and decoded.  It starts disabled.
 */
void record_prepare_event(struct perf_event_attr *attr);

/* An event that counts nothing, prepared so. */
struct perf_event_attr record_dummy_event(void);

static inline size_t record_time_offset(const struct perf_event_header *raw)
{
	return raw->type == PERF_RECORD_SAMPLE ? 32 : raw->size - 16U;
}

/* The id of the event that wrote a record. */
static inline uint64_t record_event_id(const struct perf_event_header *raw)
{
	return ((const uint64_t *)raw)[raw->type == PERF_RECORD_SAMPLE ? 1 : raw->size / 8 - 1];
}

/*
 * These write to room for RECORD_LARGEST bytes.  They return false for a record that is malformed
 * or of no interest.  A sample's event and CPU are the caller's to set.
 */
bool record_decode_sample(const struct perf_event_header *raw, const struct sample_layout *layout,
			  size_t most_stack, struct sample_record *ret);
bool record_decode_other(const struct perf_event_header *raw, struct record *ret);

/* Leaves the stack for the caller to copy, from *ret_stack in raw, unless its size is 0. */
bool record_decode_without_stack(const struct perf_event_header *raw,
				 const struct sample_layout *layout, size_t most_stack,
				 struct sample_record *ret, const void **ret_stack);

/*
 * In a burst of hits, stacks differ only near the innermost frame.  This shortens sample by the
 * bytes that end both its stack and that of an earlier record in the same buffer, which end at
 * earlier_end.  It returns false, and changes nothing, if they have too few in common.
 */
bool record_share_stack(struct sample_record *sample, const char *earlier_end, size_t earlier_size);

/* sample itself if it shares nothing; or else room, of RECORD_LARGEST bytes, with all of it. */
const struct sample_record *record_whole_sample(const struct sample_record *sample, void *room);

/* Whether a raw record is a sample of the idle task. */
bool record_is_idle_sample(const struct perf_event_header *raw);

#endif
