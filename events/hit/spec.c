#include "events/hit/spec.h"

#include <ctype.h>

static const struct form {
	const char *prefix, *rest;
	enum hit_kind kind;
	bool is_return;
} forms[] = {
	{ "tracepoint:", "GROUP:NAME", HIT_TRACEPOINT, false },
	{ "kprobe:", "[MODULE:]FUNC", HIT_KPROBE, false },
	{ "kretprobe:", "[MODULE:]FUNC", HIT_KPROBE, true },
	{ "uprobe:", "PATH:FUNC", HIT_UPROBE, false },
	{ "uretprobe:", "PATH:FUNC", HIT_UPROBE, true },
	{ "usdt:", "PATH:PROVIDER:NAME", HIT_UPROBE, false },
};

/* What follows the word in alloc[:PATH]; NULL for any other spec. */
static const char *skip_alloc(const char *text)
{
	const char *rest = skip_prefix(text, "alloc");

	return rest && strchr(":,", *rest) ? rest : NULL;
}

static const struct form *form_of(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (skip_prefix(text, forms[i].prefix))
			return &forms[i];
	return NULL;
}

/* The length of the path, the group or the module that starts text; 0 if there is none. */
static size_t where_length(const struct form *form, const char *text)
{
	/* A kprobe's first colon may also be that of FILE:LINE. */
	size_t length = strcspn(text, form->kind == HIT_UPROBE ? ":" : ":.@/, ");

	return text[length] == ':' ? length : 0;
}

/* A C++ name has blanks and commas inside its brackets, and may end in " const". */
static size_t point_length(const char *text)
{
	size_t length = 0;
	int depth = 0;

	for (; text[length]; length++) {
		const char *here = text + length, *after = skip_prefix(here, ") const");
		bool in_operator =
			memmem(text, length, "operator", 8) && !memchr(text, '(', length);

		if (!depth && strchr(" ,", *here))
			break;
		depth += *here == '(' || (*here == '<' && !in_operator);
		depth -= depth && (*here == ')' || *here == '>');
		if (after && strchr(" ,", *after))
			length += strlen(" const");
	}
	return length;
}

size_t hit_spec_length(const char *text)
{
	const struct form *form = form_of(text);
	if (!form)
		return skip_alloc(text) ? strcspn(text, ",") : 0;

	size_t length = strlen(form->prefix);
	length += where_length(form, text + length);
	length += point_length(text + length);
	return length + strcspn(text + length, ",");
}

/* An expression without a label is its own, less any :TYPE. */
static struct error *add_argument(struct hit_spec *spec, const char *word)
{
	const char *equals = strchr(word, '=');
	size_t length = equals ? (size_t)(equals - word) : strcspn(word, ":");

	vec_push(&spec->arguments,
		 (struct hit_spec_argument){ xmemdup0(word, length),
					     xstrdup(equals ? equals + 1 : word), false });

	const struct hit_spec_argument *added = vec_last(&spec->arguments);
	if (!length || !*added->expression || length >= HIT_LABEL_SIZE)
		return error_hint(error_new("invalid argument '%s'", word),
				  "it is NAME or LABEL=EXPRESSION, without blanks, and a label has "
				  "at most %d characters",
				  HIT_LABEL_SIZE - 1);
	for (const struct hit_spec_argument *old = spec->arguments.items; old < added; old++)
		if (streq(old->label, added->label))
			return error_hint(error_new("two arguments are called %s", old->label),
					  "give one a label of its own, as in other=%s",
					  added->expression);
	return NULL;
}

static struct error *parse_alloc(const char *rest, struct hit_spec *ret)
{
	*ret = (struct hit_spec){ .prefix = "alloc:",
				  .kind = HIT_UPROBE,
				  .is_alloc = true,
				  .where = xstrdup(*rest == ':' ? rest + 1 : "libc"),
				  .point = xstrdup(""),
				  .trailing = xstrdup("") };
	if (*ret->where && !strchr(ret->where, ':') && ret->where[strspn(ret->where, "0123456789")])
		return NULL;
	return error_hint(error_new("alloc takes no count and no flags"),
			  "every call is recorded: write alloc, or alloc:PATH for another library");
}

struct error *hit_spec_parse(const char *text, struct hit_spec *ret)
{
	const struct form *form = form_of(text);
	if (!form)
		return parse_alloc(skip_alloc(text), ret);

	const char *rest = text + strlen(form->prefix);
	size_t length = where_length(form, rest);

	*ret = (struct hit_spec){ .prefix = form->prefix,
				  .kind = form->kind,
				  .is_return = form->is_return,
				  .is_usdt = streq(form->prefix, "usdt:"),
				  .where = length ? xmemdup0(rest, length) : NULL };
	rest += length + (length > 0);
	length = point_length(rest);
	ret->point = xmemdup0(rest, length);
	ret->trailing = xstrdup(rest + length);
	if (!length || (!ret->where && form->kind != HIT_KPROBE))
		return error_hint(error_new("the probe '%s' is incomplete", text),
				  "the form is %s%s [ARG]...; 'sonde probes' lists what there is",
				  form->prefix, form->rest);
	for (const char *next = text; *next; next++)
		if (iscntrl((unsigned char)*next))
			return error_new("the probe '%s' has a control character", text);

	_cleanup_free_ char *words = xstrdup(ret->trailing);
	for (char *next = words, *word; (word = strsep(&next, " "));) {
		struct error *err = *word ? add_argument(ret, word) : NULL;

		if (err)
			return err;
	}
	return NULL;
}

bool hit_spec_has_label(const struct hit_spec *spec, const char *label)
{
	vec_for_each(argument, &spec->arguments) {
		if (streq(argument->label, label))
			return true;
	}
	return false;
}

void hit_spec_free(struct hit_spec *spec)
{
	free(spec->where);
	free(spec->point);
	free(spec->trailing);
	vec_for_each(argument, &spec->arguments) {
		free(argument->label);
		free(argument->expression);
	}
	vec_free(&spec->arguments);
}

struct error *hit_spec_make_event(const char *text, struct event *event)
{
	_cleanup_(hit_spec_free) struct hit_spec spec = { 0 };
	struct error *err = hit_spec_parse(text, &spec);
	if (err)
		return err;

	*event = (struct event){
		.name = xmemdup0(text, strlen(text) - strlen(spec.trailing)),
		.spec = xstrdup(text),
		.typed = xstrdup(text),
		.description =
			xstrdup(spec.is_alloc ? "Calls of the malloc family" : "Hits of a probe"),
		.unit = spec.is_alloc				      ? "bytes"
			: hit_spec_has_label(&spec, HIT_WEIGHT_LABEL) ? "weights"
								      : "events",
		.period = 1,
		.kernel = true,
		.user = true,
		.is_probe = true,
	};
	vec_push(&event->encodings, (struct event_encoding){ .attr.type = PERF_TYPE_TRACEPOINT });
	return NULL;
}
