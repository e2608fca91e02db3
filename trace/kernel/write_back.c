/*
 * An interpreted handler counts as having run at the moment when it read a global.  So what
 * compiled handlers have added since then is kept, and what they have assigned prevails.
 */
#include "trace/kernel/cell.h"
#include "trace/kernel/share.h"

void write_back_scalar(const struct home *home, const struct stored *entry, struct cell *cell)
{
	_cleanup_free_ struct cell *wanted = xmalloc(home->cell_size);
	_cleanup_free_ struct cell *nothing = xcalloc(1, home->cell_size);
	const struct variable *variable = entry->variable;
	const struct cell *seen = entry->seen ?: nothing;
	int64_t now = __atomic_load_n(&cell->count, __ATOMIC_SEQ_CST);

	encode_cell(home, variable, &entry->element, wanted);
	if (entry->changes == CHANGE_ADDED || variable->type == TYPE_STATS) {
		merge_difference(variable, cell, seen, wanted);
		return;
	}
	while (__atomic_load_n(&cell->assignments, __ATOMIC_SEQ_CST) == seen->assignments) {
		if (variable->type == TYPE_STRING) {
			memcpy(&cell->count, &wanted->count, home->cell_size - CELL_VALUE);
			return;
		}
		if (__atomic_compare_exchange_n(
			    &cell->count, &now,
			    (int64_t)((uint64_t)now + wanted->count - seen->count), false,
			    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			return;
	}
}

/* An array whose changes are being written back. */
struct writing {
	struct share *share;
	const struct home *home;
	struct global *global;
	struct adder *adder;
	struct arena arena;
	struct cell *spare;
};

/* An element that is to go. */
struct removal {
	const char *key;
	const struct cell *seen;
	struct cell *copy; /* what its stand-in started as; NULL if it has none */
	struct cell *rest; /* what has happened to it since it was seen */
	bool has_rest;
};

typedef VEC(struct removal) removal_vec;

static struct cell *new_cell(struct writing *w)
{
	return arena_alloc(&w->arena, w->home->cell_size);
}

static char *key_of(struct writing *w, const struct stored *entry)
{
	char *key = arena_alloc(&w->arena, w->home->key_size);

	encode_key(w->home, entry, key);
	return key;
}

/* Whether nothing but additions lie between the two. */
static bool descends_from(const struct cell *cell, const struct cell *earlier)
{
	return cell->order == earlier->order && cell->assignments == earlier->assignments;
}

/* Adds to the element that is there, unless it has been assigned other than `assignments` times. */
static void add_unless_assigned(struct writing *w, const char *key, const struct cell *cell,
				uint64_t assignments)
{
	int map = w->home->maps[0];

	if (bpf_map_lookup_elem(map, key, w->spare) != 0 || w->spare->assignments != assignments)
		return;
	if (w->global->variable->type == TYPE_STRING) {
		memcpy(&w->spare->count, &cell->count, w->home->cell_size - CELL_VALUE);
		bpf_map_update_elem(map, key, w->spare, BPF_EXIST);
	} else {
		adder_merge(w->adder, w->global->variable, key, cell);
	}
}

/* In an array that wraps, a rest that finds no room is the oldest entry, and so the one to go. */
static void put_back(struct writing *w, const struct removal *removal)
{
	int result =
		bpf_map_update_elem(w->home->maps[0], removal->key, removal->rest, BPF_NOEXIST);

	if (result == -EEXIST)
		add_unless_assigned(w, removal->key, removal->rest, 0);
	else if (result != 0 && !w->global->variable->wraps)
		w->global->overflowed = true;
}

/* Takes an element that no handler can reach, and notes what has happened to it since before. */
static void take_rest(struct writing *w, struct removal *removal, int map,
		      const struct cell *before)
{
	const struct variable *array = w->global->variable;
	struct cell *cell = w->spare;

	if (bpf_map_lookup_and_delete_elem(map, removal->key, cell) != 0 ||
	    memcmp(cell, before, w->home->cell_size) == 0)
		return;
	if (descends_from(cell, before) && array->type != TYPE_STRING) {
		subtract_cell(array, cell, before);
		if (removal->has_rest) {
			merge_difference(array, removal->rest, new_cell(w), cell);
			return;
		}
		cell->assignments = 0;
	}
	memcpy(removal->rest, cell, w->home->cell_size);
	removal->has_rest = cell->order != ORDER_OF_DELETED;
}

static void divert(struct share *share, enum diversion diversion)
{
	__atomic_store_n(&share->control->diversion, diversion, __ATOMIC_SEQ_CST);
	share_settle(share);
}

/* An element that handlers have assigned, or deleted and made again, is theirs and stays. */
static void make_stand_in(struct writing *w, struct removal *removal)
{
	struct cell *copy = new_cell(w);

	if (bpf_map_lookup_elem(w->home->maps[0], removal->key, copy) == 0 &&
	    descends_from(copy, removal->seen) &&
	    bpf_map_update_elem(w->home->maps[1], removal->key, copy, BPF_NOEXIST) == 0) {
		removal->copy = copy;
		removal->rest = new_cell(w);
	}
}

/*
 * The kernel reuses a removed element at once, even if a handler is about to add to it.  So
 * handlers are turned to copies while the elements go, and back again before the copies go.
 */
static void remove_unreached(struct writing *w, struct removal *first, struct removal *end)
{
	for (struct removal *removal = first; removal < end; removal++)
		make_stand_in(w, removal);
	divert(w->share, DIVERSION_ON);
	for (struct removal *removal = first; removal < end; removal++)
		if (removal->copy)
			take_rest(w, removal, w->home->maps[0], removal->seen);
	divert(w->share, DIVERSION_ENDING);
	for (struct removal *removal = first; removal < end; removal++) {
		if (removal->copy)
			take_rest(w, removal, w->home->maps[1], removal->copy);
		if (removal->has_rest)
			put_back(w, removal);
	}
	divert(w->share, DIVERSION_OFF);
}

/* A changed entry is written whole under its text, so its aliases go as if it were deleted. */
static void list_aliases(struct writing *w, removal_vec *removals)
{
	vec_for_each(alias, &w->share->aliases) {
		struct scalar keys[MAX_KEYS];

		if (alias->global != w->global)
			continue;
		decode_key(w->home, w->global->variable, alias->entry_key, keys);

		const struct stored *entry =
			(const void *)global_find(w->share->globals, w->global->variable, keys);
		if (!entry || entry->changes)
			vec_push(removals,
				 (struct removal){ .key = alias->key, .seen = alias->seen });
	}
}

static void remove_deleted(struct writing *w)
{
	_cleanup_vec_ removal_vec removals = { 0 };

	vec_for_each(entry, &w->global->deleted)
		vec_push(&removals,
			 (struct removal){ .key = key_of(w, *entry), .seen = (*entry)->seen });
	list_aliases(w, &removals);
	if (!w->home->has_stand_ins) {
		vec_for_each(removal, &removals)
			bpf_map_delete_elem(w->home->maps[0], removal->key);
		return;
	}
	for (size_t done = 0; done < removals.count; done += ELEMENTS_A_BATCH)
		remove_unreached(w, removals.items + done,
				 removals.items + MIN(removals.count, done + ELEMENTS_A_BATCH));
}

/* For an array that handlers have filled since it was read. */
static bool evict_oldest(struct writing *w)
{
	char *key = arena_alloc(&w->arena, w->home->key_size),
	     *oldest = arena_alloc(&w->arena, w->home->key_size);
	struct removal removal = { .key = oldest };
	struct cell *seen = new_cell(w);
	int map = w->home->maps[0];

	seen->order = ORDER_OF_DELETED;
	for (unsigned i = 0; i < w->global->variable->capacity &&
			     bpf_map_get_next_key(map, i ? key : NULL, key) == 0;
	     i++) {
		if (bpf_map_lookup_elem(map, key, w->spare) == 0 && w->spare->order < seen->order) {
			memcpy(seen, w->spare, w->home->cell_size);
			memcpy(oldest, key, w->home->key_size);
		}
	}
	removal.seen = seen;
	if (w->home->has_stand_ins)
		remove_unreached(w, &removal, &removal + 1);
	return removal.copy;
}

/* False if there is no room for it. */
static bool write_element(struct writing *w, const struct stored *entry)
{
	const struct cell *seen = entry->seen ?: new_cell(w);
	const char *key = key_of(w, entry);
	struct cell *cell = new_cell(w);

	encode_cell(w->home, entry->variable, &entry->element, cell);
	cell->order = __atomic_fetch_add(&w->share->control->next_order, 1, __ATOMIC_SEQ_CST);

	int result = bpf_map_update_elem(w->home->maps[0], key, cell, BPF_NOEXIST);
	if (result == -E2BIG && entry->variable->wraps && evict_oldest(w))
		result = bpf_map_update_elem(w->home->maps[0], key, cell, BPF_NOEXIST);
	if (result != -EEXIST)
		return result != -E2BIG;
	if (entry->variable->type != TYPE_STRING)
		subtract_cell(entry->variable, cell, seen);
	if (entry->changes == CHANGE_ADDED)
		adder_merge(w->adder, entry->variable, key, cell);
	else
		add_unless_assigned(w, key, cell, seen->assignments);
	return true;
}

void write_back_array(struct share *share, const struct home *home, struct global *global)
{
	struct writing w = { .share = share,
			     .home = home,
			     .global = global,
			     .adder = &share->adders[global->variable->index] };

	w.spare = new_cell(&w);
	remove_deleted(&w);
	for (struct stored *entry = global->first; entry; entry = entry->next)
		if (entry->changes && !write_element(&w, entry) && !global->variable->wraps)
			global->overflowed = true;
	arena_free(&w.arena);
}
