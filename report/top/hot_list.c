#include "report/top/hot_list.h"

static void add_row(struct hot_list *list, const struct tree_function *function, uint64_t self,
		    uint64_t total)
{
	struct hot_row row = {
		.key = { strset_intern(&list->names, function->key.name),
			 strset_intern(&list->names, function->key.scope) },
		.brief = strset_intern(&list->names, function->brief),
		.image = strset_intern(&list->names, function->image),
		.kind = function->kind,
		.self = self,
		.total = total,
	};

	vec_push(&list->rows, row);
}

/* The node that calls the end of the path, if the path starts at this node; otherwise 0. */
static uint32_t follow_path(const struct hot_list *list, const struct call_tree *tree, uint32_t id)
{
	vec_for_each(step, &list->path) {
		const struct tree_node *node = call_tree_node(tree, id);
		const struct tree_function *function = call_tree_function(tree, node);

		if (!id || !streq(function->key.name, step->name) ||
		    !streq(function->key.scope, step->scope))
			return 0;
		id = node->key.parent;
	}
	return id;
}

static void add_callers(struct hot_list *list, const struct call_tree *tree)
{
	struct caller {
		uint64_t self, total;
		bool on_path; /* an ancestor has counted this node's samples already */
	};
	struct counted {
		uint32_t depth, function;
	};
	_cleanup_free_ struct caller *callers = xcalloc(tree->functions.count, sizeof(*callers));
	_cleanup_vec_ VEC(struct counted) counted = { 0 };

	for (uint32_t id = 0; (id = call_tree_next(tree, id, true));) {
		const struct tree_node *node = call_tree_node(tree, id);
		uint32_t calling = follow_path(list, tree, id);

		while (counted.count && vec_last(&counted)->depth >= node->depth)
			callers[counted.items[--counted.count].function].on_path = false;
		if (!calling)
			continue;

		uint32_t function = call_tree_node(tree, calling)->key.function;
		callers[function].self += node->self[SIDE_NEW];
		if (callers[function].on_path)
			continue;
		callers[function].total += node->total[SIDE_NEW];
		callers[function].on_path = true;
		vec_push(&counted, (struct counted){ node->depth, function });
	}
	for (size_t i = 0; i < tree->functions.count; i++)
		if (callers[i].total)
			add_row(list, table_at(&tree->functions, i), callers[i].self,
				callers[i].total);
}

void hot_list_fill(struct hot_list *list, const struct call_tree *tree)
{
	list->rows.count = 0;
	if (list->path.count) {
		add_callers(list, tree);
	} else {
		table_for_each(const struct tree_function, function, &tree->functions)
			if (function->total && function->kind != CODE_THREAD)
				add_row(list, function, function->self, function->total);
	}
	hot_list_sort(list);
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct hot_list *list = context;
	const struct hot_row *left = list->reversed ? b : a, *right = list->reversed ? a : b;
	int by_self = COMPARE(right->self, left->self),
	    by_total = COMPARE(right->total, left->total);
	int first = list->order == HOT_BY_TOTAL	  ? by_total
		    : list->order == HOT_BY_NAME  ? strcmp(left->key.name, right->key.name)
		    : list->order == HOT_BY_IMAGE ? strcmp(left->image, right->image)
						  : 0;

	if (first || by_self || by_total)
		return first ?: by_self ?: by_total;
	return strcmp(left->key.name, right->key.name) ?: strcmp(left->key.scope, right->key.scope);
}

void hot_list_sort(struct hot_list *list)
{
	if (list->rows.count)
		qsort_r(list->rows.items, list->rows.count, sizeof(struct hot_row), compare_rows,
			list);
}

size_t hot_list_find(const struct hot_list *list, struct hot_name name)
{
	vec_for_each(row, &list->rows)
		if (row->key.name == name.name && row->key.scope == name.scope)
			return row - list->rows.items;
	return list->rows.count;
}

void hot_list_free(struct hot_list *list)
{
	vec_free(&list->rows);
	vec_free(&list->path);
	strset_free(&list->names);
}
