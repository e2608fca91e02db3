/* The syntax of a probe's spec, KIND:POINT [ARG]..., before any name in it is looked up. */
#ifndef SONDE_HIT_SPEC_H
#define SONDE_HIT_SPEC_H

#include "events/event.h"
#include "events/hit/plan.h"

struct hit_spec_argument {
	char *label, *expression;
	bool is_implied; /* it was not asked for, so it is no error if it cannot be read */
};

/* Owns its strings, except prefix. */
struct hit_spec {
	const char *prefix; /* such as "uretprobe:" */
	enum hit_kind kind;
	bool is_return, is_usdt, is_alloc;
	char *where;	/* the path, the module or the tracepoint's group; NULL for the kernel */
	char *point;	/* the rest: a function, a tracepoint's name, or [PROVIDER:]NAME */
	char *trailing; /* the ARGs as typed, with the blank before them */
	VEC(struct hit_spec_argument) arguments;
};

/* The length of the probe's spec that starts text, up to a comma; 0 if no probe starts it. */
size_t hit_spec_length(const char *text);

/* The caller releases *ret with hit_spec_free(), after an error too. */
struct error *hit_spec_parse(const char *text, struct hit_spec *ret);
void hit_spec_free(struct hit_spec *spec);

bool hit_spec_has_label(const struct hit_spec *spec, const char *label);

/* Fills a zeroed event, which is a probe without a plan. */
struct error *hit_spec_make_event(const char *text, struct event *event);

#endif
