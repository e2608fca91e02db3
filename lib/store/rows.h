/*
 * The rows of a session, one struct for each table.  doc/store.md describes them for users.
 *
 * Rows are only appended.  Ids count from 1 without gaps, and a reference of 0 means none.  A row
 * refers only to earlier tables, or to earlier rows of its own.  Times are Unix nanoseconds.
 * A string may be NULL only where a comment says so.
 */
#ifndef SONDE_ROWS_H
#define SONDE_ROWS_H

#include "lib/image/image.h"
#include "lib/store/loss.h"
#include "lib/unwind/stack_end.h"

enum store_table {
	STORE_RUNS,
	STORE_EVENTS,
	STORE_BATCHES,
	STORE_SLICES,
	STORE_EVENT_TIMES,
	STORE_LOSSES,
	STORE_IMAGES,
	STORE_SYMBOLS,
	STORE_KERNEL_MAPS,
	STORE_PROCESSES,
	STORE_THREADS,
	STORE_CGROUPS,
	STORE_FRAMES,
	STORE_STACKS,
	STORE_COUNTS,
	STORE_HITS,
	STORE_WAITS,
	STORE_TABLE_COUNT,
};

/* What reports show apart unless told to merge it.  Everything is stored apart in any case. */
enum separate_flags {
	SEPARATE_LIBRARY = 1,
	SEPARATE_KERNEL = 2,
	SEPARATE_THREAD = 4,
	SEPARATE_CPU = 8,
};

/* One stretch of recording with one set of settings. */
struct run_row {
	int64_t started;
	int64_t monotonic; /* CLOCK_MONOTONIC at that moment */
	const char *boot_id, *host, *kernel_release, *architecture, *cpu_name;
	uint32_t cpu_mhz; /* 0 if unknown */
	uint32_t cpu_count;
	const char *target;   /* the command line, "pid 12", "cgroup /x" or "the whole machine" */
	int64_t slice_length; /* in nanoseconds */
	uint32_t max_depth;   /* 0 without call graphs */
	uint32_t stack_size;  /* the bytes copied for each sample */
	uint32_t separate;    /* enum separate_flags */
	const char *vmlinux;  /* the file that the user named, or NULL */
	uint32_t no_vmlinux;  /* the user asked that none be looked for */
	uint32_t user_only;   /* the kernel was left out for lack of privilege */
};

struct event_row {
	uint32_t run;
	const char *name, *spec, *description;
	uint64_t period;    /* between samples; 0 where the kernel varies it to keep a frequency */
	uint32_t frequency; /* in Hz; 0 if a count was asked for */
	uint64_t unit_mask;
	const char *unit_mask_description; /* NULL if the event has no masks */
	uint32_t kernel, user;
	const char *unit;  /* of weights, such as "nanoseconds" */
	uint32_t weighted; /* views show weights, not counts */
	uint32_t type;	   /* as in perf_event_attr */
	uint64_t config;
};

/* One commit.  The last one of a run gives its end. */
struct batch_row {
	uint32_t run;
	int64_t time;
};

/* A slice that spans several batches has a row in each. */
struct slice_row {
	uint32_t batch;
	int64_t time; /* of its start */
};

/*
 * What an event gained since its previous row, summed over CPUs.  running is less than enabled if
 * counters were shared: totals times enabled / running are then estimates.
 */
struct event_time_row {
	uint32_t batch, event;
	uint64_t enabled, running; /* in nanoseconds */
	uint64_t value;		   /* the kernel's count of the event itself */
};

struct loss_row {
	uint32_t batch;
	uint32_t event; /* 0 if it is not known, or no event's */
	int64_t cpu;	/* -1 if it is not known */
	uint32_t cause; /* enum loss_cause */
	uint64_t count;
};

/* As struct image.  One file may have several rows, as in different runs. */
struct image_row {
	uint32_t run;
	const char *kind; /* see image_kind_name() */
	const char *path;
	const char *identity; /* may be NULL */
	uint64_t size;
	int64_t modified;
	const char *problem; /* may be NULL */
};

/* As struct image_symbol.  Only those that name a frame are stored. */
struct symbol_row {
	uint32_t image;
	uint64_t offset, size;
	const char *name;
	int64_t since;
	const char *file; /* may be NULL */
};

/* Where the kernel or a module lay from a time on, until a later row overlaps it. */
struct kernel_map_row {
	uint32_t image;
	uint64_t address, size;
	int64_t since;
};

/* A pid that is used again gets a new row. */
struct process_row {
	uint32_t run;
	uint32_t pid;
	int64_t started; /* 0 if it is not known */
};

/* A thread gets a new row when its name or its program changes. */
struct thread_row {
	uint32_t process;
	uint32_t tid;
	const char *comm;
	uint32_t program; /* an image: the kernel's for a kernel thread; 0 if it is not known */
};

struct cgroup_row {
	const char *path; /* from the root of the cgroup v2 tree */
};

struct frame_row {
	uint32_t image;
	uint64_t offset; /* see enum image_kind */
	int64_t time;	 /* when it was first seen, for JIT code; otherwise 0 */
};

/* A node of the stack tree.  It stands for the stack that has its frame innermost. */
struct stack_row {
	uint32_t parent; /* the caller; 0 for an outermost frame */
	uint32_t frame;
	uint32_t ending; /* enum stack_end for an outermost frame; otherwise 0 */
};

struct count_row {
	uint32_t slice, event, thread;
	uint32_t cpu;
	uint32_t cgroup; /* 0 if it is not known */
	uint32_t stack;
	uint64_t count;
	uint64_t weight; /* 0 means count times the event's period; readers get the product */
			 /* In a weighted event, 0 is 0. */
};

/* One hit of a probe, which is also in a count. */
struct hit_row {
	int64_t time;
	uint32_t event, thread;
	uint32_t cpu;
	uint32_t cgroup, stack; /* may be 0 */
	const char *arguments;	/* a JSON object */
};

/*
 * The time of off-cpu that is also in a count, with what was waited for; or, without a stack, the
 * time for which a thread was preempted, which is in none.  Times are in microseconds.
 */
struct wait_row {
	uint32_t slice, event, thread;
	uint32_t cpu;		  /* UINT32_MAX for a preemption */
	uint32_t cgroup, stack;	  /* may be 0 */
	uint32_t early;		  /* the waits began before the recording */
	uint32_t lock_image;	  /* 0 unless the lock is among a file's variables */
	uint64_t lock;		  /* a futex: as in that ELF file, or else in the process; or 0 */
	uint32_t waker;		  /* a thread; 0 for an interrupt, or one that is not recorded */
	uint32_t waker_stack;	  /* 0 unless the waits were seen to be ended */
	uint64_t count, ended;	  /* the waits that began here, and those that ended */
	uint64_t blocked, queued; /* before and after the wake-up */
	uint64_t woken;		  /* all that those which the waker ended were blocked for */
};

union store_row {
	struct run_row run;
	struct event_row event;
	struct batch_row batch;
	struct slice_row slice;
	struct event_time_row event_time;
	struct loss_row loss;
	struct image_row image;
	struct symbol_row symbol;
	struct kernel_map_row kernel_map;
	struct process_row process;
	struct thread_row thread;
	struct cgroup_row cgroup;
	struct frame_row frame;
	struct stack_row stack;
	struct count_row count;
	struct hit_row hit;
	struct wait_row wait;
};

/* How many rows each table has, which is also its last id. */
struct store_sizes {
	uint32_t rows[STORE_TABLE_COUNT];
};

#endif
