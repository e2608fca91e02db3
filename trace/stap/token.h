/* The tokens of a SystemTap script, from the lexer through the preprocessor. */
#ifndef SONDE_TRACE_TOKEN_H
#define SONDE_TRACE_TOKEN_H

#include "trace/stap/parse.h"
#include "trace/tree/node.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD, /* also a keyword, $name and @name */
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_SIGN,
	TOKEN_MISTAKE, /* text says what; it counts only if the parser gets there */
};

struct token {
	enum token_kind kind;
	const char *text; /* for a string, its value */
	int64_t number;
	struct place place;
	bool spaced; /* something parts it from the token before */
};

/* Those that the functions below make have a TOKEN_END as their last item. */
typedef VEC(struct token) token_vec;

static inline bool token_is(const struct token *token, const char *text)
{
	return (token->kind == TOKEN_SIGN || token->kind == TOKEN_WORD) && streq(token->text, text);
}

/* "expected WHAT, but found ...", or the token's own mistake. */
_returns_error_ struct error *token_unexpected(const struct token *token, const char *what);

/* Also pastes the script's arguments. */
void stap_lex(const struct stap_reader *reader, const struct source *source, token_vec *tokens);

/* Each of these replaces *tokens. */
struct error *stap_expand_macros(struct stap_reader *reader, token_vec *tokens);
struct error *stap_choose_branches(struct stap_reader *reader, token_vec *tokens);

#endif
