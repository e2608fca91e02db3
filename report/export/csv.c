/* One row for each function and event, hottest first. */
#include <inttypes.h>

#include "lib/base/quote.h"
#include "report/export/call_tree.h"
#include "report/export/format.h"

static int compare_heat(const void *a, const void *b)
{
	const struct tree_function *left = a, *right = b;

	return COMPARE(right->self, left->self)
		       ?: COMPARE(right->total, left->total)
		       ?: strcmp(left->key.name, right->key.name)
		       ?: strcmp(left->key.scope, right->key.scope);
}

static void write_row(FILE *out, const struct profile_event *event,
		      const struct tree_function *function)
{
	const char *texts[] = { event->name, export_unit(event), function->key.name,
				function->key.scope, function->file ?: "" };
	double all = profile_event_total(event);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		quote_csv(out, texts[i]);
		putc(',', out);
	}
	if (function->line)
		fprintf(out, "%" PRIu32, function->line);
	fprintf(out, ",%" PRIu64 ",%.4f,%" PRIu64 ",%.4f\n", function->self,
		100 * (function->self / all), function->total, 100 * (function->total / all));
}

static void write_event(FILE *out, const struct profile *profile, uint32_t event)
{
	_cleanup_(call_tree_free) struct call_tree tree;
	_cleanup_vec_ VEC(struct tree_function) rows = { 0 };

	call_tree_init(&tree, TREE_LINES, profile, NULL);
	call_tree_add_event(&tree, event);
	call_tree_finish(&tree);
	call_tree_sum_functions(&tree);
	table_for_each(const struct tree_function, function, &tree.functions)
		if (function->total && function->kind != CODE_THREAD)
			vec_push(&rows, *function);
	vec_sort(&rows, compare_heat);
	vec_for_each(row, &rows)
		write_row(out, &profile->events.items[event], row);
}

static struct error *write_csv(FILE *out, const struct export_input *input)
{
	fputs("event,unit,function,image,file,line,self,self_percent,total,total_percent\n", out);
	for (uint32_t event = 0; event < input->profile->events.count; event++)
		write_event(out, input->profile, event);
	return NULL;
}

const struct export_format format_csv = {
	.name = "csv",
	.endings = { ".csv" },
	.keep = PROFILE_CALLERS | PROFILE_LINES,
	.write = write_csv,
};
