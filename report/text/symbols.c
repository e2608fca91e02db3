/* The tables of symbols: flat, with addresses, as a call graph, or as a difference. */
#include <inttypes.h>

#include "lib/base/file.h"
#include "report/text/layout.h"
#include "report/text/views.h"

enum {
	ADDRESS_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	WEIGHT_WIDTH = 13,
	SUM_WIDTH = 14,
	SHARE_WIDTH = 9,
	SUM_SHARE_WIDTH = 11,
	CHANGE_WIDTH = 10,
	LOCATION_WIDTH = 28,
	IMAGE_WIDTH = 25,
	RULE_WIDTH = 79,
};

struct writer {
	struct cells cells;
	const struct symbol_table *table;
	const struct columns *columns;
	const struct text_style *style;
	bool image_column, application_column;
	int address_digits;
	struct arena arena;
};

/* Rows whose shares are of the same totals. */
struct group {
	const uint64_t *totals;
	uint64_t *so_far;
};

static void survey_symbol(struct writer *writer, const struct report_symbol *symbol)
{
	const struct report_symbol *first = writer->table->rows.items[0];
	const char *application = symbol->application->image.path;

	/* By name, since the two sides of a difference may lie in different folders. */
	if (!streq(text_image_name(symbol->application, writer->style),
		   text_image_name(first->application, writer->style)) ||
	    (symbol->gone == first->gone && application != first->application->image.path))
		writer->application_column = true;
	if (symbol->image->image.path != application)
		writer->image_column = true;
	if (symbol->function->address > UINT32_MAX ||
	    (symbol->addresses.count && vec_last(&symbol->addresses)->frame->address > UINT32_MAX))
		writer->address_digits = 16;
}

static void survey(struct writer *writer)
{
	vec_for_each(row, &writer->table->rows) {
		survey_symbol(writer, *row);
		vec_for_each(arc, &(*row)->callers)
			survey_symbol(writer, arc->other);
		vec_for_each(arc, &(*row)->callees)
			survey_symbol(writer, arc->other);
	}
}

static size_t value_width(const struct writer *writer, size_t column)
{
	return columns_event(writer->columns, column)->weighted ? WEIGHT_WIDTH : SAMPLES_WIDTH;
}

static void write_titles(struct writer *writer)
{
	const struct text_style *style = writer->style;
	struct cells *cells = &writer->cells;

	if (style->show_address)
		cells_put(cells, ADDRESS_WIDTH, "vma");
	for (size_t i = 0; i < writer->columns->count; i++) {
		const char *title = layout_value_title(writer->columns, i);

		cells_put(cells, value_width(writer, i), title);
		if (style->accumulated)
			cells_format(cells, SUM_WIDTH, "cum. %s", title);
		cells_put(cells, SHARE_WIDTH, "%");
		if (style->accumulated)
			cells_put(cells, SUM_SHARE_WIDTH, "cum. %");
		if (writer->table->rules->inclusive) {
			cells_put(cells, SUM_SHARE_WIDTH, "inclusive");
			cells_put(cells, SHARE_WIDTH, "incl. %");
		}
		if (style->difference)
			cells_put(cells, CHANGE_WIDTH, "diff %");
	}
	if (style->debug_info)
		cells_put(cells, LOCATION_WIDTH, "linenr info");
	if (writer->image_column)
		cells_put(cells, IMAGE_WIDTH, "image name");
	if (writer->application_column)
		cells_put(cells, IMAGE_WIDTH, "app name");
	cells_put(cells, 0, "symbol name");
	cells_end_line(cells);
}

static void put_address(struct writer *writer, uint64_t address)
{
	if (writer->style->show_address)
		cells_format(&writer->cells, ADDRESS_WIDTH, "%0*" PRIx64, writer->address_digits,
			     address);
}

static void put_change(struct writer *writer, const struct report_symbol *symbol, size_t column)
{
	double before = symbol->old_shares ? symbol->old_shares[column] : 0;
	double after = percentage_of(symbol->values[column], writer->table->totals[column]);

	if (symbol->gone || (before > 0 && after == 0)) {
		cells_put(&writer->cells, CHANGE_WIDTH, "---");
	} else if (before == 0 && after > 0) {
		cells_put(&writer->cells, CHANGE_WIDTH, "+++");
	} else {
		double change = before > 0 ? (after - before) / before * 100 : 0;
		struct percent_text text = layout_percent(change);

		cells_format(&writer->cells, CHANGE_WIDTH, "%s%s", change > 0 ? "+" : "",
			     text.text + (change != 0 && text.text[0] == ' '));
	}
}

static void put_values(struct writer *writer, const struct report_symbol *symbol,
		       const uint64_t *values, struct group *group)
{
	const struct columns *columns = writer->columns;
	struct cells *cells = &writer->cells;

	if (!symbol->gone)
		columns_add(columns, group->so_far, values);
	for (size_t i = 0; i < columns->count; i++) {
		uint64_t total = group->totals[i];

		cells_format(cells, value_width(writer, i), "%" PRIu64, values[i]);
		if (writer->style->accumulated)
			cells_format(cells, SUM_WIDTH, "%" PRIu64, group->so_far[i]);
		cells_put(cells, SHARE_WIDTH,
			  symbol->gone ? "---" : layout_share(columns, i, values[i], total).text);
		if (writer->style->accumulated)
			cells_put(cells, SUM_SHARE_WIDTH,
				  layout_share(columns, i, group->so_far[i], total).text);
		if (writer->table->rules->inclusive) {
			cells_format(cells, SUM_SHARE_WIDTH, "%" PRIu64, symbol->inclusive[i]);
			cells_put(cells, SHARE_WIDTH,
				  layout_share(columns, i, symbol->inclusive[i], total).text);
		}
		if (writer->style->difference)
			put_change(writer, symbol, i);
	}
}

/* The parsers that read -gf end a path at a blank or a colon, so there those are spelt out. */
static char *path_cell(const struct text_style *style, const char *path, const char *separators)
{
	char *cell = xmalloc(4 * strlen(path) + 1), *end = cell;

	for (path = style->long_filenames ? path : path_base(path); *path; path++) {
		if (style->long_filenames && style->debug_info && strchr(separators, *path))
			end += sprintf(end, "\\x%02x", *path);
		else
			*end++ = *path;
	}
	*end = '\0';
	return cell;
}

static void put_location(struct writer *writer, const char *file, uint32_t line)
{
	if (!writer->style->debug_info)
		return;

	_cleanup_free_ char *path = file ? path_cell(writer->style, file, " :") : NULL;
	if (path)
		cells_format(&writer->cells, LOCATION_WIDTH, "%s:%" PRIu32, path, line);
	else
		cells_put(&writer->cells, LOCATION_WIDTH, "(no location information)");
}

static void put_image(struct writer *writer, const struct profile_image *image)
{
	/* They know the "(tgid:... range:...)" that ends the name of anonymous memory. */
	_cleanup_free_ char *path = path_cell(writer->style, image->image.path,
					      image->image.kind == IMAGE_JIT ? "" : " ");

	cells_put(&writer->cells, IMAGE_WIDTH, path);
}

static void write_symbol(struct writer *writer, const struct symbol_arc *row, struct group *group)
{
	const struct report_symbol *symbol = row->other;

	put_address(writer, symbol->function->address);
	put_values(writer, symbol, row->values, group);
	put_location(writer, symbol->function->file, symbol->function->line);
	if (writer->image_column)
		put_image(writer, symbol->image);
	if (writer->application_column)
		put_image(writer, symbol->application);
	cells_format(&writer->cells, 0, "%s%s", symbol->name, row->is_self ? " [self]" : "");
	cells_end_line(&writer->cells);
}

static struct group nested_group(struct writer *writer, const uint64_t *totals)
{
	return (struct group){ writer->style->global_percent ? writer->table->totals : totals,
			       columns_new_values(writer->columns, &writer->arena) };
}

static void write_addresses(struct writer *writer, const struct report_symbol *symbol)
{
	struct group group = nested_group(writer, symbol->values);

	vec_for_each(address, &symbol->addresses) {
		const struct profile_location *location =
			profile_innermost(writer->columns->profile, address->frame);

		writer->cells.owed = 2;
		put_address(writer, address->frame->address);
		put_values(writer, symbol, address->values, &group);
		put_location(writer, location->file, location->line);
		cells_end_line(&writer->cells);
	}
}

static void write_arcs(struct writer *writer, const arc_vec *arcs)
{
	uint64_t *totals = columns_new_values(writer->columns, &writer->arena);
	struct group group = nested_group(writer, totals);

	vec_for_each(arc, arcs)
		columns_add(writer->columns, totals, arc->values);
	vec_for_each(arc, arcs) {
		if (arc->other->hidden)
			continue;
		writer->cells.owed = 2;
		write_symbol(writer, arc, &group);
	}
}

static void write_rule(const struct writer *writer)
{
	for (int i = 0; i < RULE_WIDTH; i++)
		fputc('-', writer->cells.out);
	fputc('\n', writer->cells.out);
}

void text_write_symbols(FILE *out, const struct symbol_table *table, const struct text_style *style)
{
	struct writer writer = { .cells = { .out = out },
				 .table = table,
				 .columns = table->columns,
				 .style = style,
				 .address_digits = 8 };
	struct group group = { table->totals, columns_new_values(table->columns, &writer.arena) };

	survey(&writer);
	if (!style->no_header) {
		layout_header(out, table->columns, "");
		write_titles(&writer);
	}
	if (table->rules->arcs)
		write_rule(&writer);
	for (size_t i = 0; i < table->rows.count && !ferror(out); i++) {
		const struct report_symbol *symbol = table->rows.items[i];

		if (table->rules->arcs)
			write_arcs(&writer, &symbol->callers);
		write_symbol(&writer, &(struct symbol_arc){ symbol, symbol->values, false },
			     &group);
		if (table->rules->addresses)
			write_addresses(&writer, symbol);
		if (table->rules->arcs) {
			write_arcs(&writer, &symbol->callees);
			write_rule(&writer);
		}
	}
	arena_free(&writer.arena);
}
