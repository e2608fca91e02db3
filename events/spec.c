#include "events/spec.h"

#include <ctype.h>
#include <inttypes.h>

#include "events/hit/spec.h"
#include "lib/base/parse.h"

#define FLAGS_HINT "the flags are u (user), k (kernel) and p, pp or ppp (precise)"

enum {
	MOST_PRECISE = 3
};

static int fold(char c)
{
	return c == '-' || c == '.' ? '_' : tolower((unsigned char)c);
}

const char *event_name_skip(const char *name, const char *prefix)
{
	for (; *prefix; name++, prefix++)
		if (fold(*name) != fold(*prefix))
			return NULL;
	return name;
}

bool event_names_equal(const char *a, const char *b)
{
	const char *rest = event_name_skip(a, b);

	return rest && !*rest;
}

/* The length of the name, with the /TERMS/ after it if there are any. */
static size_t name_length(const char *text)
{
	size_t length = strcspn(text, ":,/");

	if (text[length] != '/')
		return length;

	const char *closing = strchr(text + length + 1, '/');
	return closing ? (size_t)(closing + 1 - text) : strlen(text);
}

void event_spec_split(const char *text, string_vec *specs)
{
	for (;;) {
		size_t length = hit_spec_length(text) ?: name_length(text);

		length += strcspn(text + length, ",");
		vec_push(specs, xmemdup0(text, length));
		if (!text[length])
			return;
		text += length + 1;
	}
}

struct error *event_spec_bad_count(const char *count, const char *name)
{
	if (*count && !count[strspn(count, "ukphIGHPSDWe")])
		return error_hint(error_new("unknown flags '%s' for event %s", count, name),
				  FLAGS_HINT);
	return error_hint(
		error_new("invalid count '%s' for event %s", count, name),
		"the count is the whole number of events between samples, as in %s:100000", name);
}

static bool is_modifiers(const char *field)
{
	return *field && !field[strspn(field, "ukp")];
}

/* perf's letters: u and k choose what is counted, and each p asks for less skid. */
static struct error *apply_modifiers(struct event_spec *spec, const char *letters)
{
	if (!is_modifiers(letters))
		return error_hint(error_new("unknown flags '%s' for event %s", letters, spec->name),
				  FLAGS_HINT);
	if (strpbrk(letters, "uk")) {
		spec->user &= strchr(letters, 'u') != NULL;
		spec->kernel &= strchr(letters, 'k') != NULL;
	}
	for (; *letters; letters++)
		spec->precise += *letters == 'p';
	if (spec->precise > MOST_PRECISE)
		return error_new("event %s asks for more precision than ppp, the most", spec->name);
	return NULL;
}

static struct error *parse_flag(const struct event_spec *spec, const char *field, const char *which,
				bool *flag)
{
	if (streq(field, "0"))
		*flag = false;
	else if (*field && !streq(field, "1"))
		return error_hint(
			error_new("invalid %s flag '%s' for event %s", which, field, spec->name),
			"it is 1 to count there, or 0 not to");
	return NULL;
}

static void add_mask(struct event_spec *spec, const char *mask)
{
	if (*mask)
		append_format(&spec->mask, "%s%s", spec->mask ? "+" : "", mask);
}

static struct error *parse_fields(struct event_spec *spec, char **field, char **end,
				  enum event_use use)
{
	bool has_count = use != EVENT_COUNTED_OCOUNT;
	struct error *err = NULL;

	/* libpfm4 writes mask names straight after the event's. */
	for (; field < end && isalpha((unsigned char)**field); field++) {
		if (has_count && !spec->mask)
			spec->mask_in_place_of_count = xstrdup(*field);
		add_mask(spec, *field);
	}
	if (has_count && field < end) {
		if (**field &&
		    (!parse_u64(*field, &spec->count) || !spec->count || spec->count > INT64_MAX))
			return event_spec_bad_count(*field, spec->name);
		field++;
	}
	if (field < end && (has_count || !spec->mask))
		add_mask(spec, *field++);
	if (field < end)
		err = parse_flag(spec, *field++, "kernel", &spec->kernel);
	if (field < end && !err)
		err = parse_flag(spec, *field++, "user", &spec->user);
	if (field < end && !err)
		err = error_hint(error_new("event %s has too many fields", spec->name),
				 "the form is NAME%s:UNITMASK:KERNEL:USER",
				 has_count ? ":COUNT" : "");
	return err;
}

static struct error *parse_name(struct event_spec *spec, const char *text, size_t length)
{
	size_t slash = strcspn(text, ":,/");

	spec->name = xmemdup0(text, slash);
	if (!slash)
		return error_hint(error_new("an event's name is missing in '%s'", text),
				  "'sonde events' lists them");
	if (slash == length)
		return NULL;
	if (length < slash + 2 || text[length - 1] != '/')
		return error_hint(error_new("event '%s' lacks its closing slash", text),
				  "the form is PMU/TERM=VALUE,.../, as in cpu/event=0x3c/");
	spec->terms = xmemdup0(text + slash + 1, length - slash - 2);
	return NULL;
}

struct error *event_spec_parse(const char *text, enum event_use use, struct event_spec *ret)
{
	size_t length = name_length(text);

	*ret = (struct event_spec){ .kernel = true, .user = true };

	struct error *err = parse_name(ret, text, length);
	if (err)
		return err;

	_cleanup_free_ char *copy = xstrdup(text + length);
	_cleanup_vec_ VEC(char *) fields = { 0 };
	char *rest = copy;
	const char *after_slash = strsep(&rest, ":");
	while (rest)
		vec_push(&fields, strsep(&rest, ":"));

	if (*after_slash)
		err = apply_modifiers(ret, after_slash);
	while (!err && fields.count && is_modifiers(*vec_last(&fields)))
		err = apply_modifiers(ret, fields.items[--fields.count]);
	if (!err && fields.count)
		err = parse_fields(ret, fields.items, fields.items + fields.count, use);
	if (!err && !ret->kernel && !ret->user)
		err = error_hint(error_new("event %s would count nothing", ret->name),
				 "set its kernel flag or its user flag to 1");
	return err;
}

void event_spec_free(struct event_spec *spec)
{
	free(spec->name);
	free(spec->terms);
	free(spec->mask);
	free(spec->mask_in_place_of_count);
}

bool event_spec_has_fields(const struct event_spec *spec)
{
	return spec->count || !spec->kernel || !spec->user;
}

char *event_spec_format(const struct event_spec *spec, const char *name)
{
	char *text = spec->terms ? xformat("%s/%s/", spec->name, spec->terms) : xstrdup(name);

	if (spec->count)
		append_format(&text, ":%" PRIu64, spec->count);
	else if (spec->mask || event_spec_has_fields(spec))
		append_format(&text, ":");
	if (spec->mask || event_spec_has_fields(spec))
		append_format(&text, ":%s:%d:%d", spec->mask ? spec->mask : "", spec->kernel,
			      spec->user);
	if (spec->precise)
		append_format(&text, ":%.*s", (int)spec->precise, "ppp");
	return text;
}
