/*
 * A script as a tree.  A parser makes it, the checker resolves and types it, and the two
 * evaluators only read it.  In a checked tree, macros, aliases, probe conditions, @entry, @defined
 * and target variables are gone: they have become the plain nodes below.
 * Everything lies in the script's arena, and may be read from any thread.
 */
#ifndef SONDE_TRACE_TREE_H
#define SONDE_TRACE_TREE_H

#include "trace/tree/builtin.h"
#include "trace/tree/format.h"
#include "trace/tree/limits.h"
#include "trace/tree/source.h"

enum {
	MAX_KEYS = 9,
	LOG_BUCKETS = 128, /* also the most that a linear histogram has */
};

struct histogram_shape {
	enum histogram_kind {
		HISTOGRAM_NONE,
		HISTOGRAM_LOG,
		HISTOGRAM_LINEAR
	} kind;
	int64_t low, high, step; /* linear only */
	unsigned bucket_count;
};

struct variable {
	const char *name;
	struct place place;
	enum type type; /* of an array's values; only a global has TYPE_STATS */
	bool is_global;
	unsigned index;	    /* in script.globals, or in its routine's locals */
	bool read, written; /* anywhere in the script */

	/* Globals only. */
	unsigned key_count; /* 0 for a scalar */
	enum type key_types[MAX_KEYS];
	unsigned capacity;
	bool is_sized;	      /* its declaration gives the capacity */
	bool wraps;	      /* when full, the oldest entry makes room */
	struct expr *initial; /* a literal, or NULL */
	struct histogram_shape histogram;
	bool needs_variance;
	bool in_kernel; /* a handler that fires in the kernel uses it */
	bool is_private;

	/* The checker's own. */
	struct place typed_at, shaped_at; /* the uses that fixed its type and its key_count */
};

static inline enum fault overflow_fault(const struct variable *array)
{
	return array->is_sized ? FAULT_SIZED_ARRAY_FULL : FAULT_ARRAY_FULL;
}

/*
 * Arithmetic wraps, so INT64_MIN / -1 is INT64_MIN and its remainder 0.  A shift uses the low six
 * bits of its count, and >> keeps the sign.  Strings compare as unsigned bytes.
 */
enum operation {
	OP_NONE, /* plain assignment */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_BIT_AND,
	OP_BIT_OR,
	OP_BIT_XOR,
	OP_JOIN,   /* strings; cut to MAXSTRINGLEN - 1 bytes, like every string */
	OP_SAMPLE, /* <<<, in EXPR_ASSIGN only; yields the sample */
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_AND,
	OP_OR,
	OP_NEGATE,
	OP_NOT,
	OP_COMPLEMENT,
};

enum statistic {
	STAT_COUNT,
	STAT_SUM,
	STAT_MIN,
	STAT_MAX,
	STAT_AVG,
	STAT_VARIANCE
};

/* Operands are evaluated from left to right, except that an assignment takes b before a's keys. */
enum expr_kind {
	EXPR_NUMBER,	/* number */
	EXPR_STRING,	/* text, already cut to fit */
	EXPR_VARIABLE,	/* variable, with its keys in args if it is an array */
	EXPR_UNARY,	/* op a */
	EXPR_BINARY,	/* a op b, from OP_ADD to OP_JOIN */
	EXPR_COMPARE,	/* a op b, both numbers or both strings */
	EXPR_LOGICAL,	/* a OP_AND or OP_OR b; yields 0 or 1 */
	EXPR_CHOICE,	/* a ? b : c */
	EXPR_ASSIGN,	/* a op= b, where a is an EXPR_VARIABLE.  x++ is x += 1 with yields_old */
	EXPR_IN,	/* [args] in variable; a NULL key is a wildcard */
	EXPR_MATCH,	/* a =~ regex */
	EXPR_CALL,	/* function(args) */
	EXPR_BUILTIN,	/* builtin(args) */
	EXPR_PRINT,	/* format with args.  TYPE_STRING returns the text, TYPE_VOID prints it */
	EXPR_STATISTIC, /* @statistic(a), where a is an EXPR_VARIABLE */
	EXPR_HISTOGRAM, /* the table of a, an EXPR_VARIABLE: returned or printed as by EXPR_PRINT */
	EXPR_BUCKET,	/* the count in bucket b of the histogram of a, an EXPR_VARIABLE */

	/* What target data becomes. */
	EXPR_READ,	   /* read.size bytes at address a, extended; raises FAULT_READ */
	EXPR_REGISTER,	   /* the register whose DWARF number is number, at the hit */
	EXPR_ARGUMENT,	   /* the raw tracepoint's argument of that number, from 0 */
	EXPR_SITE_ADDRESS, /* where the probed instruction lies at run time */
	EXPR_BY_SITE,	   /* args[choices[index of the site in probe.sites]]; often all literals */
	EXPR_FALLBACK,	   /* a, or b if a raises an error */

	/* Only before checking. */
	EXPR_TARGET,   /* $text */
	EXPR_MEMBER,   /* a->text */
	EXPR_INDEX,    /* a[b] in target data */
	EXPR_ADDRESS,  /* &a */
	EXPR_PRETTY,   /* a$ (number is 1) or a$$ (2) */
	EXPR_OPERATOR, /* @text(args), such as @cast and @entry */
};

struct expr {
	enum expr_kind kind;
	enum type type;
	struct place place;
	enum operation op;
	struct expr *a, *b, *c;
	struct expr **args;
	unsigned arg_count;
	bool yields_old;
	uint16_t height; /* for a parser, which limits it */
	int64_t number;
	const char *text; /* also the name of a variable or function, as written */
	union {
		struct variable *variable;
		struct function *function; /* the first of its chain */
		const struct builtin *builtin;
		const struct format *format;
		const struct regex *regex;
		enum statistic statistic;
		const unsigned *choices;
		struct {
			uint8_t size; /* 1, 2, 4 or 8 */
			bool is_signed, user;
		} read;
	};
};

struct foreach {
	struct variable *array;
	struct expr *histogram;	      /* or this EXPR_VARIABLE, whose bucket numbers are walked */
	struct expr *keys[MAX_KEYS];  /* scalar EXPR_VARIABLEs that take the keys */
	struct expr *slice[MAX_KEYS]; /* what each key must equal, or NULL */
	unsigned key_count;
	struct expr *value; /* takes the value; may be NULL */
	struct expr *limit; /* may be NULL */
	int direction;	    /* 1 rising, -1 falling, 0 unsorted */
	unsigned sort_key;  /* 0 for the value, or a key from 1 */
	enum statistic sort_statistic;
	struct expr *subject; /* only before checking: what follows "in" */
};

/* Against MAXACTION, each statement but a block counts 1 as it starts, and so does each round. */
enum stmt_kind {
	STMT_BLOCK,   /* body and its successors; body may be NULL */
	STMT_EXPR,    /* expr, of any type */
	STMT_IF,      /* expr, body, otherwise (may be NULL) */
	STMT_LOOP,    /* for (init; expr; step) body; the three may be NULL */
	STMT_FOREACH, /* foreach, body */
	STMT_BREAK,
	STMT_CONTINUE,
	STMT_RETURN, /* expr, or NULL */
	STMT_NEXT,   /* leaves a handler; in a function, runs its overload or raises FAULT_NEXT */
	STMT_DELETE, /* expr, an EXPR_VARIABLE: all of it if it has no args; NULL keys are wild */
	STMT_TRY,    /* body, otherwise; expr is NULL or the EXPR_VARIABLE that takes the message */
};

struct stmt {
	enum stmt_kind kind;
	struct place place;
	struct stmt *next; /* within a block */
	struct expr *expr, *init, *step;
	struct stmt *body, *otherwise;
	struct foreach *foreach;
};

/* Locals are scalars, and start at 0 or "" on each entry. */
struct routine {
	struct stmt *body;
	struct variable **locals; /* a function's parameters come first */
	unsigned local_count;
};

struct function {
	const char *name;
	struct place place;
	unsigned index; /* in script.functions */
	enum type type; /* TYPE_VOID if it returns nothing; running off the end gives 0 or "" */
	unsigned parameter_count;
	struct routine routine;
	struct function *overload; /* takes the same arguments after "next"; may be NULL */
	int64_t priority;
	bool recursive; /* it can reach itself */
	bool in_kernel;
	bool is_private;
	struct function_notes *notes; /* the checker's own */
};

/* A read fault in such a call is reported at the call, since that is where the address came from.
 */
static inline bool enters_tapset(const struct expr *call, const struct function *function)
{
	return function->place.source->is_tapset && call->place.source &&
	       !call->place.source->is_tapset;
}

enum probe_kind {
	/* Interpreted.  Each has one site. */
	PROBE_BEGIN, /* order */
	PROBE_END,
	PROBE_ERROR,
	PROBE_NEVER,
	PROBE_TIMER,	   /* interval_ns, jitter_ns */
	PROBE_PROCFS_READ, /* file, value */
	PROBE_PROCFS_WRITE,

	/* Compiled. */
	PROBE_PROFILE,	     /* frequency; on every CPU */
	PROBE_PERF,	     /* perf */
	PROBE_TRACEPOINT,    /* sites: system and name */
	PROBE_KERNEL,	     /* sites: module, name, offset; at_return */
	PROBE_USER,	     /* sites: path, offset, semaphore; at_return, pid */
	PROBE_PROCESS_BEGIN, /* after an exec or a fork; sites[0].path (NULL for any), pid */
	PROBE_PROCESS_END,
	PROBE_THREAD_BEGIN,
	PROBE_THREAD_END,
};

struct site {
	const char *point;    /* what pp() gives */
	const char *function; /* what ppfunc() and probefunc() give; "" if there is none */
	const char *system;   /* of a tracepoint */
	const char *name;   /* a tracepoint, or the symbol that offset counts from (NULL: from 0) */
	const char *module; /* NULL in the kernel itself */
	const char *path;   /* the program or library */
	uint64_t offset;    /* in that file, or from that symbol */
	uint64_t semaphore; /* a marker's, as a file offset; or 0 */
	int64_t return_distance; /* unless 0: only calls that return this far from here count */
};

/* One handler, and the sites that share it.  Probes at one site run in the script's order. */
struct probe {
	enum probe_kind kind;
	struct place place;
	unsigned index;	  /* in script.probes */
	const char *name; /* what pn() gives */
	struct routine routine;
	struct site *sites;
	unsigned site_count;

	bool at_return;
	bool may_lack_sites; /* from a wildcard or "?": a site that cannot be attached is skipped */
	int pid;	     /* process(PID), or 0 */
	int64_t order;
	int64_t interval_ns, jitter_ns;
	uint64_t frequency;
	struct {
		uint32_t type;
		uint64_t config;
		uint64_t period; /* 0 to use frequency */
	} perf;
	struct {
		const char *name;
		unsigned mode;
		size_t max_size; /* bytes that .= may bring $value to, if above MAXSTRINGLEN */
		struct variable *value; /* the local that is $value; NULL if it is not used */
	} file;
};

/*
 * A probe on system calls is a PROBE_TRACEPOINT whose sites have this system.  A site's offset is
 * its call's number, plus SYSCALL_NUMBER_LIMIT in a 32-bit program.
 */
#define SYSCALL_SYSTEM "syscalls"

enum {
	FIRST_SYSCALL_REGISTER = 1000, /* for EXPR_REGISTER there: six arguments, then the result */
	RECORD_REGISTER = 1100,	       /* the address of a tracepoint's record */
};

static inline bool probe_is_syscall(const struct probe *probe)
{
	return probe->kind == PROBE_TRACEPOINT && streq(probe->sites[0].system, SYSCALL_SYSTEM);
}

struct script {
	struct limits limits;
	struct variable **globals;
	struct function **functions; /* only those that a probe can reach */
	struct probe **probes;
	unsigned global_count, function_count, probe_count;
	bool uses_groups; /* it calls matched() or ngroups() */
};

static inline bool probe_is_compiled(const struct probe *probe)
{
	return probe->kind >= PROBE_PROFILE;
}

#endif
