/* Turns the target data in one handler, at one site, into plain nodes. */
#ifndef SONDE_TRACE_LOWER_H
#define SONDE_TRACE_LOWER_H

#include "trace/check/checker.h"

struct lowering {
	struct checker *checker;
	const struct match *match; /* NULL in a function */
	unsigned site;
	struct function *function;
	const struct probe_type **pointees; /* by the index of a local */
	bool in_entry;
	unsigned testing;    /* within how many @defined */
	VEC(char) decisions; /* the answers of @defined, which decide the handler's shape */
	struct error *err;
};

/* Target data that has been found, but is not yet read. */
struct datum {
	struct probe_value value;
	struct expr *base; /* for PROBE_FROM_CALLER */
	struct place place;
};

/*
 * lower.c: changes body in place.  What a return probe needs from the function's entry is left
 * inside an EXPR_OPERATOR.  The caller frees l->decisions.
 */
struct error *lower_routine(struct lowering *l, struct stmt *body, unsigned local_count);

/* The variables that $name can mean here. */
size_t site_variables(const struct lowering *l, const struct probe_variable **ret);

/* syscall.c: what $$name, $return and their like are at a system call, or NULL; and $argument. */
struct expr *syscall_fact(const struct lowering *l, const struct expr *target);
struct error *syscall_variable(const struct lowering *l, const struct expr *target,
			       struct expr **ret);

/* datum.c */
struct datum datum_of(const struct lowering *l, const struct probe_variable *variable,
		      unsigned number, struct place place);
struct error *datum_number(struct checker *c, const struct datum *datum, struct expr **ret);
bool datum_is_user(const struct datum *datum);

/* pretty.c: depth is 1 for $x$ and 2 for $x$$; for a list such as $$parms, it may also be 0. */
struct expr *pretty_datum(struct checker *c, const struct datum *datum, int depth);
struct expr *pretty_list(const struct lowering *l, const struct expr *target, int depth);

#endif
