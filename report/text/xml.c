/* A symbol table in the form of OProfile's opreport.xsd. */
#include <inttypes.h>

#include "lib/base/quote.h"
#include "report/text/views.h"

/* Counts are told apart by class, and threads by the elements around them. */
struct class_entry {
	struct {
		uint32_t event, cpu;
	} key;
};

/* An entry's index is the function's id in the symboltable. */
struct function_entry {
	const struct profile_function *key;
	const char *name;
	VEC(struct detail) details;
};

struct detail {
	const struct symbol_address *address;
	size_t first_column, end_column;
};

struct xml {
	FILE *out;
	const struct symbol_table *table;
	const struct columns *columns;
	const struct text_style *style;
	struct table classes, functions;
	size_t first_column, end_column; /* those of the process or thread that is being written */
	struct arena arena;
};

static void write_attribute(const struct xml *xml, const char *name, const char *value)
{
	fprintf(xml->out, " %s=\"", name);
	quote_xml(xml->out, value);
	fputc('"', xml->out);
}

static void open_named(const struct xml *xml, const char *element, const char *name)
{
	fprintf(xml->out, "<%s", element);
	write_attribute(xml, "name", name);
	fputs(">\n", xml->out);
}

static size_t class_of(struct xml *xml, size_t column)
{
	const struct column_key *key = &columns_at(xml->columns, column)->key;
	struct class_entry wanted = { { key->event, key->cpu } };

	return table_index_of(&xml->classes, table_insert(&xml->classes, &wanted.key, NULL));
}

static bool has_counts(const struct xml *xml, const uint64_t *values)
{
	for (size_t i = xml->first_column; i < xml->end_column; i++)
		if (values[i])
			return true;
	return false;
}

/* The schema wants at least one, so a function that only calls gets a zero. */
static void write_counts(struct xml *xml, const uint64_t *values)
{
	_cleanup_free_ uint64_t *sums = xcalloc(xml->classes.count, sizeof(*sums));
	bool idle = !has_counts(xml, values);

	for (size_t i = xml->first_column; i < xml->end_column; i++)
		sums[class_of(xml, i)] += values[i];
	for (size_t id = 0; id < xml->classes.count; id++) {
		if (!sums[id] && (id || !idle))
			continue;
		if (xml->classes.count > 1)
			fprintf(xml->out, "<count class=\"c%zu\">", id);
		else
			fputs("<count>", xml->out);
		fprintf(xml->out, "%" PRIu64 "</count>\n", sums[id]);
	}
}

static void write_total(struct xml *xml, struct report_symbol *const *symbols, size_t count)
{
	uint64_t *sums = columns_new_values(xml->columns, &xml->arena);

	for (size_t i = 0; i < count; i++)
		columns_add(xml->columns, sums, symbols[i]->values);
	write_counts(xml, sums);
}

static struct function_entry *open_symbol(struct xml *xml, const struct report_symbol *symbol)
{
	struct function_entry *entry = table_insert(&xml->functions, &symbol->function, NULL);

	entry->name = symbol->name;
	fprintf(xml->out, "<symbol idref=\"%zu\"", table_index_of(&xml->functions, entry));
	return entry;
}

static void write_arcs(struct xml *xml, const char *element, const arc_vec *arcs)
{
	fprintf(xml->out, "<%s>\n", element);
	vec_for_each(arc, arcs) {
		if (arc->other->hidden || !has_counts(xml, arc->values))
			continue;
		open_named(xml, "module", arc->other->image->image.path);
		write_counts(xml, arc->values);
		open_symbol(xml, arc->other);
		fputs(arc->is_self ? " self=\"true\">\n" : ">\n", xml->out);
		write_counts(xml, arc->values);
		fputs("</symbol>\n</module>\n", xml->out);
	}
	fprintf(xml->out, "</%s>\n", element);
}

static void write_symbol(struct xml *xml, const struct report_symbol *symbol)
{
	struct function_entry *entry = open_symbol(xml, symbol);
	size_t first = entry->details.count;

	vec_for_each(address, &symbol->addresses) {
		if (has_counts(xml, address->values))
			vec_push(&entry->details,
				 (struct detail){ address, xml->first_column, xml->end_column });
	}
	if (entry->details.count > first)
		fprintf(xml->out, " detaillo=\"%zu\" detailhi=\"%zu\"", first,
			entry->details.count - 1);
	fputs(">\n", xml->out);
	write_counts(xml, symbol->values);
	if (xml->table->rules->arcs) {
		write_arcs(xml, "callers", &symbol->callers);
		write_arcs(xml, "callees", &symbol->callees);
	}
	fputs("</symbol>\n", xml->out);
}

static bool is_own(const struct report_symbol *symbol)
{
	return symbol->image->image.path == symbol->application->image.path;
}

static int compare_for_binaries(const void *first, const void *second)
{
	const struct report_symbol *a = *(struct report_symbol *const *)first;
	const struct report_symbol *b = *(struct report_symbol *const *)second;

	return strcmp(a->application->image.path, b->application->image.path)
		       ?: COMPARE(is_own(b), is_own(a))
		       ?: strcmp(a->image->image.path, b->image->image.path)
		       ?: COMPARE(a->function->address, b->function->address);
}

static void choose_symbols(const struct xml *xml, symbol_vec *symbols)
{
	vec_for_each(row, &xml->table->rows) {
		if (has_counts(xml, (*row)->inclusive))
			vec_push(symbols, *row);
	}
	vec_sort(symbols, compare_for_binaries);
}

/* An application's own symbols stand in a binary element directly, but not so in a thread. */
static void write_modules(struct xml *xml, struct report_symbol *const *symbols, size_t count,
			  bool in_binary)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *path = symbols[first]->image->image.path;
		bool wrapped = !in_binary || !is_own(symbols[first]);

		while (end < count && symbols[end]->image->image.path == path)
			end++;
		if (wrapped) {
			open_named(xml, "module", path);
			write_total(xml, symbols + first, end - first);
		}
		for (size_t i = first; i < end; i++)
			write_symbol(xml, symbols[i]);
		fputs(wrapped ? "</module>\n" : "", xml->out);
	}
}

static void write_binaries(struct xml *xml)
{
	_cleanup_vec_ symbol_vec symbols = { 0 };

	choose_symbols(xml, &symbols);
	for (size_t first = 0, end = 0; first < symbols.count; first = end) {
		const char *path = symbols.items[first]->application->image.path;

		while (end < symbols.count && symbols.items[end]->application->image.path == path)
			end++;
		open_named(xml, "binary", path);
		write_total(xml, symbols.items + first, end - first);
		write_modules(xml, symbols.items + first, end - first, true);
		fputs("</binary>\n", xml->out);
	}
}

/* Narrows the writing to the columns of one process or thread, which lie side by side. */
static void enter_task(struct xml *xml, size_t first, bool thread)
{
	const struct column_key *task = &columns_at(xml->columns, first)->key;

	xml->first_column = xml->end_column = first;
	for (; xml->end_column < xml->columns->count; xml->end_column++) {
		const struct column_key *key = &columns_at(xml->columns, xml->end_column)->key;

		if (key->pid != task->pid || (thread && key->tid != task->tid))
			break;
	}
}

static void write_thread(struct xml *xml, size_t column)
{
	const struct column_key *key = &columns_at(xml->columns, column)->key;
	_cleanup_vec_ symbol_vec symbols = { 0 };

	enter_task(xml, column, true);
	choose_symbols(xml, &symbols);
	if (!symbols.count)
		return;
	fprintf(xml->out, "<thread tid=\"%" PRIu32 "\">\n",
		key->tid == PROFILE_NONE ? key->pid : key->tid);
	write_total(xml, symbols.items, symbols.count);
	write_modules(xml, symbols.items, symbols.count, false);
	fputs("</thread>\n", xml->out);
}

static const char *program_of(const struct profile *profile, uint32_t pid)
{
	const char *name = "";

	vec_for_each(thread, &profile->threads) {
		if (thread->pid == pid)
			name = thread->program == PROFILE_NONE
				       ? thread->process_name
				       : profile->images.items[thread->program].image.path;
	}
	return name;
}

static void write_processes(struct xml *xml)
{
	for (size_t first = 0, end; first < xml->columns->count; first = end) {
		uint32_t pid = columns_at(xml->columns, first)->key.pid;
		_cleanup_vec_ symbol_vec symbols = { 0 };

		enter_task(xml, first, false);
		end = xml->end_column;
		choose_symbols(xml, &symbols);
		if (!symbols.count)
			continue;
		fprintf(xml->out, "<process pid=\"%" PRIu32 "\"", pid);
		write_attribute(xml, "name", program_of(xml->columns->profile, pid));
		fputs(">\n", xml->out);
		write_total(xml, symbols.items, symbols.count);
		for (size_t column = first; column < end; column = xml->end_column)
			write_thread(xml, column);
		fputs("</process>\n", xml->out);
	}
}

static void write_head(struct xml *xml, const char *title)
{
	const struct profile *profile = xml->columns->profile;
	const struct profile_origin *origin = &profile->origin;

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<profile schemaversion=\"3.1\"",
	      xml->out);
	write_attribute(xml, "cputype", origin->architecture);
	write_attribute(xml, "processor", origin->cpu_name);
	if (xml->columns->split & AXIS_CPU)
		fprintf(xml->out, " separatedcpus=\"%" PRIu32 "\"", origin->cpu_count);
	write_attribute(xml, "title", title);
	fprintf(xml->out, " mhz=\"%" PRIu32 "\">\n<options", origin->cpu_mhz);
	write_attribute(xml, "session", origin->source);
	write_attribute(xml, "debuginfo", xml->style->debug_info ? "true" : "false");
	write_attribute(xml, "details", xml->table->rules->addresses ? "true" : "false");
	fputs("/>\n<setup>\n", xml->out);
	vec_for_each(event, &profile->events) {
		fprintf(xml->out, "<eventsetup id=\"%td\"", event - profile->events.items);
		write_attribute(xml, "eventname", event->name);
		fprintf(xml->out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			event->unit_mask, profile_event_period(event));
	}
	fputs("</setup>\n", xml->out);
}

static void write_classes(struct xml *xml)
{
	for (size_t i = 0; i < xml->columns->count; i++)
		class_of(xml, i);
	if (xml->classes.count < 2)
		return;
	fputs("<classes>\n", xml->out);
	table_for_each(const struct class_entry, entry, &xml->classes) {
		fprintf(xml->out, "<class name=\"c%zu\"", table_index_of(&xml->classes, entry));
		if (entry->key.cpu != PROFILE_NONE)
			fprintf(xml->out, " cpu=\"%" PRIu32 "\"", entry->key.cpu);
		fprintf(xml->out, " event=\"%" PRIu32 "\"/>\n", entry->key.event);
	}
	fputs("</classes>\n", xml->out);
}

static void write_location(const struct xml *xml, const char *file, uint32_t line)
{
	if (!xml->style->debug_info || !file)
		return;
	write_attribute(xml, "file", file);
	fprintf(xml->out, " line=\"%" PRIu32 "\"", line);
}

static void write_symbol_table(const struct xml *xml)
{
	fputs("<symboltable>\n", xml->out);
	table_for_each(const struct function_entry, entry, &xml->functions) {
		fprintf(xml->out, "<symboldata id=\"%zu\"", table_index_of(&xml->functions, entry));
		write_attribute(xml, "name", entry->name);
		write_location(xml, entry->key->file, entry->key->line);
		fprintf(xml->out, " startingaddr=\"%08" PRIx64 "\"", entry->key->address);
		if (entry->details.count)
			fprintf(xml->out, " codelength=\"%" PRIu64 "\"", entry->key->size);
		fputs("/>\n", xml->out);
	}
	fputs("</symboltable>\n", xml->out);
}

static void write_details(struct xml *xml, const struct function_entry *entry)
{
	fprintf(xml->out, "<symboldetails id=\"%zu\">\n", table_index_of(&xml->functions, entry));
	vec_for_each(detail, &entry->details) {
		const struct profile_frame *frame = detail->address->frame;
		const struct profile_location *location =
			profile_innermost(xml->columns->profile, frame);
		uint64_t offset = frame->address - entry->key->address;

		/* The type is hexBinary, which has an even number of digits. */
		fprintf(xml->out, "<detaildata id=\"%td\" vmaoffset=\"%0*" PRIx64 "\"",
			detail - entry->details.items, offset > UINT32_MAX ? 16 : 8, offset);
		write_location(xml, location->file, location->line);
		fputs(">\n", xml->out);
		xml->first_column = detail->first_column;
		xml->end_column = detail->end_column;
		write_counts(xml, detail->address->values);
		fputs("</detaildata>\n", xml->out);
	}
	fputs("</symboldetails>\n", xml->out);
}

void text_write_xml(FILE *out, const struct symbol_table *table, const struct text_style *style,
		    const char *title)
{
	struct xml xml = {
		.out = out,
		.table = table,
		.columns = table->columns,
		.style = style,
		.classes = TABLE_OF(struct class_entry),
		.functions = TABLE_OF(struct function_entry),
		.end_column = table->columns->count,
	};

	write_head(&xml, title);
	write_classes(&xml);
	if (table->columns->split & AXIS_PROCESS)
		write_processes(&xml);
	else
		write_binaries(&xml);
	write_symbol_table(&xml);
	fputs(table->rules->addresses ? "<detailtable>\n" : "", out);
	table_for_each(struct function_entry, entry, &xml.functions) {
		if (entry->details.count)
			write_details(&xml, entry);
		vec_free(&entry->details);
	}
	fputs(table->rules->addresses ? "</detailtable>\n</profile>\n" : "</profile>\n", out);
	table_free(&xml.classes);
	table_free(&xml.functions);
	arena_free(&xml.arena);
}
