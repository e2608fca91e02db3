/*
 * A D program.  It is parsed and typed in D's terms, and each clause is kept as statements of the
 * script language, which the one checker and engine then take.  All lies in its arena.  Not locked.
 */
#ifndef SONDE_TRACE_D_PROGRAM_H
#define SONDE_TRACE_D_PROGRAM_H

#include "events/child.h"
#include "trace/tree/node.h"

enum {
	D_DEFAULT_STRING_SIZE = 256,
	D_DEFAULT_FRAMES = 20,
	D_MOST_FRAMES = 127,
	D_FRAME_TEXT = 19, /* bytes for an address and a blank */
	D_ARGUMENTS = 10,
};

struct d_type {
	enum {
		D_INTEGER,
		D_STRING,
		D_STACK,
		D_USER_STACK
	} kind;
	unsigned size; /* of an integer, in bytes */
	bool is_unsigned;
};

enum d_function {
	D_PLAIN,
	D_COUNT,
	D_SUM,
	D_AVG,
	D_MIN,
	D_MAX,
	D_STDDEV,
	D_QUANTIZE,
	D_LQUANTIZE
};

/* A place in a program's text. */
struct d_origin {
	struct d_input *input;
	const char *at;
};

/* Also an aggregation, whose function is not D_PLAIN. */
struct d_variable {
	const char *name, *symbol; /* in D, and in the script */
	struct d_origin origin;	   /* of its first use */
	struct d_type type, keys[MAX_KEYS];
	unsigned key_count, index;
	bool is_typed, is_local, is_printed;
	bool is_unknown;	       /* a global that so far is only read */
	const struct d_value *meaning; /* of an inline, which is no variable of the script */
	enum d_function function;
	int64_t low, high, step;
};

enum d_field {
	D_PROVIDER,
	D_MODULE,
	D_FUNCTION,
	D_NAME,
	D_FIELDS
};

struct d_description {
	const char *fields[D_FIELDS];
};

struct d_input {
	const char *name; /* of a file; NULL for the command line */
	const char *text;
	enum d_field last_field;
	unsigned match_count;
};

struct d_clause {
	struct d_origin origin;
	struct d_description *descriptions;
	unsigned description_count;
	/* The output comes after the work, so that a clause which faults prints nothing. */
	const char *predicate, *work, *output;
	bool is_recorded;	    /* a firing gets a line */
	unsigned arguments, fields; /* a bit for each argN and each d_field that it reads */
};

struct d_probe {
	const char *fields[D_FIELDS];
	enum {
		D_BARE,
		D_PROFILE,
		D_SYSCALL,
		D_CALL,
		D_MARK,
		D_TRACEPOINT
	} kind;
	const char *point;
	const char *wide_point;	   /* one that its siblings have too, or NULL */
	pid_t pid;		   /* of a probe in a process */
	const char *provider;	   /* of a mark, without the pid */
	unsigned number;	   /* of a system call, or a tracepoint's event */
	const char *const *record; /* the code for each of a tracepoint's arguments, or NULL */
	unsigned *clauses, clause_count;
};

struct d_printa {
	struct d_variable *aggregation;
	const char *format; /* or NULL */
	struct d_origin origin;
};

/* What the script was made from, from an offset in it on. */
struct d_span {
	size_t offset;
	struct d_origin origin;
};

/* Set the first group of members in a zeroed one, and end with arena_free(). */
struct d_program {
	char *const *args;
	unsigned arg_count;
	pid_t target;
	const char *command; /* the target's program, if it is held before its exec */

	struct arena arena;
	bool quiet, allows_no_match, default_args, sorts_by_key, sorts_in_reverse, has_stacks;
	uint64_t string_size, frames, user_frames, buffer_size, aggregation_size, dynamic_size;
	uint64_t most_frames; /* that a stack() or ustack() asks for */
	struct d_variable **variables;
	struct d_clause *clauses;
	struct d_printa *printas;
	struct d_probe *probes; /* a probe's id is its index plus 1 */
	struct d_span *spans;
	unsigned variable_count, clause_count, printa_count, probe_count, span_count;
};

/* What handlers tell the session, as the first byte of a warn(). */
enum d_message {
	D_FIRING = 'h', /* id, CPU */
	D_KEY = 'k',	/* a digit for its position, and the text */
	D_ROW = 'r',	/* bucket, value: for the keys since the last row */
	D_PRINTA = 'p', /* index in printas */
	D_FINAL = 'e',	/* index in variables */
	D_DATE = 'y',	/* nanoseconds, a conversion for a string */
	D_FRAMES = 's', /* addresses */
	D_USER_FRAMES = 'u',
	D_STATUS = 'x',
	D_FAULT = 'f', /* id, action (negative if it aggregates), address, CPU, text */
};

/* Adds the clauses of input, which outlives the program.  It looks at nothing but the text. */
struct error *d_parse(struct d_program *program, struct d_input *input);

/* NAME or NAME=VALUE. */
struct error *d_set_option(struct d_program *program, const char *setting);

/* Finds the probes of every clause, in the kernel and in running processes. */
struct error *d_match(struct d_program *program);

/* The whole as a script.  The caller frees it. */
char *d_script(struct d_program *program);

/* Takes err, and says which line it is about. */
struct error *d_error_at(struct d_origin origin, struct error *err);

/* Takes err, and says which input it is about. */
struct error *d_input_error(const struct d_input *input, struct error *err);

struct d_conversion {
	const char *text; /* before it, with any %% */
	const char *spec; /* without @ and size letters; NULL at the end of the format */
	char letter;
	unsigned size; /* 2 after h, 1 after hh, and else 0 */
	bool takes_value;
};

/* Reads the next conversion of a format, and moves past it. */
struct d_conversion d_next_conversion(struct arena *arena, const char **format);

/* Its spec, with %s in place of %Y. */
const char *d_spec_for_text(struct arena *arena, const struct d_conversion *c);

static inline bool d_is_distribution(const struct d_variable *aggregation)
{
	return aggregation->function >= D_QUANTIZE;
}

#endif
