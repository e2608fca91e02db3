#include "events/hit/field.h"

#include "lib/base/parse.h"

static struct error *no_such_field(const struct trace_format *format, const char *name)
{
	_cleanup_free_ char *known = NULL;

	vec_for_each(field, &format->fields)
		append_format(&known, "%s%s", known ? ", " : "", field->name);
	return error_hint(error_new("it has no field '%s'", name), "its fields are: %s",
			  known ?: "none");
}

static void describe_field(const struct trace_field *field, struct hit_value *value)
{
	uint32_t size = field->element_size ?: field->size;
	bool is_number = size == 1 || size == 2 || size == 4 || size == 8;

	value->source = HIT_FROM_FIELD;
	value->field_at = field->offset;
	value->field_size = field->size;
	value->field_place = field->place;
	value->is_array = field->element_size || !is_number;
	value->fetch.size = is_number ? size : 1;
	value->fetch.is_signed = field->is_signed;
	value->fetch.format = field->is_string	  ? PROBE_AS_STRING
			      : field->is_pointer ? PROBE_AS_POINTER
						  : PROBE_AS_INTEGER;
}

/* The format gives every argument of a system call as 8 bytes without a sign, whatever its type. */
static void correct_system_call_field(const struct trace_field *field, struct probe_fetch *fetch)
{
	static const struct {
		const char *type;
		unsigned size;
		bool is_signed;
	} types[] = {
		{ "int", 4, true },	 { "pid_t", 4, true },	       { "clockid_t", 4, true },
		{ "key_t", 4, true },	 { "long", 8, true },	       { "off_t", 8, true },
		{ "loff_t", 8, true },	 { "unsigned int", 4, false }, { "unsigned", 4, false },
		{ "u32", 4, false },	 { "uid_t", 4, false },	       { "gid_t", 4, false },
		{ "umode_t", 2, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (streq(skip_prefix(field->type, "const ") ?: field->type, types[i].type)) {
			fetch->size = types[i].size;
			fetch->is_signed = types[i].is_signed;
		}
	}
}

/* type is what follows a field's name: nothing, or a colon and an integer type such as x32. */
static struct error *convert_field(const char *type, struct hit_value *value)
{
	struct probe_fetch *fetch = &value->fetch;
	bool is_string = fetch->format == PROBE_AS_STRING;
	uint64_t bits;

	if (!*type || (is_string && streq(type, ":string")))
		return NULL;
	if (streq(type, ":string"))
		return error_hint(error_new("a tracepoint's field that holds no text cannot be "
					    "read as a string"),
				  "'sonde syscalls' shows the strings of system calls");
	if (is_string || !type[1] || !strchr("sux", type[1]) || !parse_u64(type + 2, &bits) ||
	    (bits != 8 && bits != 16 && bits != 32 && bits != 64) ||
	    (value->is_array && bits / 8 != fetch->size))
		return error_hint(
			error_new("the field of %s cannot be read as '%s'", value->label, type + 1),
			"a number's types are from s8, u8 and x8 to s64, u64 and x64, "
			"and an array's elements keep their size");

	/* What lies beyond a narrower field is another field. */
	if (bits / 8 <= fetch->size) {
		fetch->size = bits / 8;
		fetch->is_signed = true;
	}
	fetch->is_signed &= type[1] == 's';
	fetch->format = type[1] == 'x' ? PROBE_AS_POINTER : PROBE_AS_INTEGER;
	return NULL;
}

struct error *field_plan_value(const struct trace_format *format, bool is_system_call,
			       const char *expression, struct hit_value *value)
{
	const char *type = strchrnul(expression, ':');
	_cleanup_free_ char *name = xmemdup0(expression, type - expression);
	const struct trace_field *field = trace_format_field(format, name);

	if (!field)
		return no_such_field(format, name);
	describe_field(field, value);
	if (is_system_call)
		correct_system_call_field(field, &value->fetch);
	return convert_field(type, value);
}
