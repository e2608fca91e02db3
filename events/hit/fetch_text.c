#include "events/hit/fetch_text.h"

#include <inttypes.h>

#include "events/tracefs/probe_group.h"
#include "lib/unwind/arch.h"

enum {
	LONGEST_TYPE = sizeof(":string") - 1,
};

struct text {
	char *fetches, *shape;
	unsigned count;
};

/* The memory that load number last reads.  After the final load, that is the string's. */
static char *operand(const struct hit_site *site, const struct probe_fetch *fetch, unsigned last)
{
	char *text = NULL;

	for (unsigned i = 0; i <= last; i++) {
		int64_t offset = i < fetch->load_count ? fetch->loads[i] : fetch->addend;
		_cleanup_free_ char *inner = text;

		if (i)
			text = xformat("%+" PRId64 "(%s)", offset, inner);
		else if (fetch->origin == PROBE_FROM_REGISTERS)
			text = xformat("%+" PRId64 "(%%%s)", offset + fetch->constant,
				       probe_register_name(fetch->base));
		else if (fetch->origin == PROBE_FROM_IMAGE)
			text = xformat("@+%" PRId64,
				       (int64_t)site->offset + fetch->constant + offset);
		else
			text = xformat("@0x%" PRIx64, (uint64_t)fetch->constant + (uint64_t)offset);
	}
	return text;
}

/* A slot of the stack, or a variable of the image, is always there. */
static bool needs_guard(const struct probe_fetch *fetch, unsigned load)
{
	return load > 0 ||
	       (fetch->origin == PROBE_FROM_REGISTERS && fetch->base != probe_stack_register());
}

bool fetch_text_suffices(const struct hit_plan *plan, uint32_t site,
			 const struct probe_fetch *fetch)
{
	bool is_string = fetch->format == PROBE_AS_STRING;

	if (fetch->origin == PROBE_FROM_REGISTERS &&
	    (fetch->index != PROBE_NO_REGISTER || !probe_register_name(fetch->base)))
		return false;
	if (!is_string && !fetch->load_count)
		return true;
	if (fetch->origin == PROBE_FROM_IMAGE && plan->kind != HIT_UPROBE)
		return false;
	/* A byte is often one of a long text, which would be too much for its guard. */
	if (!is_string && fetch->size == 1 && plan->kind == HIT_UPROBE && fetch->load_count > 1)
		return false;

	_cleanup_free_ char *longest =
		operand(&plan->sites[site], fetch, fetch->load_count - !is_string);
	return strlen(longest) + LONGEST_TYPE <= PROBE_FETCH_MAX;
}

/* Frees name and source. */
static void add(struct text *text, char *name, char *source, const char *type)
{
	append_format(&text->fetches, " %s=%s:%s", name, source, type);
	append_format(&text->shape, " %s:%s", name, type);
	text->count++;
	free(name);
	free(source);
}

static void add_value(struct text *text, const struct hit_site *site,
		      const struct probe_fetch *fetch, uint32_t index)
{
	static const char *const types[] = { [1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64" };
	bool is_string = fetch->format == PROBE_AS_STRING;

	if (fetch->load_count)
		add(text, xformat("n%u", index), operand(site, fetch, fetch->load_count - 1),
		    types[is_string ? 8 : fetch->size]);
	else if (fetch->origin == PROBE_FROM_REGISTERS)
		add(text, xformat("n%u", index), xformat("%%%s", probe_register_name(fetch->base)),
		    "u64");
	for (unsigned load = 0; load < fetch->load_count; load++)
		if (needs_guard(fetch, load))
			add(text, xformat("g%u_%u", index, load), operand(site, fetch, load),
			    "string");
	if (is_string)
		add(text, xformat("t%u", index), operand(site, fetch, fetch->load_count), "string");
}

struct error *fetch_text_of_site(const struct hit_plan *plan, uint32_t site, char **ret,
				 char **ret_shape)
{
	const struct hit_value *values = hit_plan_values(plan, site);
	const struct abi *abi = arch_abi(false);
	struct text text = { 0 };

	add(&text, xstrdup("site"), xformat("\\%u", site), "u32");
	if (abi->link_register && plan->kind == HIT_KPROBE && !plan->is_return &&
	    plan->sites[site].is_entry)
		add(&text, xstrdup("caller"), xformat("%%%s", probe_register_name(abi->ra)), "u64");
	for (uint32_t i = 0; i < plan->argument_count; i++) {
		if (values[i].source == HIT_FROM_TRACEFS)
			add_value(&text, &plan->sites[site], &values[i].fetch, i);
		/* A program serves one site, and every site of its event would run it. */
		if (values[i].source == HIT_FROM_PROGRAM)
			append_format(&text.shape, " only %u", site);
	}
	*ret = text.fetches;
	*ret_shape = text.shape;
	if (text.count > PROBE_FETCHES_MAX)
		return error_hint(error_new("its arguments need %u reads, and the kernel allows %d",
					    text.count, PROBE_FETCHES_MAX),
				  "ask for fewer");
	return NULL;
}

_printf_(2, 3) static uint32_t offset_of(const struct trace_format *format, const char *name, ...)
{
	va_list args;

	va_start(args, name);
	_cleanup_free_ char *whole = xvformat(name, args);
	va_end(args);

	const struct trace_field *field = trace_format_field(format, whole);
	return field ? field->offset : 0;
}

void fetch_text_locate(struct hit_plan *plan, uint32_t site, const struct trace_format *format)
{
	struct hit_value *values = hit_plan_values(plan, site);

	plan->site_number_at = offset_of(format, "site");
	plan->sites[site].caller_at = offset_of(format, "caller");
	plan->address_at = offset_of(format, "__probe_%s", plan->is_return ? "func" : "ip");
	for (uint32_t i = 0; i < plan->argument_count; i++) {
		values[i].number_at = offset_of(format, "n%u", i);
		values[i].text_at = offset_of(format, "t%u", i);
		for (unsigned load = 0; load < values[i].fetch.load_count; load++)
			values[i].guards_at[load] = offset_of(format, "g%u_%u", i, load);
	}
}
