#include "report/text/layout.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/quote.h"
#include "lib/base/utf8.h"

static void write_line(FILE *out, const char *prefix, const char *text)
{
	fputs(prefix, out);
	quote_terminal(out, text);
	fputc('\n', out);
}

static bool has_several_masks(const struct columns *columns, uint32_t id)
{
	const struct profile_event *events = columns->profile->events.items;

	for (size_t other = 0; other < columns->events.count; other++)
		if (columns->events.items[other] == id &&
		    events[other].unit_mask != events[id].unit_mask)
			return true;
	return false;
}

/* What else there is to say goes at the end of this line, since parsers allow no other. */
static char *describe_event(const struct columns *columns, uint32_t id)
{
	const struct profile_event *event = &columns->profile->events.items[id];
	char *text = xformat("Counted %s events (%s) with ", event->name, event->description);
	double scale = profile_event_scale(event);

	if (has_several_masks(columns, id))
		append_format(&text, "multiple unit masks");
	else
		append_format(&text, "a unit mask of 0x%02" PRIx64 " (%s)", event->unit_mask,
			      event->unit_mask_description ?: "No unit mask");
	append_format(&text, " count %" PRIu64, profile_event_period(event));
	if (!event->period && !event->frequency)
		append_format(&text, " (on average)");
	else if (!event->period)
		append_format(&text, " (on average, at %" PRIu32 " Hz)", event->frequency);
	if (event->weighted)
		append_format(&text, " (shown in %s)", event->unit);
	if (profile_event_never_counted(event))
		append_format(&text, " (never counted)");
	else if (scale > 1)
		append_format(&text, " (ran %.1f%% of the time: estimated total %.0f)", 100 / scale,
			      scale * (double)profile_event_total(event));
	return text;
}

static bool has_column(const struct columns *columns, uint32_t event)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns_at(columns, i)->key.event == event)
			return true;
	return false;
}

void layout_header(FILE *out, const struct columns *columns, const char *prefix)
{
	const struct profile_origin *origin = &columns->profile->origin;
	_cleanup_free_ char *cpu = xformat("CPU: %s", origin->cpu_name);

	if (origin->cpu_mhz)
		append_format(&cpu, ", speed %" PRIu32 " MHz (estimated)", origin->cpu_mhz);
	write_line(out, prefix, cpu);
	for (uint32_t id = 0; id < columns->events.count; id++) {
		_cleanup_free_ char *text =
			has_column(columns, id) ? describe_event(columns, id) : NULL;

		if (text)
			write_line(out, prefix, text);
	}
	for (size_t i = 0; i < columns->count; i++) {
		const struct column_key *key = &columns_at(columns, i)->key;

		if (columns->axes == AXIS_CPU)
			fprintf(out, "%sSamples on CPU %" PRIu32 "\n", prefix, key->cpu);
		else if (columns->axes == AXIS_THREAD)
			fprintf(out, "%sProcesses with a thread ID of %" PRIu32 "\n", prefix,
				key->tid);
		else if (columns->axes == AXIS_PROCESS)
			fprintf(out, "%sProcesses with a thread group ID of %" PRIu32 "\n", prefix,
				key->pid);
	}
}

struct percent_text layout_percent(double percentage)
{
	struct percent_text result;

	if (percentage == 0)
		snprintf(result.text, sizeof(result.text), "%7d", 0);
	else if (fabs(percentage) <= 0.001)
		snprintf(result.text, sizeof(result.text), "%7.1e", percentage);
	else
		snprintf(result.text, sizeof(result.text), "%7.4f", percentage);
	if (skip_prefix(result.text, "100."))
		result.text[7] = '\0';
	return result;
}

struct percent_text layout_share(const struct columns *columns, size_t column, uint64_t part,
				 uint64_t whole)
{
	if (profile_event_never_counted(columns_event(columns, column)) && !whole)
		return (struct percent_text){ "      -" };
	return layout_percent(percentage_of(part, whole));
}

const char *layout_value_title(const struct columns *columns, size_t column)
{
	const struct profile_event *event = columns_event(columns, column);

	if (!event->weighted)
		return "samples";
	return streq(event->unit, "microseconds") ? "usecs" : event->unit;
}

void cells_put(struct cells *cells, size_t width, const char *text)
{
	size_t characters = utf8_count(text, text + strlen(text));

	fprintf(cells->out, "%*s", (int)cells->owed, "");
	quote_terminal(cells->out, text);
	cells->owed = characters < width ? width - characters : 1;
}

void cells_format(struct cells *cells, size_t width, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *text = xvformat(format, args);
	va_end(args);
	cells_put(cells, width, text);
}

void cells_end_line(struct cells *cells)
{
	fputc('\n', cells->out);
	cells->owed = 0;
}
