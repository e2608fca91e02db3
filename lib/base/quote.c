#include "lib/base/quote.h"

#include "lib/base/alloc.h"
#include "lib/base/cleanup.h"
#include "lib/base/utf8.h"

/* The length of the UTF-8 sequence at text, with its code point in *ret; 0 if it is invalid. */
static size_t decode_utf8(const unsigned char *text, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	*ret = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;

	size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
	uint32_t code = text[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if (!utf8_continues(text[i]))
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret = code;
	return length;
}

/* Besides C0 and C1: what breaks lines or reorders text, and the two that XML forbids. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* Writes what stands for a character in one format, or returns false if it needs nothing. */
typedef bool escape_fn(FILE *out, uint32_t code);

static void write_quoted(FILE *out, const char *text, escape_fn *escape, const char *backslash)
{
	const unsigned char *next = (const unsigned char *)text;

	flockfile(out);
	while (*next) {
		uint32_t code;
		size_t length = decode_utf8(next, &code);

		if (length && escape && escape(out, code)) {
			next += length;
		} else if (!length || is_control(code)) {
			fprintf(out, "%sx%02x", backslash, *next++);
		} else {
			while (length--)
				putc_unlocked(*next++, out);
		}
	}
	funlockfile(out);
}

void quote_terminal(FILE *out, const char *text)
{
	write_quoted(out, text, NULL, "\\");
}

char *quoted_for_terminal(const char *text)
{
	char *quoted = NULL;
	size_t size;
	FILE *out = open_memstream(&quoted, &size);

	if (out) {
		quote_terminal(out, text);
		fclose(out);
	}
	return quoted ? quoted : xstrdup("");
}

static bool escape_json(FILE *out, uint32_t code)
{
	if (code == '"' || code == '\\')
		fprintf(out, "\\%c", (int)code);
	else if (code == '\n' || code == '\t')
		fputs(code == '\n' ? "\\n" : "\\t", out);
	else if (code == '<' || is_control(code))
		fprintf(out, "\\u%04x", code);
	else
		return false;
	return true;
}

void quote_json(FILE *out, const char *text)
{
	fputc('"', out);
	write_quoted(out, text, escape_json, "\\\\");
	fputc('"', out);
}

static bool escape_xml(FILE *out, uint32_t code)
{
	static const char *const entities[] = {
		['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
	};

	if (code >= ARRAY_SIZE(entities) || !entities[code])
		return false;
	fputs(entities[code], out);
	return true;
}

void quote_xml(FILE *out, const char *text)
{
	write_quoted(out, text, escape_xml, "\\");
}

static bool escape_csv(FILE *out, uint32_t code)
{
	if (code != '"')
		return false;
	fputs("\"\"", out);
	return true;
}

void quote_csv(FILE *out, const char *text)
{
	char first = text[strspn(text, " ")];
	bool formula = first && strchr("=+-@", first);
	/* Spreadsheets in many countries split at semicolons. */
	bool enclose = formula || strpbrk(text, ",;\"");

	if (enclose)
		fputc('"', out);
	if (formula)
		fputc('\'', out);
	write_quoted(out, text, escape_csv, "\\");
	if (enclose)
		fputc('"', out);
}

char *quoted_for_shell(const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789%+,-./:=@_";

	if (*text && !text[strspn(text, plain)])
		return xstrdup(text);

	char *quoted = xmalloc(4 * strlen(text) + 3), *end = quoted;
	*end++ = '\'';
	for (; *text; text++) {
		if (*text == '\'')
			end = stpcpy(end, "'\\''");
		else
			*end++ = *text;
	}
	memcpy(end, "'", 2);
	return quoted;
}
