#include "trace/store/globals.h"

#include <search.h>

#include "trace/store/peer.h"
#include "trace/tree/histogram.h"

struct globals {
	struct global *all;
	unsigned count;
	struct peer peer;
};

static int compare_scalars(enum type type, const struct scalar *a, const struct scalar *b)
{
	return type == TYPE_STRING ? strcmp(a->text, b->text) : COMPARE(a->number, b->number);
}

static int compare_entries(const void *left, const void *right)
{
	const struct stored *a = left, *b = right;
	int order = 0;

	for (unsigned i = 0; order == 0 && i < a->variable->key_count; i++)
		order = compare_scalars(a->variable->key_types[i], &a->element.keys[i],
					&b->element.keys[i]);
	return order;
}

static struct stored *entry_create(const struct variable *variable, const struct scalar *keys)
{
	struct stored *entry = xcalloc(1, sizeof(*entry));
	struct element *element = &entry->element;

	entry->variable = variable;
	element->value.text = xstrdup("");
	if (variable->histogram.bucket_count)
		element->stats.buckets =
			xcalloc(variable->histogram.bucket_count, sizeof(uint64_t));
	if (!keys || variable->key_count == 0)
		return entry;
	element->keys = xcalloc(variable->key_count, sizeof(*keys));
	for (unsigned i = 0; i < variable->key_count; i++) {
		if (variable->key_types[i] == TYPE_STRING)
			element->keys[i].text = xstrdup(keys[i].text);
		else
			element->keys[i].number = keys[i].number;
	}
	return entry;
}

static void entry_destroy(void *pointer)
{
	struct stored *entry = pointer;

	for (unsigned i = 0; entry->element.keys && i < entry->variable->key_count; i++)
		free((char *)entry->element.keys[i].text);
	free(entry->element.keys);
	free((char *)entry->element.value.text);
	free(entry->element.stats.buckets);
	free(entry->seen);
	free(entry);
}

void entry_set_text(struct stored *entry, const char *text)
{
	char *old = (char *)entry->element.value.text; /* which text may be */

	entry->element.value.text = xstrdup(text);
	free(old);
}

static void entry_assign(struct stored *entry, struct scalar value)
{
	if (entry->variable->type == TYPE_STRING)
		entry_set_text(entry, value.text);
	else
		entry->element.value.number = value.number;
	entry->changes |= CHANGE_SET;
}

static struct stored *find_entry(const struct global *global, const struct scalar *keys)
{
	struct stored wanted = { .element.keys = (struct scalar *)keys,
				 .variable = global->variable };

	if (global->variable->key_count == 0)
		return global->first;

	struct stored **found = tfind(&wanted, &global->index, compare_entries);
	return found ? *found : NULL;
}

static void remove_entry(struct global *global, struct stored *entry)
{
	tdelete(entry, &global->index, compare_entries);
	*(entry->previous ? &entry->previous->next : &global->first) = entry->next;
	*(entry->next ? &entry->next->previous : &global->last) = entry->previous;
	global->count--;
	if (entry->seen)
		vec_push(&global->deleted, entry);
	else
		entry_destroy(entry);
}

struct stored *global_entry(struct global *global, const struct scalar *keys)
{
	struct stored *entry = find_entry(global, keys);
	bool full = global->count >= global->variable->capacity;

	if (entry || (full && !global->variable->wraps))
		return entry;
	entry = entry_create(global->variable, keys); /* first: keys may be the oldest entry's */
	if (full && global->first)
		remove_entry(global, global->first);
	tsearch(entry, &global->index, compare_entries);
	entry->previous = global->last;
	*(global->last ? &global->last->next : &global->first) = entry;
	global->last = entry;
	global->count++;
	return entry;
}

static void forget_deleted(struct global *global)
{
	vec_for_each(entry, &global->deleted)
		entry_destroy(*entry);
	vec_free(&global->deleted);
}

void global_clear(struct global *global)
{
	tdestroy(global->index, entry_destroy);
	global->index = NULL;
	global->first = global->last = NULL;
	global->count = 0;
	forget_deleted(global);
}

struct globals *globals_create(const struct script *script)
{
	struct globals *globals = xcalloc(1, sizeof(*globals));

	globals->count = script->global_count;
	globals->all = xcalloc(globals->count + 1, sizeof(*globals->all));
	for (unsigned i = 0; i < globals->count; i++) {
		const struct variable *variable = script->globals[i];
		const struct expr *initial = variable->initial;
		struct global *global = &globals->all[i];

		global->variable = variable;
		if (variable->key_count)
			continue;
		global->first = global->last = entry_create(variable, NULL);
		global->count = 1;
		if (initial)
			entry_assign(global->first,
				     (struct scalar){ initial->number, initial->text });
	}
	return globals;
}

void globals_destroy(struct globals *globals)
{
	if (!globals)
		return;
	for (unsigned i = 0; i < globals->count; i++) {
		if (globals->all[i].variable->key_count)
			global_clear(&globals->all[i]);
		else
			entry_destroy(globals->all[i].first);
	}
	free(globals->all);
	free(globals);
}

void globals_set_peer(struct globals *globals, const struct peer *peer)
{
	globals->peer = peer ? *peer : (struct peer){ 0 };
}

struct global *globals_at(struct globals *globals, const struct variable *variable)
{
	return &globals->all[variable->index];
}

static struct global *current(struct globals *globals, const struct variable *variable)
{
	struct global *global = globals_at(globals, variable);

	if (variable->in_kernel && globals->peer.pull && !global->is_current) {
		globals->peer.pull(globals->peer.context, global);
		global->is_current = true;
	}
	return global;
}

const struct variable *globals_commit(struct globals *globals)
{
	const struct variable *overflowed = NULL;

	if (!globals->peer.push)
		return NULL;
	for (unsigned i = 0; i < globals->count; i++) {
		struct global *global = &globals->all[i];

		if (global->is_current)
			globals->peer.push(globals->peer.context, global);
		if (global->overflowed)
			overflowed = global->variable;
		global->is_current = global->overflowed = false;
		forget_deleted(global);
	}
	globals->peer.committed(globals->peer.context);
	return overflowed;
}

const struct element *global_find(struct globals *globals, const struct variable *variable,
				  const struct scalar *keys)
{
	const struct stored *entry = find_entry(current(globals, variable), keys);

	return entry ? &entry->element : NULL;
}

const struct element *global_set(struct globals *globals, const struct variable *variable,
				 const struct scalar *keys, struct scalar value)
{
	struct stored *entry = global_entry(current(globals, variable), keys);

	if (!entry)
		return NULL;
	entry_assign(entry, value);
	return &entry->element;
}

const struct element *global_add(struct globals *globals, const struct variable *variable,
				 const struct scalar *keys, int64_t amount)
{
	struct stored *entry = global_entry(current(globals, variable), keys);

	if (!entry)
		return NULL;
	entry->element.value.number = (int64_t)((uint64_t)entry->element.value.number + amount);
	entry->changes |= CHANGE_ADDED;
	return &entry->element;
}

const struct element *global_sample(struct globals *globals, const struct variable *variable,
				    const struct scalar *keys, int64_t sample)
{
	struct stored *entry = global_entry(current(globals, variable), keys);
	struct stats one = { 1, sample, sample, sample, (__int128)sample * sample, NULL };

	if (!entry)
		return NULL;
	stats_merge(&entry->element.stats, &one, 0);
	if (entry->element.stats.buckets)
		entry->element.stats.buckets[histogram_bucket(&variable->histogram, sample)]++;
	entry->changes |= CHANGE_ADDED;
	return &entry->element;
}

static bool names_one(const struct variable *variable, const struct key_pattern *pattern)
{
	for (unsigned i = 0; pattern && i < variable->key_count; i++)
		if (!pattern->given[i])
			return false;
	return pattern != NULL;
}

static bool matches(const struct stored *entry, const struct key_pattern *pattern)
{
	for (unsigned i = 0; pattern && i < entry->variable->key_count; i++)
		if (pattern->given[i] &&
		    compare_scalars(entry->variable->key_types[i], &entry->element.keys[i],
				    &pattern->keys[i]) != 0)
			return false;
	return true;
}

void global_list(struct globals *globals, const struct variable *variable,
		 const struct key_pattern *pattern, element_vec *elements)
{
	if (names_one(variable, pattern)) {
		const struct element *element = global_find(globals, variable, pattern->keys);

		if (element)
			vec_push(elements, element);
		return;
	}
	for (struct stored *entry = current(globals, variable)->first; entry; entry = entry->next)
		if (matches(entry, pattern))
			vec_push(elements, &entry->element);
}

bool global_contains(struct globals *globals, const struct variable *variable,
		     const struct key_pattern *pattern)
{
	_cleanup_vec_ element_vec found = { 0 };

	global_list(globals, variable, pattern, &found);
	return found.count > 0;
}

void entry_reset(struct stored *entry)
{
	struct stats *stats = &entry->element.stats;

	entry_assign(entry, (struct scalar){ 0, "" });
	*stats = (struct stats){ .buckets = stats->buckets };
	if (stats->buckets)
		memset(stats->buckets, 0,
		       entry->variable->histogram.bucket_count * sizeof(uint64_t));
	entry->changes |= CHANGE_DELETED;
}

void global_delete(struct globals *globals, const struct variable *variable,
		   const struct key_pattern *pattern)
{
	struct global *global = current(globals, variable);
	_cleanup_vec_ element_vec doomed = { 0 };

	if (variable->key_count == 0) {
		entry_reset(global->first);
		return;
	}
	global_list(globals, variable, pattern, &doomed);
	vec_for_each(element, &doomed)
		remove_entry(global, (struct stored *)*element);
}

static int compare_for_loop(const struct element *a, const struct element *b,
			    const struct foreach *loop)
{
	const struct variable *array = loop->array;
	unsigned key = loop->sort_key - 1;

	if (loop->sort_key)
		return compare_scalars(array->key_types[key], &a->keys[key], &b->keys[key]);
	if (array->type == TYPE_STATS)
		return COMPARE(stats_value(&a->stats, loop->sort_statistic),
			       stats_value(&b->stats, loop->sort_statistic));
	return compare_scalars(array->type, &a->value, &b->value);
}

struct ranked {
	const struct element *element;
	size_t position;
};

static int compare_ranked(const void *left, const void *right, void *context)
{
	const struct ranked *a = left, *b = right;
	const struct foreach *loop = context;
	int order = compare_for_loop(a->element, b->element, loop);

	return order ? COMPARE(order, 0) * loop->direction : COMPARE(a->position, b->position);
}

void elements_sort(element_vec *elements, const struct foreach *loop)
{
	if (loop->direction == 0 || elements->count < 2)
		return;

	_cleanup_free_ struct ranked *ranked = xcalloc(elements->count, sizeof(*ranked));
	for (size_t i = 0; i < elements->count; i++)
		ranked[i] = (struct ranked){ elements->items[i], i };
	qsort_r(ranked, elements->count, sizeof(*ranked), compare_ranked, (void *)loop);
	for (size_t i = 0; i < elements->count; i++)
		elements->items[i] = ranked[i].element;
}
