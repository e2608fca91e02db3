/* What the parts of the D parser share.  After an error the text seems to have ended. */
#ifndef SONDE_TRACE_D_PARSER_H
#define SONDE_TRACE_D_PARSER_H

#include "trace/d/program.h"

struct d_parser {
	struct d_program *program;
	struct d_input *input;
	const char *at;
	struct d_clause *clause;
	char *work, *output;	     /* of that clause, so far */
	unsigned action, held_count; /* the same */
	unsigned depth;
	bool in_predicate;
	struct error *err;
};

struct d_value {
	const char *code;
	struct d_type type;
	unsigned height;
	struct d_variable *variable; /* if it can be assigned, by way of place */
	const char *place;
	const char *statement; /* a better form of code, for when the value is not used */
	const char *literal;   /* a string's own bytes */
	bool is_constant;
	int64_t number;
};

#define D_INT ((struct d_type){ D_INTEGER, 4, false })
#define D_LONG ((struct d_type){ D_INTEGER, 8, false })
#define D_TEXT ((struct d_type){ D_STRING, 0, false })

#define D_CODE(p, ...) arena_format(&(p)->program->arena, __VA_ARGS__)

/* scan.c */
void d_fail(struct d_parser *p, const char *format, ...) _printf_(2, 3);
struct d_origin d_here(struct d_parser *p);
void d_syntax_error(struct d_parser *p);
char d_peek(struct d_parser *p);
bool d_accept(struct d_parser *p, const char *token);
void d_expect(struct d_parser *p, const char *token);
const char *d_word(struct d_parser *p); /* "" if there is none */
const char *d_quoted(struct d_parser *p);
const char *d_macro(struct d_parser *p); /* the text of what follows a $ */
const char *d_literal(struct arena *arena, const char *text);

/* value.c */
struct d_value d_value(struct d_type type, const char *code);
struct d_value d_narrowed(struct d_parser *p, struct d_type type, const char *code);
struct d_value d_constant(struct d_parser *p, int64_t number, struct d_type type);
struct d_value d_string(struct d_parser *p, const char *text);
struct d_value d_number(struct d_parser *p, const char *text);
struct d_value d_as_kind(struct d_parser *p, struct d_value value, struct d_type wanted,
			 const char *what);
const char *d_truth(struct d_parser *p, struct d_value value);
bool d_type_name(struct d_parser *p, struct d_type *ret);

/* name.c */
struct d_value d_named(struct d_parser *p, const char *name);
struct d_variable *d_variable(struct d_parser *p, const char *name);
const char *d_keys(struct d_parser *p, struct d_variable *variable); /* "" without any */

/* expression.c */
struct d_value d_expression(struct d_parser *p);
struct d_value d_integer(struct d_parser *p);
int64_t d_constant_argument(struct d_parser *p);

/* action.c */
void d_statement(struct d_parser *p); /* adds to work and output */
void d_check_printa(struct d_parser *p, const struct d_printa *printa);

/* aggregation.c */
struct d_variable *d_aggregation(struct d_parser *p);
const char *d_aggregate(struct d_parser *p);
void d_write_aggregation(FILE *out, struct d_program *program, const struct d_variable *a);

/* arguments.c: the statements that set _argN for each bit of wanted. */
void d_write_arguments(FILE *out, const struct d_probe *probe, unsigned wanted);

/* script.c */
unsigned d_entries(uint64_t size); /* of an array that is given so many bytes, or 0 */
const char *d_zero(struct d_type type);

#endif
