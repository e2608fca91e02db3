/*
 * One parsed file, which is what a parser hands to the checker.  Its names are not yet bound:
 * an EXPR_VARIABLE or EXPR_CALL has only its text.  It lies in the arena of its parser.
 */
#ifndef SONDE_TRACE_UNIT_H
#define SONDE_TRACE_UNIT_H

#include "trace/tree/tree.h"

/* Of expressions and statements, macros, conditionals and aliases: passes over them recurse. */
enum {
	MAX_DEPTH = 500
};

struct point_part {
	const char *name;	     /* may be a glob */
	const struct expr *argument; /* a literal, or NULL */
};

struct point {
	struct place place;
	struct point_part *parts;
	unsigned part_count;
	bool optional;	 /* ? or ! */
	bool sufficient; /* ! */
	struct expr *condition;
};

/* A probe, or an alias if it has names. */
struct probe_item {
	struct point *names, *points;
	unsigned name_count, point_count;
	struct stmt *body;     /* an alias's prologue, which may be NULL */
	struct stmt *epilogue; /* or NULL */
};

struct unit {
	const struct source *source;
	struct variable **globals;
	struct function **functions;
	struct probe_item *probes, *aliases;
	unsigned global_count, function_count, probe_count, alias_count;
	bool used; /* for the checker: its probes are part of the script */
};

#endif
