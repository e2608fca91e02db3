/* The rows that top shows: hot functions, or the callers of one.  Not locked. */
#ifndef SONDE_HOT_LIST_H
#define SONDE_HOT_LIST_H

#include "report/export/call_tree.h"

/* A function, in terms that outlast a tree.  The strings are interned by the list. */
struct hot_name {
	const char *name, *scope;
};

struct hot_row {
	struct hot_name key;
	const char *brief, *image;
	enum code_kind kind;
	/* Among callers, self is what fell in the function that the path starts at. */
	uint64_t self, total;
};

enum hot_order {
	HOT_BY_SELF,
	HOT_BY_TOTAL,
	HOT_BY_NAME,
	HOT_BY_IMAGE,
};

/* A zeroed list is empty. */
struct hot_list {
	VEC(struct hot_row) rows;
	VEC(struct hot_name) path; /* empty for all functions; else one, its caller, and so on */
	enum hot_order order;
	bool reversed;
	struct strset names;
};

/* Replaces the rows with those for the path, from a tree that is finished and summed. */
void hot_list_fill(struct hot_list *list, const struct call_tree *tree);

void hot_list_sort(struct hot_list *list);

/* The index of a function's row, or the count of rows. */
size_t hot_list_find(const struct hot_list *list, struct hot_name name);

void hot_list_free(struct hot_list *list);

#endif
