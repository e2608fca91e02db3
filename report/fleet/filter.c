#include "report/fleet/filter.h"

#include <ctype.h>
#include <inttypes.h>
#include <wctype.h>

#include "report/fleet/clickhouse.h"

struct error *filter_check(const struct profile_spec *spec)
{
	if (spec->archive || spec->sessions.count || spec->excluded_sessions.count)
		return error_hint(error_usage("a server has no archives or named sessions"),
				  "select with host:, service:, label:, --since and --until");
	if (spec->cpus.count)
		return error_hint(error_usage("a server has the sums over each host's CPUs"),
				  "leave out cpu:, or read the session on its host");
	vec_for_each(label, &spec->labels)
		if (!strchr(*label, '='))
			return error_hint(error_usage("invalid profile spec 'label:%s'", *label),
					  "label: takes NAME=VALUE, with commas between several");
	return NULL;
}

static void append_byte(char **regex, char byte)
{
	if (isascii(byte) && !isalnum((unsigned char)byte))
		append_format(regex, "\\x%02x", byte);
	else
		append_format(regex, "%c", byte);
}

/* Of a class such as [:digit:] at the start of text; otherwise 0. */
static size_t class_length(const char *text)
{
	const char *name = skip_prefix(text, "[:"), *end = name ? strstr(name, ":]") : NULL;
	_cleanup_free_ char *word = end ? xmemdup0(name, (size_t)(end - name)) : NULL;

	return word && wctype(word) ? (size_t)(end + 2 - text) : 0;
}

/* Returns the last byte of the bracket expression that it has appended, or NULL if there is none.
 */
static const char *append_set(char **regex, const char *glob)
{
	bool negated = glob[1] == '!' || glob[1] == '^';
	const char *first = glob + 1 + negated, *end = first;

	while (*end && (*end != ']' || end == first))
		end += class_length(end) ?: 1;
	if (!*end)
		return NULL;
	append_format(regex, "[%s", negated ? "^" : "");
	for (const char *at = first; at < end; at += class_length(at) ?: 1)
		if (class_length(at))
			append_format(regex, "%.*s", (int)class_length(at), at);
		else if (*at == '-' && at > first && at + 1 < end && at[-1] <= at[1])
			append_format(regex, "-");
		else
			append_byte(regex, *at);
	append_format(regex, "]");
	return end;
}

static char *regex_of(const char *glob)
{
	char *regex = xstrdup("^(");

	for (const char *at = glob, *end; *at; at++)
		if (*at == '*' || *at == '?')
			append_format(&regex, *at == '*' ? ".*" : ".");
		else if (*at == '[' && (end = append_set(&regex, at)))
			at = end;
		else
			append_byte(&regex, *at == '\\' && at[1] ? *++at : *at);
	append_format(&regex, ")$");
	return regex;
}

/* As in a session, a pattern also fits the name that is spelt like it. */
static void append_fit(char **sql, const char *value, const char *pattern)
{
	_cleanup_free_ char *literal = clickhouse_literal(pattern);

	append_format(sql, " OR %s = %s", value, literal);
	if (strpbrk(pattern, "*?[")) {
		_cleanup_free_ char *regex = regex_of(pattern), *quoted = clickhouse_literal(regex);

		append_format(sql, " OR match(%s, %s)", value, quoted);
	}
}

static void require_name(char **sql, const char *column, const string_vec *patterns)
{
	if (!patterns->count)
		return;
	append_format(sql, " AND (0");
	vec_for_each(pattern, patterns)
		append_fit(sql, column, *pattern);
	append_format(sql, ")");
}

/* Of the values for one name any will do, and every name must have one. */
static void require_labels(char **sql, const string_vec *labels)
{
	vec_for_each(label, labels) {
		size_t length = strcspn(*label, "=");
		_cleanup_free_ char *name = xmemdup0(*label, length);
		_cleanup_free_ char *literal = clickhouse_literal(name);
		_cleanup_free_ char *value =
			xformat("label_values[indexOf(label_names, %s)]", literal);
		_cleanup_vec_ string_vec patterns = { 0 };

		vec_for_each(other, labels)
			if (strncmp(*other, *label, length + 1) == 0)
				vec_push(&patterns, *other + length + 1);
		append_format(sql, " AND has(label_names, %s)", literal);
		require_name(sql, value, &patterns);
	}
}

static void require_number(char **sql, const char *column, const range_vec *ranges, uint64_t base)
{
	if (!ranges->count)
		return;
	append_format(sql, " AND (0");
	vec_for_each(range, ranges)
		append_format(sql, " OR (%s >= %" PRIu64 " AND %s <= %" PRIu64 ")", column,
			      range->first ? range->first + base : 0, column, range->last + base);
	append_format(sql, ")");
}

/* A row lasts from its column first until its time.  The day spares the server other partitions. */
static char *common_filter(const struct profile_spec *spec, const char *first)
{
	char *sql = xstrdup("1");

	require_name(&sql, "host", &spec->hosts);
	require_labels(&sql, &spec->labels);
	if (spec->window.since)
		append_format(&sql, " AND day >= toDate(%d) AND time >= %" PRId64,
			      fleet_day(spec->window.since), spec->window.since);
	if (spec->window.until)
		append_format(&sql, " AND %s < %" PRId64, first, spec->window.until);
	return sql;
}

char *filter_for_batches(const struct profile_spec *spec)
{
	return common_filter(spec, "began");
}

char *filter_for_samples(const struct profile_spec *spec, int64_t start)
{
	char *sql = common_filter(spec, "time");

	if (spec->window.until)
		append_format(&sql, " AND day <= toDate(%d)", fleet_day(spec->window.until));
	require_name(&sql, "service", &spec->services);
	require_number(&sql, "pid", &spec->tgids, 0);
	require_number(&sql, "tid", &spec->tids, 0);
	require_number(&sql, "time", &spec->times, start);
	return sql;
}
