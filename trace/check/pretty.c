/*
 * $$parms, $x$ and their like.  Names are arguments and not part of the format, so that the sites
 * of a wildcard can share their code.
 */
#include "trace/check/lower.h"

enum {
	MAX_FORMAT_ARGUMENTS = 12,
	MAX_VALUES = 48, /* in one text, which is cut at MAXSTRINGLEN anyway */
	MAX_ELEMENTS = 5,
	MAX_LEVELS = 6,
};

struct text {
	struct checker *checker;
	struct place place;
	struct expr *done;  /* what has been joined so far */
	struct expr *print; /* the sprintf() that is being filled */
	char *format, *label;
	unsigned value_count;
	bool deep;
};

static const struct format *shared_format(struct checker *c, const char *text)
{
	uint32_t number = strset_add(&c->format_texts, text);
	const struct format *format = NULL;

	if (number == c->formats.count) {
		checker_fail(c, format_parse(c->arena, text, &format));
		vec_push(&c->formats, format);
	}
	return c->formats.items[number];
}

static void join(struct text *t, struct expr *part)
{
	t->done = t->done ? expr_operation(t->checker->arena, OP_JOIN, t->done, part) : part;
}

static struct expr *take_label(struct text *t)
{
	struct arena *arena = t->checker->arena;
	_cleanup_free_ char *label = take_ptr(t->label);

	return expr_string(arena, t->place, arena_strdup(arena, label ? label : ""));
}

static void add_argument(struct text *t, const char *conversion, struct expr *value)
{
	if (!t->print) {
		t->print = expr_new(t->checker->arena, EXPR_PRINT, t->place);
		t->print->type = TYPE_STRING;
	}
	append_format(&t->format, "%s", conversion);
	expr_add_arg(t->checker->arena, t->print, value);
}

static void end_print(struct text *t)
{
	t->print->format = shared_format(t->checker, t->format);
	replace_string(&t->format, NULL);
	join(t, take_ptr(t->print));
}

static void add_value(struct text *t, const char *conversion, struct expr *value)
{
	if (t->print && t->print->arg_count + 3 > MAX_FORMAT_ARGUMENTS)
		end_print(t);
	add_argument(t, "%s", take_label(t));
	add_argument(t, conversion, value);
	t->value_count++;
}

static struct expr *or_else(struct arena *arena, struct expr *a, struct expr *b)
{
	struct expr *fallback = expr_new(arena, EXPR_FALLBACK, a->place);

	fallback->a = a;
	fallback->b = b;
	return fallback;
}

static struct expr *finish_text(struct text *t)
{
	struct arena *arena = t->checker->arena;

	if (!t->print)
		return take_label(t);
	if (t->label)
		add_argument(t, "%s", take_label(t));
	end_print(t);
	return or_else(arena, t->done, expr_string(arena, t->place, "ERROR"));
}

/* NULL, and a ? in the text, if it cannot be located. */
static struct expr *number_or_mark(struct text *t, const struct datum *datum)
{
	struct expr *number = NULL;
	_cleanup_(error_freep) struct error *err = datum_number(t->checker, datum, &number);

	if (err)
		append_format(&t->label, "?");
	return number;
}

static void add_number(struct text *t, const char *conversion, const struct datum *datum)
{
	struct expr *number = number_or_mark(t, datum);

	if (number)
		add_value(t, conversion, number);
}

static struct expr *print_one(struct text *t, const char *format, struct expr *value)
{
	struct expr *print = expr_new(t->checker->arena, EXPR_PRINT, t->place);

	print->type = TYPE_STRING;
	print->format = shared_format(t->checker, format);
	return expr_add_arg(t->checker->arena, print, value);
}

/* A string that cannot be read shows as its address. */
static void add_string(struct text *t, const struct datum *datum)
{
	struct arena *arena = t->checker->arena;
	struct expr *address = number_or_mark(t, datum);
	int64_t most = t->checker->script->limits.string_size;
	const struct probe_type *type = datum->value.type;

	if (!address)
		return;
	if (type->kind == PROBE_TYPE_ARRAY && type->count)
		most = MIN(most, (int64_t)type->count);

	struct expr *read = expr_builtin(arena, t->place,
					 datum_is_user(datum) ? BUILTIN_USER_STRING_N
							      : BUILTIN_KERNEL_STRING_N);
	expr_add_arg(arena, expr_add_arg(arena, read, address), expr_number(arena, t->place, most));
	add_value(t, "%s",
		  or_else(arena, print_one(t, "\"%s\"", read),
			  print_one(t, "%p", expr_copy(arena, address))));
}

static void add_datum(struct text *t, const struct datum *datum, unsigned level);

static void add_members(struct text *t, const struct datum *datum, const struct probe_type *type,
			unsigned level, const char **separator)
{
	const struct probe_member *members;
	size_t count = probe_type_members(type, &members);

	for (size_t i = 0; i < count && *separator; i++) {
		struct datum member = *datum;

		if (t->value_count >= MAX_VALUES) {
			append_format(&t->label, "%s...", take_ptr(*separator));
		} else if (members[i].name) {
			_cleanup_(error_freep) struct error *err =
				probe_value_member(&member.value, members[i].name);

			append_format(&t->label, "%s.%s=%s", *separator, members[i].name,
				      err ? "?" : "");
			if (!err)
				add_datum(t, &member, level + 1);
			*separator = ", ";
		} else if (probe_type_has_fields(members[i].type) && level < MAX_LEVELS) {
			add_members(t, datum, members[i].type, level + 1, separator);
		}
	}
}

static void add_elements(struct text *t, const struct datum *datum, unsigned level)
{
	uint64_t count = datum->value.type->count, shown = 0;

	for (; shown < MIN(count, t->deep ? MAX_ELEMENTS : 1) && t->value_count < MAX_VALUES;
	     shown++) {
		struct datum element = *datum;
		_cleanup_(error_freep) struct error *err =
			probe_value_index(&element.value, (int64_t)shown);

		append_format(&t->label, "%s%s", shown ? ", " : "", err ? "?" : "");
		if (!err)
			add_datum(t, &element, level + 1);
	}
	if (shown < count || !count)
		append_format(&t->label, "%s...", shown ? ", " : "");
}

static void add_datum(struct text *t, const struct datum *datum, unsigned level)
{
	const struct probe_type *type = datum->value.type;
	bool opens = level == 0 || (t->deep && level < MAX_LEVELS);
	const char *separator = "";

	if (level == 0 && type->kind == PROBE_TYPE_POINTER && probe_type_has_fields(type->element))
		type = type->element;
	if (probe_type_is_string(type)) {
		add_string(t, datum);
	} else if (probe_type_has_fields(type)) {
		append_format(&t->label, "{%s", opens ? "" : "...");
		if (opens)
			add_members(t, datum, type, level, &separator);
		append_format(&t->label, "}");
	} else if (type->kind == PROBE_TYPE_ARRAY) {
		append_format(&t->label, "[%s", opens ? "" : "...");
		if (opens)
			add_elements(t, datum, level);
		append_format(&t->label, "]");
	} else if (type->is_char) {
		add_number(t, "'%#c'", datum);
	} else if (type->kind == PROBE_TYPE_INTEGER || type->kind == PROBE_TYPE_ENUM) {
		add_number(t, type->is_signed ? "%d" : "%u", datum);
	} else if (type->kind == PROBE_TYPE_POINTER) {
		add_number(t, "%p", datum);
	} else {
		append_format(&t->label, "?");
	}
}

struct expr *pretty_datum(struct checker *c, const struct datum *datum, int depth)
{
	struct text t = { .checker = c, .place = datum->place, .deep = depth > 1 };

	add_datum(&t, datum, 0);
	return finish_text(&t);
}

static void add_named(struct text *t, const char *name, const struct datum *datum, int depth)
{
	append_format(&t->label, "%s%s=", t->print || t->label ? " " : "", name);
	if (!datum)
		append_format(&t->label, "?");
	else if (depth)
		add_datum(t, datum, 0);
	else if (probe_type_has_fields(datum->value.type))
		append_format(&t->label, "{...}");
	else if (datum->value.type->kind == PROBE_TYPE_ARRAY)
		append_format(&t->label, "[...]");
	else
		add_number(t, "%#x", datum);
}

struct expr *pretty_list(const struct lowering *l, const struct expr *target, int depth)
{
	struct text t = { .checker = l->checker, .place = target->place, .deep = depth > 1 };
	const struct probe_variable *variables = NULL;
	struct datum datum = { .place = target->place };

	if (streq(target->text, "$return")) {
		_cleanup_(error_freep) struct error *err =
			asked_returned(l->match->origins[l->site], &datum.value);

		if (!err)
			add_named(&t, "return", &datum, depth);
		return finish_text(&t);
	}

	size_t count = site_variables(l, &variables);
	for (size_t i = 0; i < count && t.value_count < MAX_VALUES; i++) {
		if (streq(target->text, variables[i].is_parameter ? "$locals" : "$parms"))
			continue;
		datum = datum_of(l, &variables[i], i, target->place);
		add_named(&t, variables[i].name, variables[i].problem ? NULL : &datum, depth);
	}
	return finish_text(&t);
}
