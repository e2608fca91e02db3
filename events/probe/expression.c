/* The expressions that a probe event takes as its arguments. */
#include <ctype.h>

#include "events/probe/internal.h"
#include "lib/base/parse.h"

enum {
	DEEPEST_NESTING = 16
};

struct parser {
	const struct probe_site *site;
	bool at_return;
	const char *text, *at;
};

static bool accept_text(struct parser *parser, const char *text)
{
	const char *rest = skip_prefix(parser->at, text);

	if (rest)
		parser->at = rest;
	return rest;
}

static struct error *expected(const struct parser *parser, const char *what)
{
	struct error *err =
		*parser->at
			? error_usage("expected %s at '%s' in '%s'", what, parser->at, parser->text)
			: error_usage("expected %s at the end of '%s'", what, parser->text);

	return error_hint(
		err, "an argument looks like qty, order->next->id, v[2].x, *count or arg1:string");
}

/* NULL if no name comes next.  The caller frees it. */
static char *take_name(struct parser *parser)
{
	const char *start = parser->at;

	if (isdigit((unsigned char)*start))
		return NULL;
	while (isalnum((unsigned char)*parser->at) || *parser->at == '_' || *parser->at & 0x80 ||
	       skip_prefix(parser->at, "::"))
		parser->at += *parser->at == ':' ? 2 : 1;
	return parser->at > start ? xmemdup0(start, (size_t)(parser->at - start)) : NULL;
}

static struct error *value_at_return(const struct probe_site *site, const char *name,
				     struct probe_value *ret)
{
	const struct probe_variable *variables;
	size_t count = probe_site_variables(site, &variables);
	bool is_local = false;

	if (streq(name, "retval") || streq(name, "return"))
		return probe_value_returned(site, ret);
	for (size_t i = 0; i < count; i++)
		is_local |= streq(variables[i].name, name);

	struct error *err =
		is_local ? error_new("'%s' is gone when %s returns", name, site->function)
			 : probe_value_of_global(site, name, true, ret);
	return err ? error_hint(err, "a return probe can read retval and global variables") : NULL;
}

static struct error *parse_variable(struct parser *parser, struct probe_value *ret)
{
	accept_text(parser, "$");

	_cleanup_free_ char *name = take_name(parser);
	if (!name)
		return expected(parser, "a variable");
	return parser->at_return ? value_at_return(parser->site, name, ret)
				 : probe_value_of(parser->site, name, ret);
}

static struct error *parse_index(struct parser *parser, struct probe_value *value)
{
	bool negative = accept_text(parser, "-");
	size_t length = strcspn(parser->at, "]");
	_cleanup_free_ char *digits = xmemdup0(parser->at, length);
	uint64_t index;

	if (!parse_u64(digits, &index) || index > INT32_MAX)
		return expected(parser, "a number");
	parser->at += length;
	if (!accept_text(parser, "]"))
		return expected(parser, "']'");
	return probe_value_index(value, negative ? -(int64_t)index : (int64_t)index);
}

static struct error *parse_steps(struct parser *parser, struct probe_value *value)
{
	struct error *err = NULL;

	while (!err) {
		if (accept_text(parser, "->") || accept_text(parser, ".")) {
			_cleanup_free_ char *name = take_name(parser);

			err = name ? probe_value_member(value, name) : expected(parser, "a member");
		} else if (accept_text(parser, "[")) {
			err = parse_index(parser, value);
		} else {
			break;
		}
	}
	return err;
}

static struct error *parse_value(struct parser *parser, int depth, struct probe_value *ret)
{
	struct error *err;

	if (depth > DEEPEST_NESTING)
		return expected(parser, "less nesting");
	if (accept_text(parser, "*")) {
		err = parse_value(parser, depth + 1, ret);
		return err ? err : probe_value_index(ret, 0);
	}
	if (accept_text(parser, "&")) {
		err = parse_value(parser, depth + 1, ret);
		return err ? err : probe_value_address(ret);
	}
	if (accept_text(parser, "(")) {
		err = parse_value(parser, depth + 1, ret);
		if (!err && !accept_text(parser, ")"))
			err = expected(parser, "')'");
	} else {
		err = parse_variable(parser, ret);
	}
	return err ? err : parse_steps(parser, ret);
}

/* What follows the colon: string, or s, u or x and a number of bits. */
static struct error *fetch_as(struct parser *parser, struct probe_value *value,
			      struct probe_fetch *ret)
{
	const char *word = parser->at;
	uint64_t bits;

	if (streq(word, "string") || streq(word, "ustring")) {
		struct error *err = probe_value_string(value, ret);

		if (!err && word[0] == 'u' && !ret->load_count)
			ret->user_memory = true;
		return err;
	}
	if (!word[0] || !strchr("sux", word[0]) || !parse_u64(word + 1, &bits) ||
	    (bits != 8 && bits != 16 && bits != 32 && bits != 64))
		return expected(parser, "string, or a type from s8, u8 and x8 to s64, u64 and x64");

	/* Memory beyond a narrower variable is another variable's, and is not read. */
	const struct probe_type *type = value->type;
	bool is_narrower = type->kind != PROBE_TYPE_OTHER && type->size && type->size * 8 < bits;
	if (!is_narrower)
		value->type = probe_type_integer(type->target, (unsigned)bits / 8, word[0] == 's');

	struct error *err = probe_value_number(value, ret);
	if (!err) {
		ret->format = word[0] == 'x' ? PROBE_AS_POINTER : PROBE_AS_INTEGER;
		ret->is_signed &= word[0] == 's';
	}
	return err;
}

static struct error *refuse_whole(const struct parser *parser, const struct probe_type *type)
{
	struct error *err = error_new("'%s' is a whole %s, and an argument is one number or string",
				      parser->text, type->name);
	const struct probe_member *members;

	/* A star binds less tightly than what the hint appends. */
	_cleanup_free_ char *whole =
		parser->text[0] == '*' ? xformat("(%s)", parser->text) : xstrdup(parser->text);

	if (type->kind == PROBE_TYPE_ARRAY)
		return error_hint(err, "name an element, such as %s[0]", whole);
	if (probe_type_members(type, &members) && members[0].name)
		return error_hint(err, "name a member, such as %s.%s", whole, members[0].name);
	return error_hint(err, "name a member");
}

struct error *probe_expression(const struct probe_site *site, bool at_return, const char *text,
			       struct probe_fetch *ret, const struct probe_type **ret_type)
{
	struct parser parser = { .site = site, .at_return = at_return, .text = text, .at = text };
	struct probe_value value = { .type = probe_type_integer(site->target, 8, true) };

	struct error *err = parse_value(&parser, 0, &value);
	if (err)
		return err;
	if (accept_text(&parser, ":"))
		err = fetch_as(&parser, &value, ret);
	else if (*parser.at)
		err = expected(&parser, "'->', '.' or '['");
	else if (probe_type_is_string(value.type))
		err = probe_value_string(&value, ret);
	else if (probe_type_has_fields(value.type) || value.type->kind == PROBE_TYPE_ARRAY)
		err = refuse_whole(&parser, value.type);
	else
		err = probe_value_number(&value, ret);
	if (ret_type)
		*ret_type = value.type;
	return err;
}
