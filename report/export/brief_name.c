#include "report/export/brief_name.h"

#include "lib/base/alloc.h"

/* The length of "operator<<", "operator()", "operator new" or their like at text; else 0. */
static size_t operator_length(const char *text)
{
	const char *symbol = skip_prefix(text, "operator");

	if (!symbol)
		return 0;
	if (skip_prefix(symbol, "()"))
		return symbol + 2 - text;
	return symbol - text + (*symbol == ' ' ? strcspn(symbol, "<(") : strspn(symbol, "<>=-*!"));
}

/* What follows the bracket that closes the one at text. */
static const char *skip_brackets(const char *text)
{
	char opening = *text, closing = opening == '<' ? '>' : ')';
	size_t depth = 0;

	do
		depth += (*text == opening) - (*text == closing);
	while (*++text && depth);
	return text;
}

char *brief_name(const char *name)
{
	char *brief = xstrdup(name), *end = brief;

	if (!strchr(name, '('))
		return brief;
	for (const char *at = name; *at;) {
		size_t length = operator_length(at);

		if (length) {
			end = mempcpy(end, at, length);
			at += length + (skip_prefix(at + length, " <") != NULL);
		} else if (*at == '<') {
			at = skip_brackets(at);
		} else if (*at == '(') {
			at = skip_brackets(at);
			if (end == brief || end[-1] == ':')
				at += strspn(at, ":"); /* it was "(anonymous namespace)::" */
			else if (*at == ' ')
				at += strcspn(at, ":"); /* qualifiers */
		} else if (*at == ' ') {
			end = brief; /* that was the return type */
			at++;
		} else {
			*end++ = *at++;
		}
	}
	*end = '\0';
	if (!*brief)
		replace_string(&brief, name);
	return brief;
}
