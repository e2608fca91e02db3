/* The memory that compiled handlers and sonde share, as both see it. */
#ifndef SONDE_TRACE_LAYOUT_H
#define SONDE_TRACE_LAYOUT_H

#include <sys/user.h>

#include "trace/tree/tree.h"

enum diversion {
	DIVERSION_OFF,
	DIVERSION_ON,	  /* handlers look for stand-ins first */
	DIVERSION_ENDING, /* they only delete them */
};

enum {
	COUNTED_CPUS = 512
};

/* The start of the shared map.  Scalar globals follow it, and then the constants. */
struct control {
	uint64_t running;
	uint64_t epoch; /* 0 or 1: the copy of the drained globals that handlers add to */
	int64_t wall_offset;
	uint64_t target, own_pid;
	uint64_t diversion;  /* see struct home */
	uint64_t padding[2]; /* what is above is read at every hit, and what is below is written */
	uint64_t next_order, next_handle;
	uint64_t exit_requested;
	uint64_t errors,
		last_fault; /* the latter as in area.fault, in case its record is dropped */
	uint64_t skipped, dropped;
	uint64_t dropped_on[COUNTED_CPUS]; /* by the low bits of the CPU's number */
};

/*
 * The start of a work area, which one hit has to itself.  All that a handler changes lies in its
 * area, where the verifier does not track values.
 */
struct area {
	uint64_t claim; /* odd while in use, and never the same twice */
	uint64_t number;
	uint64_t state; /* where the next step starts */
	uint64_t epoch, diversion;
	uint64_t pid, tid;
	uint64_t selector, row; /* see struct site_row */
	uint64_t site_address;
	uint64_t stamp; /* the time of this hit's output; 0 until it is needed */
	uint64_t fault; /* 0, or the number of a note << FAULT_BITS | enum fault */
	int64_t actions_left;
	uint64_t depth;
	uint64_t passed_on; /* the function said "next" */
	int64_t result;
	uint64_t timing, started; /* with -t: one more than the running probe's index, or 0 */
	uint64_t token_at;
	uint64_t group_count; /* of the last match; 0 if it failed */
};

enum {
	FAULT_BITS = 4,
	AREAS_PER_CPU = 2,
	AREAS_TRIED = 16, /* from the CPU's own on; a preempted handler keeps its area */
};

struct timing {
	uint64_t hits, ns;
};

/* A program's handlers, sorted by the number that tells its sites apart. */
struct site_row {
	uint64_t selector;
	uint64_t state;
};

/* A scalar global or an array's value.  A number or a string takes the place of count. */
struct cell {
	uint64_t order;	      /* of insertion */
	uint64_t assignments; /* grows before and after each, if interpreted handlers use the global
			       */
	int64_t count, sum;
	uint64_t min, max; /* coded so that each only grows, as an unsigned number, from 0 */
	uint64_t squares_low, squares_high;
	uint64_t buckets[];
};

#define ORDER_OF_DELETED UINT64_MAX /* a stand-in that a handler has deleted */
#define CELL_VALUE offsetof(struct cell, count)
#define CELL_MIN_CODE INT64_MAX /* to be XORed with */
#define CELL_MAX_CODE INT64_MIN

/* Where one global lies. */
struct home {
	bool is_used;
	/*
	 * Handlers only add to it.  So sonde keeps its value, and the kernel has two copies that
	 * collect additions in turn.  Otherwise the kernel has the one true copy.
	 */
	bool is_drained;
	bool is_interpreted; /* interpreted handlers may use it too */
	bool is_written;     /* handlers add to it or assign it */
	bool is_pruned;	     /* handlers remove its elements */
	bool has_handle_keys;
	bool has_other_keys[MAX_KEYS]; /* in that place, handlers write with more than execname() */
	/*
	 * An array that the kernel keeps and changes.  While sonde removes elements, handlers
	 * use stand-ins for them, which are in maps[1].
	 */
	bool has_stand_ins;
	uint32_t key_size, cell_size; /* string keys are filled up with zeros */
	uint32_t key_offsets[MAX_KEYS];
	uint32_t offset; /* of a scalar's first copy in the shared map */
	int maps[2];	 /* an array's */
};

enum {
	COMM_BYTES = 16
};

/* The kernel hashes all of a key's room at each hit, so the commonest key gets no more than it
 * needs. */
static inline bool home_has_short_key(const struct home *home, unsigned place)
{
	return home->is_drained && !home->has_other_keys[place];
}

/* For each process id: what the handlers of process probes ask about it. */
typedef uint16_t process_marks;
enum {
	MARKED_PIDS = 1 << 22,
	MARK_TARGET = 1,      /* the target or a descendant */
	MARKED_PROGRAMS = 15, /* the other bits: it runs that program */
};

/* What a record means.  Records carry only the number of their note. */
struct note {
	enum note_kind {
		NOTE_PRINT,	/* a word for each of expr's arguments, the pid, texts and memory */
		NOTE_HISTOGRAM, /* the buckets of expr */
		NOTE_FAULT,	/* at place: the text of error() */
		NOTE_WARNING,	/* a text */
		NOTE_SYSTEM,
		NOTE_KERNEL_STACK, /* addresses */
		NOTE_USER_STACK,   /* perhaps struct probed_calls, and struct user_stack */
		NOTE_HANDLE, /* struct handle_head, and the argument, stack or buckets of expr */
		NOTE_LISTED_STACK, /* the pid, and the text that expr prints as a stack */
		NOTE_SWITCH_FILE,
	} kind;
	const struct expr *expr;
	enum fault fault;
	struct place place;
};

/*
 * A handle stands, within a text, for what only sonde can work out: the 8 bytes of
 * build.handle_mark, and an id as 16 letters from 'a', the low half of each byte first.
 */
enum {
	HANDLE_MARK_SIZE = 8,
	HANDLE_SIZE = 24
};

#define HANDLE_LETTERS UINT64_C(0x6161616161616161)
#define HANDLE_DIGITS UINT64_C(0x0f0f0f0f0f0f0f0f)

struct handle_head {
	uint64_t id, pid;
};

struct record_head {
	int64_t stamp;
	uint32_t area, note;
};

#ifdef __x86_64__
#define SEGMENT_REGISTERS_SIZE 48 /* ptrace() adds them to the end of struct pt_regs */
#else
#define SEGMENT_REGISTERS_SIZE 0
#endif

enum {
	USER_REGISTERS_SIZE = sizeof(struct user_regs_struct) - SEGMENT_REGISTERS_SIZE,
	USER_STACK_PAGE = 4096,
	USER_STACK_PAGES = 15,
	MOST_PROBED_CALLS = 64, /* the kernel sets no more return probes in one thread */
};

/* A thread's calls whose return addresses a return probe has replaced, the innermost first. */
struct probed_calls {
	uint64_t size; /* of those in use, in bytes */
	struct probed_call {
		uint64_t entry_sp, return_address;
	} calls[MOST_PROBED_CALLS];
};

struct user_stack {
	uint64_t pid;
	uint64_t registers[USER_REGISTERS_SIZE / 8]; /* struct pt_regs */
	uint8_t bytes[];			     /* from the stack pointer on */
};

static inline bool shows_memory(const struct format_piece *piece)
{
	return piece->conversion == 'm' || piece->conversion == 'M';
}

/* Whether an argument of a print travels as a number, which sonde turns into its text. */
static inline bool is_named_later(const struct expr *arg)
{
	return arg->kind == EXPR_BUILTIN &&
	       (arg->builtin->id == BUILTIN_SYMNAME || arg->builtin->id == BUILTIN_USYMNAME ||
		arg->builtin->id == BUILTIN_CTIME);
}

#endif
