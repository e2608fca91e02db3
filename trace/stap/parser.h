/*
 * What the parser's files share.  After an error the parser stands at the end of the script, and
 * each function returns some valid node: so only loops need to look at the error.
 */
#ifndef SONDE_TRACE_STAP_PARSER_H
#define SONDE_TRACE_STAP_PARSER_H

#include "trace/stap/token.h"

struct parser {
	struct arena *arena;
	const struct token *at, *end;
	struct error *err;
	unsigned depth;
	unsigned open_loops;
	bool in_function;
};

static inline void parser_fail(struct parser *p, struct error *err)
{
	error_keep_first(&p->err, err);
	p->at = p->end;
}

static inline bool parser_accept(struct parser *p, const char *text)
{
	if (!token_is(p->at, text))
		return false;
	p->at++;
	return true;
}

void parser_expect(struct parser *p, const char *text);

/* Goes one level down, or fails.  The caller lowers depth again. */
void parser_descend(struct parser *p, struct place place);

/* A name that is no keyword, and starts with neither $ nor @. */
const char *parse_name(struct parser *p, const char *what);

struct expr *parse_literal(struct parser *p);
struct expr *parse_expression(struct parser *p);

/* What can follow "in" or "delete": a variable, whose keys may be *, or a histogram. */
struct expr *parse_subject(struct parser *p);

/* False unless name is that of a statistic, such as "@sum". */
const char *operation_sign(enum operation op, bool assigning);
const char *statistic_name(enum statistic statistic);
bool parse_statistic_name(const char *name, enum statistic *ret);

struct stmt *parse_block(struct parser *p);

#endif
