/*
 * What the checker's passes share.  They run in the order of this file.  A pass goes on after an
 * error as best it can, and the first error is the one reported.
 */
#ifndef SONDE_TRACE_CHECKER_H
#define SONDE_TRACE_CHECKER_H

#include "events/probe/answers.h"
#include "events/probe/value.h"
#include "lib/base/strset.h"
#include "lib/base/suggest.h"
#include "trace/check/check.h"
#include "trace/tree/node.h"

struct checker {
	struct library *library;
	struct arena *arena;
	const struct check_options *options;
	struct unit *unit; /* the script's own */
	struct script *script;
	struct error *err;

	VEC(struct unit *) used_units;
	VEC(struct function *) bound_functions;
	size_t bodies_bound; /* of those */
	VEC(struct open_target) targets;
	struct strset format_texts;
	VEC(const struct format *) formats; /* by the number of their text */
	unsigned lowering_depth, expansions, visit;
};

struct function_notes {
	struct unit *unit;
	struct function *chain; /* its first overload */
	bool has_effect, is_lowered, is_reached;
	const struct probe_type *pointee; /* what its result points to, if that is known */
	struct function **callees;
	unsigned callee_count;
	unsigned visit; /* the last search that came here */
	unsigned call_depth;
};

/* A handler or an alias, in the chain that leads from a probe to a built-in point. */
struct layer {
	struct unit *unit;
	const struct probe_item *item;
	const struct expr *condition;
	const struct layer *user; /* NULL for the handler */
};

/* A built-in point that has been resolved. */
struct match {
	struct probe probe; /* without a routine */
	const struct layer *layer;
	bool by_alias, by_glob;
	struct stmt *prologue, *handler;   /* once bound: its aliases' part, and the rest */
	bool exits;			   /* oneshot */
	struct probe_target *target;	   /* or NULL */
	const struct probe_site **origins; /* one for each site, or NULL */
};

typedef VEC(struct match) match_vec;

static inline void checker_fail(struct checker *c, struct error *err)
{
	error_keep_first(&c->err, err);
}

static inline bool script_has_global(const struct script *script, const struct variable *global)
{
	return global->index < script->global_count && script->globals[global->index] == global;
}

/* check.c */
void checker_start(struct checker *c, struct library *library, struct unit *unit,
		   const struct check_options *options);
void checker_finish(struct checker *c);
void checker_warn(struct checker *c, struct place place, struct error *err); /* not for tapsets */
void checker_use(struct checker *c, struct unit *unit);

/* alias.c */
void expand_probe(struct checker *c, struct unit *unit, const struct probe_item *item,
		  match_vec *matches);
const char *point_text(struct arena *arena, const struct point *point);

/* point.c: adds the matches of a point that is no alias.  One that is like none is no error. */
struct error *match_builtin_point(struct checker *c, const struct point *point,
				  const struct match *start, match_vec *matches);
void offer_builtin_points(struct checker *c, struct suggestion *near);
void offer_first_parts(struct checker *c, struct suggestion *near);

/* The part of that name, or NULL; and its argument, or the default. */
const struct point_part *point_find(const struct point *point, const char *name);
int64_t point_number(const struct point *point, const char *name, int64_t otherwise);
const char *point_string(const struct point *point, const char *name);

/* site.c */
struct error *match_code(struct checker *c, const struct point *point, struct match *match,
			 match_vec *matches);
struct error *match_process_life(struct checker *c, const struct point *point, struct match *match,
				 match_vec *matches);
struct error *match_tracepoints(struct checker *c, const struct point *point, struct match *match,
				match_vec *matches);

void site_place_at(struct checker *c, struct site *site, const struct probe_place *place);

/* name is "kernel", a module or a path. */
struct error *open_target(struct checker *c, const char *name, struct probe_target **ret);
void close_targets(struct checker *c);

/* syscall.c */
struct error *match_syscall(struct checker *c, const struct point *point, struct match *match,
			    match_vec *matches);

/* Makes one match of those that differ only in their calls, so that syscall.* is one handler. */
void join_syscall_matches(struct checker *c, match_vec *matches);

/* guard.c */
void hoist_guard(struct checker *c, struct match *match);

/* bind.c: gives the match's probe its routine, and binds the functions that it calls. */
void bind_match(struct checker *c, struct match *match);
void check_declarations(struct checker *c, const struct unit *unit);
struct variable *add_local(struct checker *c, struct routine *routine, const char *name,
			   struct place place);

/* prune.c */
void find_function_effects(struct checker *c);
void drop_unused_assignments(struct checker *c, struct routine *routine);
void warn_of_unassigned(struct checker *c, const struct routine *routine, unsigned parameter_count);
bool stmt_has_effect(struct stmt *stmt);
void note_uses(const struct routine *routine); /* sets variable.read and written */
struct error *with_near_variable(const struct checker *c, const struct routine *routine,
				 const struct variable *variable, struct error *err);

/* group.c: adds the match to the script, as one probe for each shape that its handler takes. */
void add_probes(struct checker *c, const struct match *match);

/* lower.c */
void lower_function(struct checker *c, struct function *function);

/* reach.c: lists the functions and globals that the probes use. */
void collect_reached(struct checker *c);

/* types.c */
void infer_types(struct checker *c);
const char *type_name(enum type type);

/* settle.c */
void settle_types(struct checker *c);

/* reach.c */
void check_calls(struct checker *c);

#endif
