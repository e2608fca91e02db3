#include "events/probe/pattern.h"

#include <ctype.h>
#include <fnmatch.h>

#include "lib/base/parse.h"
#include "lib/symbol/demangle.h"

/* Where the suffix starts that is one of these words after a dot; NULL if there is none. */
static const char *find_suffix(const char *symbol, const char *const *words)
{
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (const char *const *word = words; *word; word++) {
			const char *rest = skip_prefix(dot + 1, *word);

			if (rest && (*rest == '.' || (!*rest && (streq(*word, "cold") ||
								 streq(*word, "localalias")))))
				return dot;
		}
	}
	return NULL;
}

static size_t length_without_suffix(const char *symbol)
{
	static const char *const words[] = { "isra",	    "constprop",  "part", "cold",
					     "lto_priv",    "localalias", "llvm", "__uniq",
					     "specialized", NULL };
	const char *suffix = find_suffix(symbol, words);

	return suffix ? (size_t)(suffix - symbol) : strlen(symbol);
}

bool symbol_is_clone(const char *symbol)
{
	return find_suffix(
		symbol, (const char *const[]){ "isra", "constprop", "part", "specialized", NULL });
}

bool symbol_is_fragment(const char *symbol)
{
	return find_suffix(symbol, (const char *const[]){ "cold", "part", NULL });
}

/* The parenthesis that opens the parameters in "f(int) const"; NULL if there are none. */
static char *find_parameters(char *name)
{
	char *at = strrchr(name, ')');
	int depth = 0;

	if (!at || at[1 + strspn(at + 1, " &constvlaie")] || ends_with(name, "operator()"))
		return NULL;
	for (; at > name; at--)
		if ((depth += (*at == ')') - (*at == '(')) == 0)
			return at;
	return NULL;
}

static bool is_operator_at(const char *name, const char *at)
{
	const char *rest = skip_prefix(at, "operator");

	return rest && !isalnum((unsigned char)*rest) && *rest != '_' &&
	       (at == name || at[-1] == ':' || at[-1] == ' ');
}

/* A template function's name starts with its result type. */
static const char *skip_result_type(const char *name)
{
	const char *start = name;
	int depth = 0;

	if (!ends_with(name, ">"))
		return name;
	for (const char *at = name; *at && (depth || !is_operator_at(name, at)); at++) {
		depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
		if (*at == ' ' && !depth)
			start = at + 1;
	}
	return start;
}

static void remove_blanks(char *text)
{
	char *out = text;

	for (; *text; text++)
		if (*text != ' ')
			*out++ = *text;
	*out = '\0';
}

static void remove_template_arguments(char *name)
{
	char *out = name;
	const char *at = name;

	for (int depth = 0; *at && (depth || !is_operator_at(name, at)); at++) {
		depth += *at == '<';
		if (!depth)
			*out++ = *at;
		depth -= depth && *at == '>';
	}
	memmove(out, at, strlen(at) + 1);
}

/* The caller frees the result, and *ret_parameters, which may be NULL. */
static char *split_name(const char *symbol, char **ret_parameters)
{
	_cleanup_free_ char *plain = xmemdup0(symbol, length_without_suffix(symbol));

	*ret_parameters = NULL;
	if (!is_mangled(plain))
		return take_ptr(plain);

	_cleanup_free_ char *text = demangle(plain, DEMANGLE_SMART);
	char *parameters = find_parameters(text);
	if (parameters) {
		*ret_parameters = xstrdup(parameters);
		remove_blanks(*ret_parameters);
		*parameters = '\0';
	}
	return xstrdup(parameters ? skip_result_type(text) : text);
}

char *source_name_of(const char *symbol)
{
	_cleanup_free_ char *parameters = NULL;

	return split_name(symbol, &parameters);
}

static bool matches_text(const struct site_pattern *pattern, const char *name)
{
	return pattern->is_glob ? fnmatch(pattern->base, name, 0) == 0 : streq(pattern->base, name);
}

/* As in a debugger, the outer namespaces and classes may be left out. */
static bool matches_tail(const struct site_pattern *pattern, const char *name)
{
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (!depth && (at == name || (at - name >= 2 && at[-1] == ':' && at[-2] == ':')) &&
		    matches_text(pattern, at))
			return true;
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
	}
	return false;
}

bool pattern_matches_name(const struct site_pattern *pattern, const char *symbol)
{
	if (streq(pattern->function, symbol) || streq(pattern->function, "*"))
		return true;
	if (!is_mangled(symbol) && !strpbrk(symbol, ".:<"))
		return !pattern->parameters && matches_text(pattern, symbol);
	if (pattern->word && !strstr(symbol, pattern->word))
		return false;
	if (is_mangled(pattern->function) && matches_text(pattern, symbol))
		return true;

	_cleanup_free_ char *parameters = NULL;
	_cleanup_free_ char *name = split_name(symbol, &parameters);
	if (pattern->parameters) {
		const char *rest = parameters ? skip_prefix(parameters, pattern->parameters) : NULL;

		if (!rest || (*rest && !streq(rest, "const")))
			return false;
	}
	if (matches_tail(pattern, name))
		return true;
	remove_template_arguments(name);
	return matches_tail(pattern, name);
}

bool pattern_matches_file(const struct site_pattern *pattern, const char *path)
{
	if (!pattern->file)
		return true;
	for (const char *tail = path; tail; tail = strchr(tail, '/')) {
		if (tail == path && *tail == '/' && fnmatch(pattern->file, tail, 0) == 0)
			return true;
		tail += *tail == '/';
		if (fnmatch(pattern->file, tail, 0) == 0)
			return true;
	}
	return false;
}

/* N, N-M or * */
static bool parse_lines(char *text, struct site_pattern *pattern)
{
	char *dash = strchr(text, '-');

	pattern->has_lines = true;
	if (streq(text, "*")) {
		pattern->last_line = UINT32_MAX;
		return true;
	}
	if (dash)
		*dash = '\0';
	return parse_u64(text, &pattern->first_line) &&
	       parse_u64(dash ? dash + 1 : text, &pattern->last_line) &&
	       pattern->first_line <= pattern->last_line && pattern->last_line <= UINT32_MAX;
}

/* The last colon, unless it is part of a C++ name. */
static char *find_line_colon(char *text)
{
	char *colon = strrchr(text, ':');

	return colon && colon > text && colon[-1] != ':' ? colon : NULL;
}

/* Cuts "+NUMBER" off text. */
static bool take_sum(char *text, uint64_t *ret)
{
	char *plus = strrchr(text, '+');

	if (!plus || plus == text || !parse_u64(plus + 1, ret))
		return false;
	*plus = '\0';
	return true;
}

static void prepare_name(struct site_pattern *pattern)
{
	pattern->base = xstrdup(pattern->function);

	char *parameters = find_parameters(pattern->base);
	if (parameters) {
		pattern->parameters = xstrdup(streq(parameters, "(void)") ? "()" : parameters);
		remove_blanks(pattern->parameters);
		*parameters = '\0';
	}

	const char *colon = strrchr(pattern->base, ':'), *last = colon ? colon + 1 : pattern->base;
	bool is_operator = is_operator_at(pattern->base, last) && last[strlen("operator")];

	/* Go has methods such as main.(*Cart).Add. */
	pattern->is_glob =
		strpbrk(pattern->base, "*?[") && !strstr(pattern->base, ".(*") && !is_operator;
	if (!pattern->is_glob && !is_operator && !strpbrk(pattern->base, "<~{") &&
	    !strstr(pattern->base, "std::"))
		pattern->word = last;
}

struct error *site_pattern_parse(const char *text, struct site_pattern *ret)
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *at = strchr(copy, '@'), *colon = find_line_colon(at ? at : copy);
	char *file = at ? at + 1 : colon ? copy : NULL;
	bool valid = true;

	*ret = (struct site_pattern){ 0 };
	if (at)
		*at = '\0';
	if (colon) {
		*colon = '\0';
		valid = parse_lines(colon + 1, ret);
	} else if (file) {
		ret->has_lines = ret->lines_are_relative = take_sum(file, &ret->first_line);
		ret->last_line = ret->first_line;
	} else if (isdigit((unsigned char)copy[0])) {
		valid = ret->is_address = parse_u64(copy, &ret->offset);
	} else {
		ret->has_offset = take_sum(copy, &ret->offset);
	}
	ret->function = xstrdup(file == copy ? "*" : copy);
	while (file && skip_prefix(file, "./"))
		file += 2;
	replace_string(&ret->file, file);
	prepare_name(ret);
	if (valid && ret->function[0] && (!file || file[0]))
		return NULL;
	return error_hint(error_usage("'%s' names no function, line or address", text),
			  "write FUNCTION, FUNCTION@FILE, FILE:LINE, FUNCTION+OFFSET or 0xADDRESS");
}

void site_pattern_free(struct site_pattern *pattern)
{
	free(pattern->function);
	free(pattern->file);
	free(pattern->base);
	free(pattern->parameters);
}
