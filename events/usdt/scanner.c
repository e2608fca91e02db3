#include "events/usdt/scanner.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/quote.h"
#include "lib/base/utf8.h"

enum {
	MOST_SHOWN = 100 /* bytes of a line, on each side of the caret */
};

static bool is_name_character(char c)
{
	return c == '_' || (isascii(c) && isalnum(c));
}

static int line_break_length(const char *at)
{
	return at[0] == '\r' ? 1 + (at[1] == '\n') : at[0] == '\n';
}

/* Moves over one character, or one line break. */
static void step(struct provider_token *place)
{
	int length = line_break_length(place->text);

	place->text += length ?: 1;
	if (length) {
		place->line++;
		place->line_start = place->text;
	}
}

/* Returns false, and stays, if there is no end to the comment. */
static bool skip_block_comment(struct provider_token *place)
{
	const char *end = strstr(place->text + 2, "*/");

	while (end && place->text < end + 2)
		step(place);
	return end;
}

static int quotation_length(const char *at)
{
	for (int i = 1; at[i] && !line_break_length(at + i); i++) {
		if (at[i] == at[0])
			return i + 1;
		i += at[i] == '\\' && at[i + 1] && !line_break_length(at + i + 1);
	}
	return 1;
}

/* To the end of a line that backslashes, or in a directive a comment, may have made longer. */
static void skip_line(struct provider_token *place, bool is_directive)
{
	while (*place->text && !line_break_length(place->text)) {
		is_directive &= !skip_prefix(place->text, "//");
		if (is_directive && skip_prefix(place->text, "/*") && skip_block_comment(place))
			continue;
		if (is_directive && *place->text == '"')
			place->text += quotation_length(place->text) - 1;
		else if (*place->text == '\\' && line_break_length(place->text + 1))
			place->text++;
		step(place);
	}
}

/* A preprocessor's marker, such as # 12 "probes.d", says where the next line came from. */
static void skip_directive(struct provider_token *place)
{
	const char *number = place->text + 1 + strspn(place->text + 1, " \t");
	char *rest = NULL;
	unsigned long line = isdigit((unsigned char)*number) ? strtoul(number, &rest, 10) : 0;

	skip_line(place, true);
	if (!rest || !skip_prefix(rest, " \"") || quotation_length(rest + 1) < 2)
		return;
	place->line = line - 1;
	place->file = rest + 2;
	place->file_length = quotation_length(rest + 1) - 2;
}

static void skip_space(struct provider_token *place)
{
	for (;;) {
		const char *at = place->text;

		if (isspace((unsigned char)*at) || (*at == '\\' && line_break_length(at + 1)))
			step(place);
		else if (skip_prefix(at, BYTE_ORDER_MARK))
			place->line_start = place->text += 3;
		else if (skip_prefix(at, "//"))
			skip_line(place, false);
		else if (*at == '#' && place->line_start + strspn(place->line_start, " \t") == at)
			skip_directive(place);
		else if (!skip_prefix(at, "/*") || !skip_block_comment(place))
			return;
	}
}

void provider_scanner_next(struct provider_scanner *scanner)
{
	struct provider_token *token = &scanner->token;

	scanner->previous = *token;
	token->text += token->length;
	skip_space(token);

	const char *at = token->text;
	token->kind = PROVIDER_OTHER;
	token->length = 1;
	if (!*at || skip_prefix(at, "/*")) {
		token->kind = *at ? PROVIDER_OPEN_COMMENT : PROVIDER_END;
		token->length = 0;
	} else if (is_name_character(*at)) {
		token->kind = isdigit((unsigned char)*at) ? PROVIDER_OTHER : PROVIDER_NAME;
		while (is_name_character(at[token->length]))
			token->length++;
	} else if (*at == '"' || *at == '\'') {
		token->length = quotation_length(at);
	} else {
		while (utf8_continues(at[token->length]))
			token->length++;
	}
}

struct provider_scanner provider_scanner_start(const char *path, const char *text)
{
	struct provider_scanner scanner = { .token = { .text = text,
						       .line_start = text,
						       .file = path,
						       .file_length = (int)strlen(path),
						       .line = 1 } };

	provider_scanner_next(&scanner);
	return scanner;
}

bool provider_token_is(const struct provider_token *token, const char *text)
{
	return (size_t)token->length == strlen(text) && skip_prefix(token->text, text);
}

/* As a message shows it, with a blank for each tab.  The caller frees it. */
static char *shown(const char *text, size_t length)
{
	_cleanup_free_ char *copy = xmemdup0(text, length);

	for (char *tab = copy; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return quoted_for_terminal(copy);
}

struct error *provider_token_error(const struct provider_token *token, const char *format, ...)
{
	size_t lead = MIN(token->text - token->line_start, MOST_SHOWN);
	_cleanup_free_ char *before = shown(token->text - lead, lead);
	_cleanup_free_ char *after =
		shown(token->text, MIN(strcspn(token->text, "\r\n"), MOST_SHOWN));
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *message = xvformat(format, args);
	va_end(args);

	struct error *err =
		error_new("%.*s:%lu:%d: %s", token->file_length, token->file, token->line,
			  utf8_count(token->line_start, token->text) + 1, message);
	return error_hint(err, "%s%s\n%*s^", before, after,
			  utf8_count(before, before + strlen(before)), "");
}
