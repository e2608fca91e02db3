/*
 * One run of an interpreted handler.  Once an error is raised, nothing more has any effect until
 * it is caught: evaluation only unwinds, with zeros and empty strings.
 */
#ifndef SONDE_TRACE_HIT_H
#define SONDE_TRACE_HIT_H

#include "trace/run/interpreter.h"
#include "trace/tree/node.h"

/* A number, or a string that it owns.  A NULL text is the empty string. */
struct value {
	int64_t number;
	char *text;
};

struct hit {
	const struct interpreter *interpreter;
	const struct limits *limits;
	struct globals *globals;
	const struct probe *probe;

	struct value *locals; /* of the routine that is running */
	struct value result;
	struct place left_at; /* the last "next" */
	int64_t actions_left, nesting;
	int64_t grace_end; /* 0 until the session is seen to be waiting for this hit */
	const char *stack_start;

	enum fault fault;
	struct place fault_place;
	char *fault_message;

	char *tokens; /* what tokenize() has left */
	const struct regex *matched_regex;
	char *matched_text;
};

static inline const char *value_text(struct value value)
{
	return value.text ? value.text : "";
}

static inline void value_free(struct value *value)
{
	free(take_ptr(value->text));
}

/* Hands the string on. */
static inline struct value value_take(struct value *value)
{
	struct value taken = *value;

	value->text = NULL;
	return taken;
}

#define _cleanup_value_ _cleanup_(value_free)

/* Copies as much as a string may hold. */
struct value hit_string(const struct hit *hit, const char *text);

/* Returns a zeroed value, for the caller to return. */
struct value hit_raise(struct hit *hit, enum fault fault, struct place place);

/* evaluate.c */
struct value evaluate(struct hit *hit, const struct expr *expr);
int64_t evaluate_number(struct hit *hit, const struct expr *expr);
void store_scalar(struct hit *hit, const struct expr *target, struct scalar value);

/* Keys, with the values that own their strings. */
struct keys {
	struct key_pattern pattern;
	struct value values[MAX_KEYS];
};

/* A NULL expression is a wildcard.  False after an error.  The caller frees the keys either way. */
bool evaluate_keys(struct hit *hit, struct expr *const *exprs, unsigned count, struct keys *ret);
void keys_free(struct keys *keys);

/* Copies the bucket counts of a statistic.  False after an error; an empty one raises it. */
bool evaluate_buckets(struct hit *hit, const struct expr *statistic, uint64_t ret[LOG_BUCKETS]);

/* execute.c */
struct value call_function(struct hit *hit, const struct expr *call);

/* builtins.c */
struct value call_builtin(struct hit *hit, const struct expr *call);

/* False if any of it cannot be read. */
bool read_memory(const struct hit *hit, bool user, uint64_t address, void *buffer, size_t size);

#endif
