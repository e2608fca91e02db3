#include "report/export/call_tree.h"

#include "report/export/brief_name.h"

/* What one of a profile's functions is in the tree. */
struct known_function {
	uint32_t id;
	enum code_kind kind;
};

/* The node of a profile's stack below the first root that it was met with; 0 until then. */
struct first_place {
	uint32_t root, node;
};

/* The same below any other root, which is rare. */
struct placed_stack {
	struct placed_key {
		uint32_t side, root, stack;
	} key;
	uint32_t node;
};

static uint32_t add_function(struct call_tree *tree, const struct tree_function *function)
{
	bool added;
	struct tree_function *entry = table_insert(&tree->functions, &function->key, &added);

	if (added || (!entry->file && function->file))
		*entry = *function;
	return table_index_of(&tree->functions, entry);
}

static uint32_t add_label(struct call_tree *tree, const char *name)
{
	struct tree_function label = {
		.key = { strset_intern(&tree->names, name), strset_intern(&tree->names, "") },
		.image = "",
		.kind = CODE_THREAD,
	};

	label.brief = label.key.name;

	return add_function(tree, &label);
}

static uint32_t add_node(struct call_tree *tree, struct tree_node_key key, enum code_kind kind,
			 bool inlined)
{
	uint32_t depth = tree->nodes.count ? call_tree_node(tree, key.parent)->depth + 1 : 0;
	bool added;
	struct tree_node *node = table_insert_child(&tree->nodes, key.parent, &key, &added);

	if (added) {
		node->depth = depth;
		node->kind = kind;
		node->inlined = inlined;
	}
	return table_index_of(&tree->nodes, node);
}

static enum code_kind kind_of_image(const struct image *image, bool is_program)
{
	if (image_kind_is_kernel(image->kind))
		return CODE_KERNEL;
	if (image->kind == IMAGE_JIT || image->kind == IMAGE_PYTHON)
		return CODE_JIT;
	if (image->kind == IMAGE_UNKNOWN)
		return CODE_UNKNOWN;
	return is_program ? CODE_PROGRAM : CODE_LIBRARY;
}

/* Which of a process's ranges its JIT put a function in is of no interest. */
static const char jit_image[] = "[JIT]";

/* A rebuilt program may have another path, so a difference matches functions by name alone. */
static const char *scope_of(struct call_tree *tree, const struct image *image)
{
	if (tree->detail == TREE_NAMES)
		return NULL;
	if (tree->profiles[SIDE_OLD] && !image_kind_is_kernel(image->kind))
		return NULL;
	return strset_intern(&tree->names, image->kind == IMAGE_JIT ? jit_image : image->path);
}

static const char *brief_of(struct call_tree *tree, const struct profile_function *function)
{
	bool is_mangled = function->linkage_name && skip_prefix(function->linkage_name, "_Z");
	_cleanup_free_ char *brief = is_mangled ? brief_name(function->name) : NULL;

	return strset_intern(&tree->names, brief ?: function->name);
}

static void add_functions(struct call_tree *tree, enum tree_side side)
{
	const struct profile *profile = tree->profiles[side];
	_cleanup_free_ bool *is_program = xcalloc(profile->images.count, sizeof(bool));

	vec_for_each(thread, &profile->threads)
		if (thread->program != PROFILE_NONE)
			is_program[thread->program] = true;

	struct known_function *known = xcalloc(profile->functions.count, sizeof(*known));
	tree->known[side] = known;
	tree->first_places[side] = xcalloc(profile->stacks.count, sizeof(struct first_place));
	vec_for_each(function, &profile->functions) {
		const struct profile_image *image = &profile->images.items[function->image];
		struct tree_function entry = {
			.key.name = strset_intern(&tree->names, function->name),
			.key.scope = scope_of(tree, &image->image),
			.brief = brief_of(tree, function),
			.image = strset_intern(&tree->names, image->image.kind == IMAGE_JIT
								     ? jit_image
								     : image->name),
			.file = strset_intern(&tree->names, function->file),
			.line = function->line,
			.built = image->image.modified,
			.kind = kind_of_image(&image->image, is_program[function->image]),
		};

		*known++ = (struct known_function){ add_function(tree, &entry), entry.kind };
	}
}

/* The name that every sampled thread has, or NULL. */
static const char *only_comm(const struct profile *profile)
{
	const char *comm = NULL;

	profile_for_each_sample(sample, profile) {
		const char *own = profile->threads.items[sample->key.thread].comm;

		if (comm && comm != own)
			return NULL;
		comm = own;
	}
	return comm;
}

/* Two builds of a program often have two names, and would then have no stack in common. */
static const char *find_common_root(struct call_tree *tree)
{
	const char *before = only_comm(tree->profiles[SIDE_OLD]);
	const char *after = only_comm(tree->profiles[SIDE_NEW]);

	if (!before || !after || streq(before, after))
		return NULL;

	_cleanup_free_ char *both = xformat("%s -> %s", before, after);
	return strset_intern(&tree->names, both);
}

void call_tree_init(struct call_tree *tree, enum tree_detail detail, const struct profile *profile,
		    const struct profile *old)
{
	*tree = (struct call_tree){
		.functions = TABLE_OF(struct tree_function),
		.nodes = TABLE_OF(struct tree_node),
		.placed = TABLE_OF(struct placed_stack),
		.detail = detail,
		.profiles = { [SIDE_NEW] = profile, [SIDE_OLD] = old },
	};
	strset_add(&tree->files, "");
	add_node(tree,
		 (struct tree_node_key){ .parent = PROFILE_NONE,
					 .function = add_label(tree, "all") },
		 CODE_THREAD, false);
	add_functions(tree, SIDE_NEW);
	if (old) {
		add_functions(tree, SIDE_OLD);
		tree->common_root = find_common_root(tree);
	}
}

void call_tree_free(struct call_tree *tree)
{
	table_free(&tree->functions);
	table_free(&tree->nodes);
	table_free(&tree->placed);
	strset_free(&tree->files);
	strset_free(&tree->names);
	for (int side = 0; side < SIDE_COUNT; side++) {
		free(tree->known[side]);
		free(tree->first_places[side]);
	}
}

/* Adds a frame and what is inlined into it below parent, and returns the innermost. */
static uint32_t add_frame(struct call_tree *tree, enum tree_side side, uint32_t parent,
			  const struct profile_frame *frame)
{
	const struct profile *profile = tree->profiles[side];

	for (uint32_t i = 0; i < frame->location_count; i++) {
		const struct profile_location *location =
			&profile->locations.items[frame->first_location + i];
		struct known_function known = tree->known[side][location->function];
		struct tree_node_key key = {
			.parent = parent,
			.function = known.id,
			.inlined = tree->detail == TREE_LINES && i > 0,
		};

		/* The old side's lines are those of a text that is gone. */
		if (tree->detail == TREE_LINES && side == SIDE_NEW && location->file) {
			key.file = strset_add(&tree->files, location->file);
			key.line = location->line;
		}
		parent = add_node(tree, key, known.kind, i > 0);
	}
	return parent;
}

/* Where the stack's node is noted.  Valid until the next call. */
static uint32_t *place_of(struct call_tree *tree, const struct placed_key *key)
{
	struct first_place *first = &tree->first_places[key->side][key->stack];

	if (first->node && first->root != key->root)
		return &((struct placed_stack *)table_insert(&tree->placed, key, NULL))->node;
	first->root = key->root;
	return &first->node;
}

static uint32_t place_stack(struct call_tree *tree, struct placed_key key)
{
	const struct profile *profile = tree->profiles[key.side];
	_cleanup_vec_ VEC(uint32_t) missing = { 0 };
	uint32_t node = key.root;

	for (; key.stack != PROFILE_NONE; key.stack = profile->stacks.items[key.stack].parent) {
		uint32_t placed = *place_of(tree, &key);

		if (placed) {
			node = placed;
			break;
		}
		vec_push(&missing, key.stack);
	}
	while (missing.count) {
		key.stack = missing.items[--missing.count];
		node = add_frame(tree, key.side, node,
				 &profile->frames.items[profile->stacks.items[key.stack].frame]);
		*place_of(tree, &key) = node;
	}
	return node;
}

uint32_t call_tree_add(struct call_tree *tree, enum tree_side side,
		       const struct profile_sample *sample)
{
	const struct profile *profile = tree->profiles[side];
	const char *comm = tree->common_root ?: profile->threads.items[sample->key.thread].comm;
	/* An imported profile may have no names of threads. */
	bool is_named = *comm || profile->threads.items[sample->key.thread].pid;
	uint32_t root =
		is_named ? add_node(tree,
				    (struct tree_node_key){ .function = add_label(tree, comm) },
				    CODE_THREAD, false)
			 : 0;
	uint32_t node = place_stack(tree, (struct placed_key){ side, root, sample->key.stack });

	call_tree_node(tree, node)->self[side] += profile_value(profile, sample);
	return node;
}

/* Each tool has its own name for it. */
static bool is_clock(const struct profile_event *event)
{
	return !event->weighted && streq(event->unit, "nanoseconds");
}

uint32_t matching_event(const struct profile *profile, const struct profile_event *event)
{
	uint32_t found = PROFILE_NONE;

	vec_for_each(other, &profile->events) {
		if (!streq(other->name, event->name) || other->unit_mask != event->unit_mask)
			continue;
		if (found == PROFILE_NONE || other->period == event->period)
			found = other - profile->events.items;
	}
	vec_for_each(other, &profile->events)
		if (found == PROFILE_NONE && is_clock(event) && is_clock(other))
			found = other - profile->events.items;
	return found;
}

void call_tree_add_event(struct call_tree *tree, uint32_t event)
{
	const struct profile *profile = tree->profiles[SIDE_NEW], *old = tree->profiles[SIDE_OLD];

	profile_for_each_sample(sample, profile)
		if (sample->key.event == event)
			call_tree_add(tree, SIDE_NEW, sample);
	if (!old)
		return;

	uint32_t old_event = matching_event(old, &profile->events.items[event]);
	profile_for_each_sample(sample, old)
		if (sample->key.event == old_event)
			call_tree_add(tree, SIDE_OLD, sample);
}

static int compare_siblings(const void *a, const void *b, void *context)
{
	const struct call_tree *tree = context;
	uint32_t left_id = *(const uint32_t *)a, right_id = *(const uint32_t *)b;
	const struct tree_node *left = call_tree_node(tree, left_id);
	const struct tree_node *right = call_tree_node(tree, right_id);

	return strcmp(call_tree_function(tree, left)->key.name,
		      call_tree_function(tree, right)->key.name)
		       ?: COMPARE(left_id, right_id);
}

static void sort_children(struct call_tree *tree, struct tree_node *parent)
{
	_cleanup_vec_ VEC(uint32_t) children = { 0 };

	for (uint32_t id = parent->first_child; id; id = call_tree_node(tree, id)->next_sibling)
		vec_push(&children, id);
	qsort_r(children.items, children.count, sizeof(uint32_t), compare_siblings, tree);
	parent->first_child = 0;
	for (size_t i = children.count; i--;) {
		call_tree_node(tree, children.items[i])->next_sibling = parent->first_child;
		parent->first_child = children.items[i];
	}
}

void call_tree_finish(struct call_tree *tree)
{
	/* A parent's id is below its children's, so in this order its children are summed first. */
	for (uint32_t id = tree->nodes.count; id--;) {
		struct tree_node *node = call_tree_node(tree, id);

		if (node->first_child && call_tree_node(tree, node->first_child)->next_sibling)
			sort_children(tree, node);
		if (!id)
			break;

		struct tree_node *parent = call_tree_node(tree, node->key.parent);
		node->next_sibling = parent->first_child;
		parent->first_child = id;
		for (int side = 0; side < SIDE_COUNT; side++) {
			node->total[side] += node->self[side];
			parent->total[side] += node->total[side];
		}
	}
	table_free(&tree->placed);
}

void call_tree_sum_functions(struct call_tree *tree)
{
	_cleanup_free_ uint32_t *times_on_path = xcalloc(tree->functions.count, sizeof(uint32_t));
	_cleanup_vec_ VEC(uint32_t) path = { 0 };

	for (uint32_t id = 0; (id = call_tree_next(tree, id, true));) {
		const struct tree_node *node = call_tree_node(tree, id);
		struct tree_function *function = table_at(&tree->functions, node->key.function);

		while (path.count && path.count >= node->depth)
			times_on_path[path.items[--path.count]]--;
		vec_push(&path, node->key.function);
		function->self += node->self[SIDE_NEW];
		if (!times_on_path[node->key.function]++)
			function->total += node->total[SIDE_NEW];
	}
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend)
{
	if (descend && call_tree_node(tree, node)->first_child)
		return call_tree_node(tree, node)->first_child;
	while (node && !call_tree_node(tree, node)->next_sibling)
		node = call_tree_node(tree, node)->key.parent;
	return call_tree_node(tree, node)->next_sibling;
}
