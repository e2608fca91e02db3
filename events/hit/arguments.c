#include "events/hit/arguments.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/quote.h"

/* A value as it was read, before it is cut to its size. */
struct reading {
	uint64_t number;
	struct cursor text; /* empty if it could not be read */
	bool is_cut;
};

static uint64_t number_at(const struct hit_data *hit, uint32_t offset, size_t size)
{
	return offset ? cursor_unsigned_at(hit->bytes, offset, size) : 0;
}

static uint32_t site_of(const struct hit_data *hit)
{
	return (uint32_t)MIN(number_at(hit, hit->plan->site_number_at, 4),
			     hit->plan->site_count - 1);
}

uint64_t hit_address(const struct hit_data *hit)
{
	return number_at(hit, hit->plan->address_at, 8);
}

uint64_t hit_caller(const struct hit_data *hit)
{
	return number_at(hit, hit->plan->sites[site_of(hit)].caller_at, 8);
}

static struct cursor slice(struct cursor bytes, uint64_t offset, uint64_t size)
{
	cursor_take(&bytes, offset);
	return cursor_of(cursor_take(&bytes, size), size);
}

/* The bytes that a 32-bit locator leads to.  Its offset counts from base. */
static struct cursor located(struct cursor bytes, uint32_t locator_at, uint32_t base)
{
	uint64_t locator = cursor_unsigned_at(bytes, locator_at, 4);

	return slice(bytes, base + (locator & 0xffff), locator >> 16);
}

static uint64_t narrowed(const struct probe_fetch *fetch, uint64_t number)
{
	unsigned bits = fetch->bit_size ?: 8 * fetch->size, spare = (64 - bits) & 63;

	number = number >> (fetch->bit_offset & 63) << spare;
	return fetch->is_signed ? (uint64_t)((int64_t)number >> spare) : number >> spare;
}

/* With the fewest digits that give the same number back. */
static void write_float(FILE *out, uint64_t bits, unsigned size)
{
	float single;
	double number;
	char text[32];

	memcpy(&single, &bits, sizeof(single));
	memcpy(&number, &bits, sizeof(number));
	number = size == sizeof(single) ? single : number;
	for (int digits = 6; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (size == sizeof(single) ? strtof(text, NULL) == single
					   : strtod(text, NULL) == number)
			break;
	}
	fprintf(out, isfinite(number) ? "%s" : "\"%s\"", text);
}

/* Returns it as a weight. */
static uint64_t write_number(FILE *out, const struct probe_fetch *fetch, uint64_t raw)
{
	uint64_t number = narrowed(fetch, raw);

	if (fetch->format == PROBE_AS_FLOAT)
		write_float(out, number, fetch->size);
	else if (fetch->format == PROBE_AS_POINTER)
		fprintf(out, "\"0x%" PRIx64 "\"", number);
	else if (fetch->is_signed)
		fprintf(out, "%" PRId64, (int64_t)number);
	else
		fprintf(out, "%" PRIu64, number);
	return (int64_t)number < 0 ? 0 : number;
}

static void write_text(FILE *out, struct cursor text, uint64_t limit)
{
	_cleanup_free_ char *copy =
		xmemdup0(text.at ?: (const void *)"", MIN(text.left, limit ?: UINT64_MAX));

	quote_json(out, copy);
}

static void write_string(FILE *out, const struct probe_fetch *fetch, const struct reading *reading)
{
	bool is_cut = reading->is_cut &&
		      (!fetch->string_limit || fetch->string_limit >= reading->text.left);

	if (reading->text.left) {
		fputs(is_cut ? "{\"cut\":" : "", out);
		write_text(out, reading->text, fetch->string_limit);
		fputs(is_cut ? "}" : "", out);
	} else if (reading->number) {
		fprintf(out, "{\"unreadable\":\"0x%" PRIx64 "\"}", reading->number);
	} else {
		fputs("null", out);
	}
}

static uint64_t write_field(FILE *out, const struct hit_value *value, struct cursor bytes)
{
	const struct probe_fetch *fetch = &value->fetch;
	uint32_t base = value->field_place == TRACE_FIELD_REL_LOC ? value->field_at + 4 : 0;
	struct cursor field = value->field_place == TRACE_FIELD_INLINE
				      ? slice(bytes, value->field_at, value->field_size)
				      : located(bytes, value->field_at, base);

	if (fetch->format == PROBE_AS_STRING) {
		write_text(out, field, 0);
		return 0;
	}
	if (!value->is_array)
		return write_number(out, fetch, cursor_unsigned(&field, fetch->size));
	fputc('[', out);
	for (const char *comma = ""; field.left >= fetch->size; comma = ",") {
		fputs(comma, out);
		write_number(out, fetch, cursor_unsigned(&field, fetch->size));
	}
	fputc(']', out);
	return 0;
}

static bool read_from_tracefs(const struct hit_data *hit, const struct hit_value *value,
			      struct reading *ret)
{
	const struct probe_fetch *fetch = &value->fetch;
	bool is_loaded_number = fetch->load_count && fetch->format != PROBE_AS_STRING;

	for (unsigned load = 0; load < fetch->load_count; load++)
		if (value->guards_at[load] && !located(hit->bytes, value->guards_at[load], 0).left)
			return false;
	if (value->number_at)
		ret->number = cursor_unsigned_at(hit->bytes, value->number_at,
						 is_loaded_number ? fetch->size : 8);
	else if (fetch->origin == PROBE_FROM_IMAGE)
		ret->number = hit_address(hit);
	if (!fetch->load_count)
		ret->number += (uint64_t)fetch->constant;
	if (value->text_at)
		ret->text = located(hit->bytes, value->text_at, 0);
	ret->is_cut = ret->text.left >= PATH_MAX - 1;
	return true;
}

static bool read_from_note(const struct hit_note *note, struct reading *ret)
{
	if (!note || note->status < 0)
		return false;
	ret->number = note->number;
	if (note->text_size > 0)
		ret->text = cursor_of(note->text, MIN(note->text_size, HIT_NOTE_TEXT_SIZE));
	ret->is_cut = note->text_size == HIT_NOTE_TEXT_SIZE;
	return true;
}

static uint64_t write_value(FILE *out, const struct hit_data *hit, uint32_t index)
{
	const struct hit_value *value = &hit_plan_values(hit->plan, 0)[index];
	struct reading reading = { 0 };

	if (value->source == HIT_FROM_FIELD)
		return write_field(out, value, hit->bytes);
	if (value->source == HIT_ABSENT ||
	    !(value->source == HIT_FROM_TRACEFS
		      ? read_from_tracefs(hit, value, &reading)
		      : read_from_note(hit->take_note(hit->context, index), &reading))) {
		fputs("null", out);
		return 0;
	}
	reading.number += (uint64_t)value->fetch.addend;
	if (value->fetch.format != PROBE_AS_STRING)
		return write_number(out, &value->fetch, reading.number);
	write_string(out, &value->fetch, &reading);
	return 0;
}

/* A product that overflows is no allocation. */
static uint64_t weigh(const struct hit_site *site, uint64_t weight, uint64_t next)
{
	if (site->weighing == HIT_WEIGHS_TIMES_NEXT)
		return __builtin_mul_overflow(weight, next, &weight) || weight > INT64_MAX ? 0
											   : weight;
	return site->weighing == HIT_WEIGHS_IF_NEXT_ABOVE && next <= site->floor ? 0 : weight;
}

uint64_t hit_write_arguments(const struct hit_data *hit, FILE *out)
{
	const struct hit_plan *plan = hit->plan;
	uint32_t site = site_of(hit);
	uint64_t weight = 0;

	fputc('{', out);
	for (uint32_t i = 0; i < plan->argument_count; i++) {
		const char *label = hit_plan_values(plan, site)[i].label;

		if (i)
			fputc(',', out);
		quote_json(out, label);
		fputc(':', out);

		uint64_t number = write_value(out, hit, site * plan->argument_count + i);
		if (streq(label, HIT_WEIGHT_LABEL))
			weight = number;
		else
			weight = weigh(&plan->sites[site], weight, number);
	}
	fputc('}', out);
	return weight;
}
