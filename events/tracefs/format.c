#include "events/tracefs/format.h"

#include "events/tracefs/tracefs.h"

static uint32_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

/* An array of varying length tells the size of its elements by their type alone. */
static uint32_t element_size_of(const char *type)
{
	static const struct {
		const char *word;
		uint32_t size;
	} sizes[] = { { "*", 8 },  { "long", 8 },  { "64", 8 }, { "32", 4 },
		      { "16", 2 }, { "short", 2 }, { "8", 1 },	{ "int", 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (strstr(type, sizes[i].word))
			return sizes[i].size;
	return 1;
}

/* declaration is as "__data_loc char[] name" or "unsigned long args[6]", and is cut up. */
static bool parse_declaration(char *declaration, struct trace_field *field)
{
	const char *type = declaration, *rest;
	char *bounds = ends_with(declaration, "]") ? strchr(declaration, '[') : NULL;
	_cleanup_free_ char *suffix = xstrdup(bounds ? bounds : "");

	if (bounds)
		*bounds = '\0';

	char *blank = strrchr(declaration, ' ');
	if (!blank)
		return false;
	*blank = '\0';
	if ((rest = skip_prefix(type, "__data_loc ")))
		field->place = TRACE_FIELD_DATA_LOC;
	else if ((rest = skip_prefix(type, "__rel_loc ")))
		field->place = TRACE_FIELD_REL_LOC;
	type = rest ? rest : type;

	field->name = xstrdup(blank + 1);
	field->type = xformat("%s%s", type, suffix);
	field->is_pointer = strchr(type, '*') != NULL;
	field->is_string =
		skip_prefix(field->type, "char[") || skip_prefix(field->type, "const char[");
	if (bounds || field->place != TRACE_FIELD_INLINE) {
		uint32_t length = number_after(suffix, "[");

		field->element_size = length && field->size >= length ? field->size / length
								      : element_size_of(type);
	}
	return true;
}

/* Code addresses are mostly declared as integers, and cast only where the kernel prints them. */
static bool is_printed_as_pointer(const char *text, const struct trace_field *field)
{
	_cleanup_free_ char *cast = xformat("*)REC->%s", field->name);

	if (field->size != sizeof(uint64_t) || field->element_size)
		return false;
	while ((text = strstr(text, cast))) {
		text += strlen(cast);
		if (!*text || *text == ',' || *text == '\n')
			return true;
	}
	return false;
}

struct error *trace_format_parse(const char *text, struct trace_format *ret)
{
	_cleanup_free_ char *copy = xstrdup(text);

	*ret = (struct trace_format){ .id = number_after(text, "\nID: ") };
	if (!ret->id)
		return error_new("the event's format has no ID");
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		if (!skip_prefix(line, "\tfield:"))
			continue;

		struct trace_field field = { .offset = number_after(line, "\toffset:"),
					     .size = number_after(line, "\tsize:"),
					     .is_signed = number_after(line, "\tsigned:") };
		char *declaration = strchr(line, ':') + 1;
		declaration[strcspn(declaration, ";")] = '\0';
		if (field.offset < 8 && strstr(declaration, " common_"))
			continue;
		if (!parse_declaration(declaration, &field))
			return error_new("the event's field '%s' has no type", declaration);
		if (is_printed_as_pointer(text, &field))
			field.is_pointer = true;
		vec_push(&ret->fields, field);
	}
	return NULL;
}

struct error *trace_format_read(int tracefs, const char *group, const char *name,
				struct trace_format *ret)
{
	_cleanup_free_ char *path = xformat("events/%s/%s/format", group, name);
	_cleanup_free_ char *text = NULL;

	*ret = (struct trace_format){ 0 };
	if (strpbrk(group, "/.") || strpbrk(name, "/."))
		return tracefs_no_such_event(tracefs, group, name);

	struct error *err = tracefs_read(tracefs, path, &text);
	if (err && (err->errnum == ENOENT || err->errnum == ENOTDIR)) {
		error_free(err);
		return tracefs_no_such_event(tracefs, group, name);
	}
	return err ? err : trace_format_parse(text, ret);
}

void trace_format_free(struct trace_format *format)
{
	vec_for_each(field, &format->fields) {
		free(field->name);
		free(field->type);
	}
	vec_free(&format->fields);
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
	vec_for_each(field, &format->fields) {
		if (streq(field->name, name))
			return field;
	}
	return NULL;
}
