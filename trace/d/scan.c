/* D's tokens.  They are read on demand, since a probe description is not made of them. */
#include <ctype.h>

#include "lib/base/parse.h"
#include "trace/d/parser.h"

/* Follows the line markers that the preprocessor leaves. */
static unsigned long line_number(struct d_origin origin)
{
	unsigned long line = 1;

	for (const char *at = origin.input->text; at < origin.at; at++) {
		if ((at == origin.input->text || at[-1] == '\n') && skip_prefix(at, "# ") &&
		    isdigit((unsigned char)at[2]))
			line = strtoul(at + 2, NULL, 10) - 1;
		line += *at == '\n';
	}
	return line;
}

struct error *d_input_error(const struct d_input *input, struct error *err)
{
	const char *start = input->text + strspn(input->text, "\r\n");

	return input->name ? error_context(err, "failed to compile script %s", input->name)
			   : error_context(err, "invalid probe specifier %.*s",
					   (int)MIN(strcspn(start, "\n"), 200), start);
}

struct error *d_error_at(struct d_origin origin, struct error *err)
{
	return d_input_error(origin.input, error_context(err, "line %lu", line_number(origin)));
}

struct d_origin d_here(struct d_parser *p)
{
	return (struct d_origin){ p->input, p->err ? p->input->text : p->at };
}

void d_fail(struct d_parser *p, const char *format, ...)
{
	va_list args;

	if (!p->err) {
		va_start(args, format);
		_cleanup_free_ char *text = xvformat(format, args);
		va_end(args);
		p->err = d_error_at(d_here(p), error_new("%s", text));
	}
	p->at = "";
}

void d_syntax_error(struct d_parser *p)
{
	if (d_peek(p))
		d_fail(p, "syntax error near \"%.*s\"", (int)MIN(strcspn(p->at, " \t\r\n"), 20),
		       p->at);
	else
		d_fail(p, "syntax error near end of input");
}

static void skip_directive(struct d_parser *p)
{
	size_t length = strcspn(p->at, "\n");
	_cleanup_free_ char *line = xmemdup0(p->at, length);
	char word[128] = "";
	_cleanup_(error_freep) struct error *err = NULL;

	if (sscanf(line, "# pragma D option %127s", word) == 1)
		err = d_set_option(p->program, word);
	else if (sscanf(line, "# %127[a-z]", word) == 1 && !streq(word, "pragma") &&
		 !streq(word, "ident"))
		err = error_new("#%s needs the preprocessor: add -C", word);
	if (err)
		d_fail(p, "%s", err->message);
	else
		p->at += length;
}

char d_peek(struct d_parser *p)
{
	if (p->err)
		p->at = "";
	for (;;) {
		if (isspace((unsigned char)*p->at))
			p->at++;
		else if (*p->at == '#')
			skip_directive(p);
		else if (skip_prefix(p->at, "//"))
			p->at += strcspn(p->at, "\n");
		else if (!skip_prefix(p->at, "/*"))
			return *p->at;
		else if (strstr(p->at + 2, "*/"))
			p->at = strstr(p->at + 2, "*/") + 2;
		else
			d_fail(p, "this comment does not end");
	}
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

bool d_accept(struct d_parser *p, const char *token)
{
	d_peek(p);

	const char *rest = skip_prefix(p->at, token);
	if (!rest || (is_word_byte(*token) && is_word_byte(*rest)))
		return false;
	p->at = rest;
	return true;
}

void d_expect(struct d_parser *p, const char *token)
{
	if (!d_accept(p, token))
		d_syntax_error(p);
}

const char *d_word(struct d_parser *p)
{
	const char *start = p->at;

	while (is_word_byte(*p->at))
		p->at++;
	return arena_copy(&p->program->arena, start, p->at - start);
}

static char escaped_byte(struct d_parser *p)
{
	static const char letters[] = "abfnrtv", bytes[] = "\a\b\f\n\r\t\v";
	const char *known = strchr(letters, *p->at);
	bool is_hex = *p->at == 'x';
	size_t length = strspn(p->at + is_hex, is_hex ? "0123456789abcdefABCDEF" : "01234567");
	char digits[4] = "";

	if (!length) {
		p->at++;
		return (char)(known ? bytes[known - letters] : p->at[-1]);
	}
	length = MIN(length, is_hex ? 2U : 3U);
	memcpy(digits, p->at + is_hex, length);
	p->at += is_hex + length;
	return (char)strtol(digits, NULL, is_hex ? 16 : 8);
}

const char *d_quoted(struct d_parser *p)
{
	char quote = *p->at++, *text = NULL;
	unsigned length = 0;

	while (*p->at && *p->at != '\n' && *p->at != quote) {
		char byte = *p->at++;

		if (byte == '\\' && *p->at)
			byte = escaped_byte(p);
		arena_push(&p->program->arena, text, length, byte);
	}
	arena_push(&p->program->arena, text, length, 0);
	if (*p->at == quote)
		p->at++;
	else
		d_fail(p, "this string does not end on its line");
	return text;
}

const char *d_macro(struct d_parser *p)
{
	const struct d_program *program = p->program;
	const char *name = d_word(p);
	uint64_t number;

	if (streq(name, "target") && program->target)
		return D_CODE(p, "%d", program->target);
	if (streq(name, "pid"))
		return D_CODE(p, "%d", getpid());
	if (parse_u64(name, &number)) {
		if (!number)
			return p->input->name ?: "dtrace";
		if (number <= program->arg_count)
			return program->args[number - 1];
		if (program->default_args)
			return "";
	}
	d_fail(p, "macro variable $%s is not defined", name);
	return "";
}

const char *d_literal(struct arena *arena, const char *text)
{
	char *code = arena_alloc(arena, 4 * strlen(text) + 3), *end = code;

	*end++ = '"';
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		end += snprintf(end, 5,
				*at < ' ' || *at > '~' || strchr("\"\\", *at) ? "\\%03o" : "%c",
				*at);
	*end = '"';
	return code;
}

struct d_conversion d_next_conversion(struct arena *arena, const char **format)
{
	const char *at = *format;

	while (*at && (*at != '%' || at[1] == '%'))
		at += *at == '%' ? 2 : 1;

	struct d_conversion found = { .text = arena_copy(arena, *format, at - *format) };
	if (*at) {
		size_t length = 1 + strspn(at + 1, "@-+ #0123456789.*lhzjt");
		char *spec = arena_alloc(arena, length + 2);

		found.spec = spec;
		for (; length; length--, at++) {
			if (*at == 'h')
				found.size = found.size ? 1 : 2;
			found.takes_value |= *at == '@';
			if (!strchr("@lhzjt", *at))
				*spec++ = *at;
		}
		found.letter = *spec = *at;
		at += *at != 0;
	}
	*format = at;
	return found;
}

const char *d_spec_for_text(struct arena *arena, const struct d_conversion *c)
{
	return c->letter == 'Y' ? arena_format(arena, "%.*ss", (int)strlen(c->spec) - 1, c->spec)
				: c->spec;
}
