#include <ctype.h>

#include "trace/stap/token.h"

struct lexer {
	const struct stap_reader *reader;
	const struct source *source;
	const char *at;
	const struct place *pasted_at; /* set within a script argument */
	token_vec *tokens;
};

/* Longer ones first. */
static const char *const signs[] = {
	"<<<", "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "=~", "!~", "&&", "||", "++",
	"--",  "->",  "+=",  "-=", "*=", "/=", "%=", "&=", "^=", "|=", ".=", "%(", "%?", "%:",
	"%)",  "+",   "-",   "*",  "/",	 "%",  "&",  "|",  "^",	 "~",  "!",  "<",  ">",	 "=",
	"?",   ":",   ";",   ",",  ".",	 "(",  ")",  "[",  "]",	 "{",  "}",
};

struct error *token_unexpected(const struct token *token, const char *what)
{
	if (token->kind == TOKEN_MISTAKE)
		return error_at(token->place, "%s", token->text);
	if (token->kind == TOKEN_END)
		return error_at(token->place, "expected %s, but the script ends", what);
	if (token->kind == TOKEN_STRING)
		return error_at(token->place, "expected %s, but found a string", what);
	return error_at(token->place, "expected %s, but found '%.40s'", what, token->text);
}

static bool is_word_byte(char byte)
{
	return (isascii(byte) && isalnum(byte)) || byte == '_' || byte == '$';
}

static void mistake(struct token *token, const char *text)
{
	token->kind = TOKEN_MISTAKE;
	token->text = text;
}

/* Stops at a comment that never ends. */
static void skip_blanks(struct lexer *lexer)
{
	for (;;) {
		const char *at = lexer->at, *end;

		if (*at && strchr(" \t\r\n\f\v", *at))
			lexer->at++;
		else if (*at == '#' || skip_prefix(at, "//"))
			lexer->at += strcspn(at, "\n");
		else if (skip_prefix(at, "/*") && (end = strstr(at + 2, "*/")))
			lexer->at = end + 2;
		else
			return;
	}
}

static unsigned digit_value(char byte)
{
	if (!isascii(byte) || !isxdigit(byte))
		return 16;
	return isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10;
}

static char read_digits(const char **at, unsigned base, int most)
{
	unsigned value = 0;

	while (most-- && digit_value(**at) < base)
		value = value * base + digit_value(*(*at)++);
	return (char)value;
}

/* *at follows a backslash.  One that starts no escape stays, as in the expression "a\.b". */
static char read_escape(const char **at)
{
	static const char letters[] = "abefnrtv\\\"'?", values[] = "\a\b\033\f\n\r\t\v\\\"'?";
	const char *letter = **at ? strchr(letters, **at) : NULL;

	if (letter) {
		++*at;
		return values[letter - letters];
	}
	if (digit_value(**at) < 8)
		return read_digits(at, 8, 3);
	if (**at == 'x' && digit_value((*at)[1]) < 16) {
		++*at;
		return read_digits(at, 16, 2);
	}
	return '\\';
}

static void lex_string(struct lexer *lexer, struct token *token)
{
	_cleanup_vec_ VEC(char) bytes = { 0 };

	for (lexer->at++; *lexer->at != '"';) {
		if (!*lexer->at || *lexer->at == '\n') {
			mistake(token, "this string is not closed on its line");
			return;
		}

		char byte = *lexer->at++;
		if (byte == '\\')
			byte = read_escape(&lexer->at);
		vec_push(&bytes, byte);
	}
	lexer->at++;
	vec_push(&bytes, '\0');
	token->kind = TOKEN_STRING;
	token->text = arena_strdup(lexer->reader->arena, bytes.items);
}

static void lex_word(struct lexer *lexer, struct token *token)
{
	const char *start = lexer->at++;
	char *end;

	if ((*start == '$' || *start == '@') && *lexer->at == '#')
		lexer->at++;
	else
		while (is_word_byte(*lexer->at))
			lexer->at++;
	token->kind = TOKEN_WORD;
	token->text = arena_copy(lexer->reader->arena, start, lexer->at - start);
	if (digit_value(*start) > 9)
		return;

	errno = 0;
	token->kind = TOKEN_NUMBER;
	token->number = (int64_t)strtoull(token->text, &end, 0);
	if (*end)
		mistake(token, "this is not a decimal, 0x hexadecimal or 0 octal number");
	else if (errno)
		mistake(token, "this number does not fit in 64 bits");
}

static void skip_past(struct lexer *lexer, const char *closer)
{
	const char *end = strstr(lexer->at, closer);

	lexer->at = end ? end + strlen(closer) : lexer->at + strlen(lexer->at);
}

static void lex_other(struct lexer *lexer, struct token *token)
{
	if (skip_prefix(lexer->at, "/*")) {
		lexer->at += strlen(lexer->at);
		mistake(token, "this comment is not closed");
		return;
	}
	if (skip_prefix(lexer->at, "%{")) {
		skip_past(lexer, "%}");
		mistake(token, "embedded C is not supported: sonde compiles no kernel module");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (skip_prefix(lexer->at, signs[i])) {
			lexer->at += strlen(signs[i]);
			token->kind = TOKEN_SIGN;
			token->text = signs[i];
			return;
		}
	}
	mistake(token, *lexer->at++ == '\'' ? "strings take double quotation marks"
					    : "this character has no meaning in a script");
}

static void lex_all(struct lexer *lexer);

/* False unless the token is one of $N, @N, $# and @#. */
static bool paste_argument(struct lexer *lexer, struct token token)
{
	const struct stap_reader *reader = lexer->reader;
	const char *name = token.text + 1, *value;

	if (token.kind != TOKEN_WORD || !strchr("$@", token.text[0]) || lexer->pasted_at)
		return false;
	if (streq(name, "#")) {
		value = arena_format(reader->arena, "%u", reader->arg_count);
	} else if (*name && !name[strspn(name, "0123456789")]) {
		unsigned long number = strtoul(name, NULL, 10);

		value = number >= 1 && number <= reader->arg_count ? reader->args[number - 1]
								   : NULL;
	} else {
		return false;
	}

	if (!value) {
		mistake(&token, arena_format(reader->arena,
					     "the script needs argument %s, but was given %u", name,
					     reader->arg_count));
	} else if (token.text[0] == '@') {
		token.kind = TOKEN_STRING;
		token.text = value;
	} else {
		lex_all(&(struct lexer){ reader, lexer->source, value, &token.place,
					 lexer->tokens });
		return true;
	}
	vec_push(lexer->tokens, token);
	return true;
}

static void lex_all(struct lexer *lexer)
{
	for (;;) {
		const char *before = lexer->at;

		skip_blanks(lexer);
		if (!*lexer->at)
			return;

		const char *start = lexer->at;
		struct token token = { .spaced = start != before };
		if (*start == '"')
			lex_string(lexer, &token);
		else if (is_word_byte(*start) || *start == '@')
			lex_word(lexer, &token);
		else
			lex_other(lexer, &token);

		if (lexer->pasted_at)
			token.place = *lexer->pasted_at;
		else
			token.place = (struct place){ lexer->source, start - lexer->source->text,
						      lexer->at - start };
		if (!paste_argument(lexer, token))
			vec_push(lexer->tokens, token);
	}
}

void stap_lex(const struct stap_reader *reader, const struct source *source, token_vec *tokens)
{
	struct place end = { .source = source };

	lex_all(&(struct lexer){ reader, source, source->text, NULL, tokens });
	if (tokens->count)
		end.offset = vec_last(tokens)->place.offset + vec_last(tokens)->place.length;
	vec_push(tokens, (struct token){ .kind = TOKEN_END, .text = "", .place = end });
}
