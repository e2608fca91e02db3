/* One line for each stack: comm;root;...;leaf COUNT.  A difference has two counts, the old first.
 */
#include <inttypes.h>

#include "lib/base/quote.h"
#include "report/export/call_tree.h"
#include "report/export/format.h"

/* A name that stays one frame on one line.  The caller frees it. */
static char *folded_name(const char *name)
{
	char *text = quoted_for_terminal(name);

	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return text;
}

static struct error *write_folded(FILE *out, const struct export_input *input)
{
	_cleanup_(call_tree_free) struct call_tree tree;
	_cleanup_(string_vec_free) string_vec names = { 0 };
	_cleanup_vec_ VEC(char) line = { 0 };
	_cleanup_vec_ VEC(size_t) length_at_depth = { 0 };

	call_tree_init(&tree, TREE_NAMES, input->profile, input->old);
	call_tree_add_event(&tree, input->event);
	call_tree_finish(&tree);
	vec_reserve(&names, tree.functions.count);
	table_for_each(const struct tree_function, function, &tree.functions)
		vec_push(&names, folded_name(function->key.name));

	vec_push(&length_at_depth, 0);
	for (uint32_t id = 0; (id = call_tree_next(&tree, id, true)) && !ferror(out);) {
		const struct tree_node *node = call_tree_node(&tree, id);
		const char *name = names.items[node->key.function];

		length_at_depth.count = node->depth;
		line.count = *vec_last(&length_at_depth);
		vec_reserve(&line, strlen(name) + 1);
		char *end = stpcpy(line.items + line.count, name);
		*end = ';';
		vec_push(&length_at_depth, end + 1 - line.items);

		if (!node->self[SIDE_NEW] && !node->self[SIDE_OLD])
			continue;
		fwrite(line.items, 1, end - line.items, out);
		if (input->old)
			fprintf(out, " %" PRIu64, node->self[SIDE_OLD]);
		fprintf(out, " %" PRIu64 "\n", node->self[SIDE_NEW]);
	}
	return NULL;
}

const struct export_format format_folded = {
	.name = "folded",
	.endings = { ".folded" },
	.keep = PROFILE_CALLERS | PROFILE_INLINES,
	.one_event = true,
	.shows_difference = true,
	.write = write_folded,
};
