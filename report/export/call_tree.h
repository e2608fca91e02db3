/*
 * One or two profiles as a single tree of calls: thread names at the root, then each stack's
 * functions with its inline frames.  Its strings are its own.  Not locked.
 */
#ifndef SONDE_CALL_TREE_H
#define SONDE_CALL_TREE_H

#include "report/profile.h"

/* What decides a frame's colour.  The viewer has the same list. */
enum code_kind {
	CODE_PROGRAM,
	CODE_LIBRARY,
	CODE_KERNEL,
	CODE_JIT,
	CODE_UNKNOWN, /* outside every mapping, or the marker of a cut stack */
	CODE_THREAD,  /* no code, but the name at the root */
};

enum tree_side {
	SIDE_NEW, /* the only one, unless there is a difference */
	SIDE_OLD,
	SIDE_COUNT,
};

enum tree_detail {
	TREE_NAMES, /* calls are one node if their names agree */
	TREE_LINES, /* only if their images, source lines and inlining agree too */
};

struct tree_function {
	struct {
		const char *name;
		const char *scope; /* keeps equal names apart; may be NULL */
	} key;
	const char *brief; /* see brief_name(); the name itself unless it is C++ */
	const char *image;
	const char *file; /* where it starts; NULL without line data */
	uint32_t line;
	int64_t built; /* the image's time, or 0 */
	enum code_kind kind;
	uint64_t self, total; /* on the new side; see call_tree_sum_functions() */
};

struct tree_node {
	struct tree_node_key {
		uint32_t parent; /* PROFILE_NONE for node 0, which stands for everything */
		uint32_t function;
		uint32_t file, line; /* with TREE_LINES, in files; otherwise and if unknown, 0 */
		uint32_t inlined;    /* with TREE_LINES */
	} key;
	/* Of the first call that came here. */
	bool inlined;
	enum code_kind kind;

	uint32_t depth;
	uint32_t first_child, next_sibling; /* 0 for none; see call_tree_finish() */
	uint64_t self[SIDE_COUNT], total[SIDE_COUNT];
};

struct call_tree {
	struct table functions, nodes;
	struct strset files; /* number 0 is "" */

	/* The rest is private. */
	enum tree_detail detail;
	const struct profile *profiles[SIDE_COUNT];
	const char *common_root;
	struct strset names;
	struct table placed;
	struct known_function *known[SIDE_COUNT];
	struct first_place *first_places[SIDE_COUNT];
};

/* old may be NULL.  Both are borrowed, and must not grow, until call_tree_free(). */
void call_tree_init(struct call_tree *tree, enum tree_detail detail, const struct profile *profile,
		    const struct profile *old);
void call_tree_free(struct call_tree *tree);

/* Adds a sample's value to its node, and returns that. */
uint32_t call_tree_add(struct call_tree *tree, enum tree_side side,
		       const struct profile_sample *sample);

/* Adds the samples of one event of the new side, and of its namesake on the old. */
void call_tree_add_event(struct call_tree *tree, uint32_t event);

/* Sums the totals and links each node's children, in order of name.  Nothing is added after it. */
void call_tree_finish(struct call_tree *tree);

/* Sets each function's sums, in a finished tree.  Under recursion a sample still counts once. */
void call_tree_sum_functions(struct call_tree *tree);

/* The next node in depth-first order, or 0 after the last.  descend false skips its children. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend);

static inline struct tree_node *call_tree_node(const struct call_tree *tree, uint32_t node)
{
	return table_at(&tree->nodes, node);
}

static inline const struct tree_function *call_tree_function(const struct call_tree *tree,
							     const struct tree_node *node)
{
	return table_at(&tree->functions, node->key.function);
}

/* What a difference sets against event: its namesake, any clock for a clock, or PROFILE_NONE. */
uint32_t matching_event(const struct profile *profile, const struct profile_event *event);

#endif
