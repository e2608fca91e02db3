/* Which rows of a symbol table are shown, and in what order. */
#include "lib/base/suggest.h"
#include "report/symbol_table.h"

static int compare_values(const struct symbol_table *table, const struct report_symbol *a,
			  const struct report_symbol *b)
{
	if (a->gone != b->gone)
		return COMPARE(a->gone, b->gone);
	return columns_compare(table->columns, a->values, b->values);
}

static int compare_by(const struct symbol_table *table, enum symbol_order key,
		      const struct report_symbol *a, const struct report_symbol *b)
{
	const struct profile_function *first = a->function, *second = b->function;

	switch (key) {
	case ORDER_SAMPLE:
		return compare_values(table, a, b);
	case ORDER_IMAGE:
		return strcmp(a->image->name, b->image->name)
			       ?: strcmp(a->image->image.path, b->image->image.path);
	case ORDER_APPLICATION:
		return strcmp(a->application->name, b->application->name)
			       ?: strcmp(a->application->image.path, b->application->image.path);
	case ORDER_SYMBOL:
		return strcmp(a->name, b->name);
	case ORDER_DEBUG:
		return strcmp(first->file ?: "", second->file ?: "")
			       ?: COMPARE(first->line, second->line);
	case ORDER_ADDRESS:
		return COMPARE(first->address, second->address);
	default:
		return columns_compare(table->columns, a->inclusive, b->inclusive);
	}
}

static int break_tie(const struct symbol_table *table, const struct report_symbol *a,
		     const struct report_symbol *b)
{
	int order = 0;

	for (enum symbol_order key = 0; !order && key < ORDER_COUNT; key++)
		order = compare_by(table, key, a, b);
	return order;
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct report_symbol *a = *(struct report_symbol *const *)first;
	const struct report_symbol *b = *(struct report_symbol *const *)second;
	const struct symbol_table *table = context;
	int order = 0;

	vec_for_each(key, &table->rules->order)
		order = order ?: compare_by(table, *key, a, b);
	order = order ?: break_tie(table, a, b);
	return table->rules->reverse ? -order : order;
}

static int compare_callees(const void *first, const void *second, void *context)
{
	const struct symbol_arc *a = first, *b = second;
	const struct symbol_table *table = context;

	return columns_compare(table->columns, a->values, b->values)
		       ?: COMPARE(a->is_self, b->is_self) ?: break_tie(table, a->other, b->other);
}

static int compare_callers(const void *first, const void *second, void *context)
{
	return compare_callees(second, first, context);
}

static void sort_arcs(struct symbol_table *table, arc_vec *arcs,
		      int (*compare)(const void *, const void *, void *))
{
	if (arcs->count)
		qsort_r(arcs->items, arcs->count, sizeof(struct symbol_arc), compare, table);
}

static bool reaches_threshold(const struct symbol_table *table, const struct report_symbol *symbol)
{
	double threshold = table->rules->threshold;

	for (size_t i = 0; symbol->old_shares && i < table->columns->count; i++)
		if (symbol->old_shares[i] >= threshold)
			return true;
	return !symbol->gone &&
	       columns_reach(table->columns, symbol->inclusive, table->totals, threshold);
}

struct error *symbol_table_check_names(const struct symbol_table *table)
{
	const string_vec *included = &table->rules->included;
	struct suggestion near = { .typed = included->count ? included->items[0] : "" };

	vec_for_each(symbol, &table->all) {
		if ((*symbol)->wanted)
			return NULL;
		if (included->count)
			suggestion_offer(&near, (*symbol)->name);
	}
	return error_hint(
		suggestion_hint(&near, error_new("no symbol with samples is left to show")),
		"check the names given to --include-symbols or --exclude-symbols "
		"against 'sonde report -l'");
}

struct error *symbol_table_threshold_error(const struct symbol_table *table)
{
	return error_hint(error_new("no symbol reaches %g%%", table->rules->threshold),
			  "lower --threshold");
}

struct error *symbol_table_choose(struct symbol_table *table)
{
	vec_for_each(each, &table->all) {
		struct report_symbol *symbol = *each;

		symbol->hidden = symbol->hidden || !reaches_threshold(table, symbol);
		if (!symbol->wanted || symbol->hidden)
			continue;
		vec_push(&table->rows, symbol);
		sort_arcs(table, &symbol->callers, compare_callers);
		sort_arcs(table, &symbol->callees, compare_callees);
	}
	if (!table->rows.count)
		return symbol_table_check_names(table) ?: symbol_table_threshold_error(table);
	qsort_r(table->rows.items, table->rows.count, sizeof(table->rows.items[0]), compare_rows,
		table);
	return NULL;
}
