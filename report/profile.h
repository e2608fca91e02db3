/*
 * The profile model: what every source fills and every view reads.  Things are keyed by their
 * names, not by a session's ids, so several sources can add to one profile.
 *
 * An id is an index into the vector of that name.  Things are only appended, so ids stay valid
 * while a live profile grows.  Strings are interned: within one profile, equal strings are the same
 * pointer.  They last as long as the profile, and hold any bytes, so views quote them.
 * Views change nothing.  Not locked: one thread owns a profile.
 */
#ifndef SONDE_PROFILE_H
#define SONDE_PROFILE_H

#include "lib/base/error.h"
#include "lib/base/strset.h"
#include "lib/store/rows.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/symbolizer.h"

#define PROFILE_NONE UINT32_MAX

/* Every selected event is listed, also one without samples. */
struct profile_event {
	const char *name, *description;
	uint64_t period;    /* 0 where the kernel varied it to keep a frequency */
	uint32_t frequency; /* in Hz; 0 if a count was asked for */
	uint64_t unit_mask;
	const char *unit_mask_description; /* NULL if the event has no masks */
	bool kernel, user;
	const char *unit;	   /* of weights, such as "nanoseconds" */
	bool weighted;		   /* views show weights, not counts */
	uint64_t enabled, running; /* in nanoseconds; see profile_event_scale() */
	uint64_t count, weight;	   /* the totals of its samples */
};

struct profile_thread {
	uint32_t pid, tid;
	uint32_t process;	  /* equal for the threads of one process, though pids are reused */
	uint32_t program;	  /* an image, or PROFILE_NONE */
	const char *comm;	  /* a thread that was renamed is listed once for each name */
	const char *process_name; /* the main thread's comm if that is known, else comm */
};

struct profile_image {
	struct image image;
	const char *name;	      /* the last part of its path */
	struct symbol_image *symbols; /* for its code and files; NULL if the source has none */
	bool had_symbols;	      /* without those: its frames were named from a symbol table */
};

static inline bool profile_image_has_symbols(const struct profile_image *image)
{
	return image->symbols ? symbol_image_has_symbols(image->symbols) : image->had_symbols;
}

enum function_kind {
	FUNCTION_NAMED,
	FUNCTION_UNNAMED, /* its name is file+offset */
	FUNCTION_MARKER,  /* the root of a cut stack; its image is "[unknown]" */
};

/*
 * A function has one entry for its own code and one for all its inlined copies in an image.
 * Group by name and image to see them as one.
 */
struct profile_function {
	const char *name;	  /* demangled as asked */
	const char *linkage_name; /* as in the file */
	const char *file;	  /* where it starts; NULL without line data */
	uint32_t line;
	uint32_t image;
	uint64_t address, size; /* as in the ELF file; the size is 0 if unknown; 0 if inlined */
	enum function_kind kind;
	bool inlined;
};

/* A line of one function: for a caller, the line of the call. */
struct profile_location {
	uint32_t function;
	uint32_t line;
	const char *file; /* NULL without line data */
};

/* One distinct address.  A caller's lies inside its call instruction. */
struct profile_frame {
	uint32_t image;
	uint32_t function; /* the one that holds the address, which is its first location's */
	uint64_t offset;   /* see enum image_kind */
	uint64_t address;  /* as in the ELF file and objdump; the offset if there is no file */
	/* At least one of the profile's locations.  Each is inlined into the one before it. */
	uint32_t first_location, location_count;
};

/*
 * A node of the stack tree, which stands for the stack that has its frame innermost.  A parent's
 * id is less than its children's.  The root of a cut stack is a marker's frame.
 */
struct profile_stack {
	uint32_t parent; /* the caller, or PROFILE_NONE */
	uint32_t frame;
	enum stack_end ending; /* the same for a node and its parent */
};

struct profile_sample_key {
	uint32_t event, thread, stack;
	uint32_t cpu;	 /* its number; PROFILE_NONE unless kept */
	uint32_t cgroup; /* PROFILE_NONE unless kept and known */
	uint32_t step;	 /* on the timeline; 0 without one */
};

/* The sum of all samples that agree in the key. */
struct profile_sample {
	struct profile_sample_key key;
	uint64_t count, weight;
};

/* As struct wait_row, with PROFILE_NONE for what is absent. */
struct profile_wait_key {
	uint32_t thread, stack, early, lock_image;
	uint64_t lock;
	uint32_t waker, waker_stack;
};

struct profile_wait {
	struct profile_wait_key key;
	uint64_t count, ended, blocked, queued, woken;
};

/* Of the first recording that went into the profile.  A string that is not known is "". */
struct profile_origin {
	const char *source; /* such as the session's path */
	const char *host, *kernel_release, *architecture, *cpu_name;
	const char *target; /* what was recorded, such as the command line */
	uint32_t cpu_mhz;   /* 0 if unknown */
	uint32_t cpu_count;
	bool user_only; /* the kernel was left out for lack of privilege */
};

struct profile {
	struct profile_origin origin;
	VEC(struct profile_event) events;
	VEC(struct profile_thread) threads;
	VEC(const char *) cgroups;
	VEC(struct profile_image) images;
	VEC(struct profile_function) functions;
	VEC(struct profile_location) locations;
	VEC(struct profile_frame) frames;
	VEC(struct profile_stack) stacks;
	VEC(const char *) lacks; /* sentences on interpreters whose frames were not read */
	struct table samples;	 /* see profile_for_each_sample() */
	struct table waits;	 /* of struct profile_wait; empty unless kept */

	int64_t start, end;  /* of the recording, in Unix nanoseconds */
	int64_t paused;	     /* the time between its runs; known only with --since or --until */
	int64_t step_length; /* step N starts at start + N * step_length; 0 without a timeline */
	uint32_t step_count;
	uint32_t separate; /* enum separate_flags */

	uint64_t losses[LOSS_CAUSE_LIMIT]; /* by cause; at 0, of causes that are not known */
	uint64_t endings[STACK_END_LIMIT]; /* the count of samples, by how their stacks end */
	uint64_t unseparated; /* samples that are left out only for lack of a separate flag */

	struct profile_index *index; /* see profile_build.h */
};

/* Accepts NULL. */
void profile_destroy(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_destroy)

#define profile_for_each_sample(sample, profile)                                                   \
	table_for_each(const struct profile_sample, sample, &(profile)->samples)

/* What views show for a sample: its count, or its weight if the event is weighted. */
static inline uint64_t profile_value(const struct profile *profile,
				     const struct profile_sample *sample)
{
	return profile->events.items[sample->key.event].weighted ? sample->weight : sample->count;
}

static inline uint64_t profile_event_total(const struct profile_event *event)
{
	return event->weighted ? event->weight : event->count;
}

/* The count between samples; the mean, where the kernel varied it. */
static inline uint64_t profile_event_period(const struct profile_event *event)
{
	return event->period ?: event->weight / MAX(event->count, 1);
}

/* It was enabled but got no counter, so its total is unknown and not zero. */
static inline bool profile_event_never_counted(const struct profile_event *event)
{
	return event->enabled && !event->running && !event->count;
}

/* What a weight of 1 stands for; 0 unless the unit is one of time. */
static inline double profile_event_unit_seconds(const struct profile_event *event)
{
	if (streq(event->unit, "nanoseconds"))
		return 1e-9;
	return streq(event->unit, "microseconds") ? 1e-6 : 0;
}

/* Above 1 if the event shared a counter.  Values are not scaled; times this they are estimates. */
double profile_event_scale(const struct profile_event *event);

/* The frame that the sample fell in. */
static inline const struct profile_frame *profile_leaf(const struct profile *profile,
						       const struct profile_sample *sample)
{
	return &profile->frames.items[profile->stacks.items[sample->key.stack].frame];
}

/* The innermost of a frame's locations. */
static inline const struct profile_location *profile_innermost(const struct profile *profile,
							       const struct profile_frame *frame)
{
	return &profile->locations.items[frame->first_location + frame->location_count - 1];
}

/* Whether, by these separate flags, code of that kind belongs to the program that ran it. */
static inline bool profile_separates(uint32_t separate, enum image_kind kind)
{
	if (kind == IMAGE_JIT || kind == IMAGE_PYTHON || kind == IMAGE_UNKNOWN)
		return true;
	return separate & (image_kind_is_kernel(kind) ? SEPARATE_KERNEL : SEPARATE_LIBRARY);
}

/* The application of an image's code in a thread: the thread's program, or else the image. */
uint32_t profile_owner(const struct profile *profile, uint32_t thread, uint32_t image);

/* The same for the code that a sample fell in. */
uint32_t profile_application(const struct profile *profile, const struct profile_sample *sample);

/* One level of an expanded stack.  The pointers last until the profile grows. */
struct profile_call {
	const struct profile_function *function;
	const struct profile_location *location;
	const struct profile_frame *frame;
};

typedef VEC(struct profile_call) profile_call_vec;

/* Replaces the contents of calls with the stack, root first, with its inline frames and marker. */
void profile_expand_stack(const struct profile *profile, uint32_t stack, profile_call_vec *calls);

uint64_t profile_sample_count(const struct profile *profile);
uint64_t profile_samples_lost(const struct profile *profile);
uint64_t profile_samples_cut(const struct profile *profile);

/*
 * Appends one sentence for each way in which the numbers are not the whole truth: losses, cut
 * stacks (only if with_stacks), shared counters, events that never counted.
 */
void profile_caveats(const struct profile *profile, bool with_stacks, string_vec *sentences);

/* Prints those as warnings. */
void profile_warn(const struct profile *profile, bool with_stacks);

/* Forgets the samples and their totals, so that a live view can show only what comes next. */
void profile_clear_samples(struct profile *profile);

#endif
