#include "events/listing.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/quote.h"

enum {
	WRAP_COLUMN = 99,
	TAB_WIDTH = 8,
	MASK_INDENT = 6, /* the width of "0x00: " */
};

/* One tab, then the words, with later lines indented further by hang.  The end may be NULL. */
static void print_wrapped(FILE *out, int hang, const char *text, const char *unbroken_end)
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *rest = copy;
	int column = 0;

	while (rest || unbroken_end) {
		const char *word = rest ? strsep(&rest, " \t\n") : take_ptr(unbroken_end);
		int length = (int)strlen(word);

		if (!length)
			continue;
		if (column && column + 1 + length <= WRAP_COLUMN) {
			column += fprintf(out, " %s", word);
			continue;
		}
		int indent = column ? hang : 0;
		fprintf(out, "%s\t%*s%s", column ? "\n" : "", indent, "", word);
		column = TAB_WIDTH + indent + length;
	}
	fputc('\n', out);
}

static char *lower_case(const char *text)
{
	char *copy = xstrdup(text);

	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return copy;
}

static void print_masks(FILE *out, const struct model_event *event)
{
	if (event->has_default)
		fprintf(out, "\tUnit masks (default 0x%x)\n", event->default_mask.value);
	else
		fputs("\tUnit masks (no default)\n", out);
	fputs("\t----------\n", out);
	vec_for_each(mask, &event->masks) {
		_cleanup_free_ char *name = lower_case(mask->name);
		_cleanup_free_ char *line =
			xformat("0x%02x: (name=%s) %s", mask->value, name, mask->description);

		print_wrapped(out, MASK_INDENT, line, mask->plain ? NULL : "(by name only)");
	}
}

void listing_print_text(FILE *out, const struct catalogue *catalogue)
{
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n", catalogue->cpu_name);
	vec_for_each(entry, &catalogue->entries) {
		_cleanup_free_ char *about = xstrdup(entry->description);
		_cleanup_free_ char *minimum =
			xformat("(min count: %" PRIu64 ")", entry->minimum_count);

		if (entry->alias)
			append_format(&about, "; also called %s", entry->alias);
		fprintf(out, "%s: (counter: all)\n", entry->name);
		print_wrapped(out, 0, about, minimum);
		if (entry->problem) {
			_cleanup_free_ char *note = xformat("%s: %s",
							    entry->countable ? "For sonde stat only"
									     : "Not available here",
							    entry->problem);

			print_wrapped(out, 0, note, NULL);
		}
		if (entry->details.masks.count)
			print_masks(out, &entry->details);
	}
}

static void print_json_text(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	if (text)
		quote_json(out, text);
	else
		fputs("null", out);
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void print_json_entry(FILE *out, const struct catalogue_entry *entry, bool checked)
{
	const struct model_event *details = &entry->details;

	print_json_text(out, "{\"name\":", entry->name);
	print_json_text(out, ",\"alias\":", entry->alias);
	print_json_text(out, ",\"kind\":", entry->kind);
	print_json_text(out, ",\"description\":", entry->description);
	fprintf(out, ",\"code\":%" PRIu64 ",\"min_count\":%" PRIu64 ",\"precise\":%s", entry->code,
		entry->minimum_count, json_bool(details->precise));
	fprintf(out, ",\"can_sample\":%s,\"can_count\":%s",
		checked ? json_bool(!entry->problem) : "null",
		checked ? json_bool(entry->countable) : "null");
	print_json_text(out, ",\"reason\":", entry->problem);
	if (details->masks.count && details->has_default)
		fprintf(out, ",\"default_unit_mask\":%u", details->default_mask.value);
	else
		fputs(",\"default_unit_mask\":null", out);
	fputs(",\"unit_masks\":[", out);
	vec_for_each(mask, &details->masks) {
		print_json_text(out, mask == details->masks.items ? "{\"name\":" : ",{\"name\":",
				mask->name);
		fprintf(out, ",\"value\":%u,\"by_name_only\":%s", mask->value,
			json_bool(!mask->plain));
		print_json_text(out, ",\"description\":", mask->description);
		fputc('}', out);
	}
	fputs("]}", out);
}

void listing_print_json(FILE *out, const struct catalogue *catalogue)
{
	print_json_text(out, "{\"cpu\":", catalogue->cpu_name);
	print_json_text(out, ",\"cpu_type\":", catalogue->model.name);
	fputs(",\"events\":[", out);
	vec_for_each(entry, &catalogue->entries) {
		fputs(entry == catalogue->entries.items ? "\n" : ",\n", out);
		print_json_entry(out, entry, catalogue->checked);
	}
	fputs("\n]}\n", out);
}

static void print_xml_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	quote_xml(out, value);
	fputc('"', out);
}

static void print_xml_masks(FILE *out, const struct model_event *event)
{
	fputs("<unit_masks", out);
	if (event->has_default)
		fprintf(out, " default=\"%u\"", event->default_mask.value);
	fputs(">\n", out);
	vec_for_each(mask, &event->masks) {
		_cleanup_free_ char *name = lower_case(mask->name);

		fputs("<unit_mask", out);
		print_xml_attribute(out, "name", name);
		fprintf(out, " mask=\"%u\"", mask->value);
		print_xml_attribute(out, "desc", mask->description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n", out);
}

void listing_print_xml(FILE *out, const struct catalogue *catalogue)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<help_events>\n<header", out);
	print_xml_attribute(out, "title", catalogue->cpu_name);
	fputs("/>\n", out);
	vec_for_each(entry, &catalogue->entries) {
		fputs("<event", out);
		print_xml_attribute(out, "event_name", entry->name);
		print_xml_attribute(out, "desc", entry->description);
		fprintf(out, " min_count=\"%" PRIu64 "\">\n", entry->minimum_count);
		if (entry->details.masks.count)
			print_xml_masks(out, &entry->details);
		fputs("</event>\n", out);
	}
	fputs("</help_events>\n", out);
}

void listing_print_encodings(FILE *out, const struct event *event, bool json)
{
	vec_for_each(encoding, &event->encodings) {
		const struct perf_event_attr *attr = &encoding->attr;
		_cleanup_free_ char *cpus = NULL;

		cpuset_for_each(cpu, &encoding->cpus)
			append_format(&cpus, "%s%d", cpus ? "," : "", cpu);
		if (json)
			print_json_text(out, "{\"event\":", event->name);
		fprintf(out,
			json ? ",\"type\":%u,\"config\":\"0x%llx\",\"config1\":\"0x%llx\","
			       "\"config2\":\"0x%llx\",\"period\":%" PRIu64
			       ",\"exclude_kernel\":%d,"
			       "\"exclude_user\":%d,\"precise_ip\":%d"
			     : "type=%u config=0x%llx config1=0x%llx config2=0x%llx period=%" PRIu64
			       " exclude_kernel=%d exclude_user=%d precise_ip=%d",
			attr->type, attr->config, attr->config1, attr->config2, event->period,
			(int)attr->exclude_kernel, (int)attr->exclude_user, (int)attr->precise_ip);
		if (cpus)
			fprintf(out, json ? ",\"cpus\":[%s]" : " cpus=%s", cpus);
		fputs(json ? "}\n" : "\n", out);
	}
}
