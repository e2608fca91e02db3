#include "trace/kernel/share.h"

#include <inttypes.h>
#include <sched.h>

#include "lib/base/clock.h"
#include "trace/kernel/cell.h"
#include "trace/kernel/records.h"

enum {

	ELEMENT_OVERHEAD = 64, /* roughly, in a hash map of the kernel */
};

#define LONGEST_WAIT (2 * NS_PER_SECOND)

static struct area *area_at(const struct share *share, unsigned number)
{
	return (void *)((char *)share->areas.memory + (size_t)number * share->build->area_size);
}

void share_settle(const struct share *share)
{
	int64_t deadline = 0;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (unsigned i = 0; i < share->build->area_count; i++) {
		const uint64_t *claim = &area_at(share, i)->claim;
		uint64_t first = __atomic_load_n(claim, __ATOMIC_ACQUIRE);

		while (first % 2 && __atomic_load_n(claim, __ATOMIC_ACQUIRE) == first) {
			int64_t now = clock_ns(CLOCK_MONOTONIC);

			deadline = deadline ?: now + LONGEST_WAIT;
			if (now > deadline)
				return;
			sched_yield(); /* it may have been preempted, and by sonde */
		}
	}
}

static const struct home *home_of(const struct share *share, const struct global *global)
{
	return &share->build->homes[global->variable->index];
}

static struct cell *scalar_cell(const struct share *share, const struct home *home, uint64_t copy)
{
	return (void *)((char *)share->shared.memory + home->offset + copy * home->cell_size);
}

static void add_expanded(struct share *share, const struct home *home, struct stored *entry,
			 struct cell *cell)
{
	add_cell(home, entry, cell);
	if (entry->variable->type != TYPE_STRING)
		return;

	_cleanup_free_ char *text = records_expand(share->records, entry->element.value.text);
	if (text)
		entry_set_text(entry, text);
}

static void take_cell(struct share *share, const struct home *home, struct stored *entry,
		      struct cell *cell)
{
	if (!home->is_drained) {
		free(entry->seen);
		entry->seen = xmemdup0(cell, home->cell_size);
		entry->changes = 0;
		/* Part of a first sample is not shown, so it must not count as seen. */
		if (entry->variable->type == TYPE_STATS && cell->count == 0)
			memset((char *)entry->seen + CELL_VALUE, 0, home->cell_size - CELL_VALUE);
	}
	add_expanded(share, home, entry, cell);
}

struct fetched {
	char *key;
	struct cell *cell;
};

static int compare_orders(const void *a, const void *b)
{
	return COMPARE(((const struct fetched *)a)->cell->order,
		       ((const struct fetched *)b)->cell->order);
}

static void take_alias(struct share *share, const struct home *home, struct global *global,
		       struct stored *entry, struct fetched fetched)
{
	struct alias alias = { global, xmemdup0(fetched.key, home->key_size),
			       xmalloc(home->key_size), xmemdup0(fetched.cell, home->cell_size) };

	encode_key(home, entry, alias.entry_key);
	vec_push(&share->aliases, alias);
	if (fetched.cell->assignments)
		entry_reset(entry);
	add_expanded(share, home, entry, fetched.cell);
	entry->changes = 0;
}

static void take_element(struct share *share, const struct home *home, struct global *global,
			 struct fetched fetched)
{
	_cleanup_(string_vec_free) string_vec texts = { 0 };
	struct scalar keys[MAX_KEYS];

	decode_key(home, global->variable, fetched.key, keys);
	for (unsigned i = 0; home->has_handle_keys && i < global->variable->key_count; i++) {
		char *text = global->variable->key_types[i] == TYPE_STRING
				     ? records_expand(share->records, keys[i].text)
				     : NULL;

		if (text) {
			vec_push(&texts, text);
			keys[i].text = text;
		}
	}

	struct stored *entry = global_entry(global, keys);
	if (!entry)
		global->overflowed = home->is_drained;
	else if (texts.count && !home->is_drained)
		take_alias(share, home, global, entry, fetched);
	else if (!entry->seen)
		take_cell(share, home, entry, fetched.cell);
}

/* Reads a map, and empties it if the array is drained. */
static void take_map(struct share *share, const struct home *home, struct global *global, int map)
{
	_cleanup_(arena_free) struct arena arena = { 0 };
	_cleanup_vec_ VEC(struct fetched) all = { 0 };
	_cleanup_free_ char *keys = xreallocarray(NULL, ELEMENTS_A_BATCH, home->key_size);
	_cleanup_free_ char *cells = xreallocarray(NULL, ELEMENTS_A_BATCH, home->cell_size);
	uint32_t bucket = 0;

	for (int result = 0; result == 0;) {
		uint32_t count = ELEMENTS_A_BATCH;

		result =
			(home->is_drained ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
				map, &bucket, &bucket, keys, cells, &count, NULL);
		if (result == -EBUSY) /* count is still what was asked for */
			count = result = 0;
		for (size_t i = 0; (result == 0 || result == -ENOENT) && i < count; i++)
			vec_push(&all,
				 (struct fetched){ arena_copy(&arena, keys + i * home->key_size,
							      home->key_size),
						   arena_copy(&arena, cells + i * home->cell_size,
							      home->cell_size) });
	}
	vec_sort(&all, compare_orders);
	vec_for_each(fetched, &all)
		take_element(share, home, global, *fetched);
}

/* Turns handlers to the other copy of every drained global, and takes what they added to this. */
static void drain(struct share *share)
{
	const struct script *script = share->build->script;
	uint64_t old = __atomic_fetch_xor(&share->control->epoch, 1, __ATOMIC_SEQ_CST);

	share_settle(share);
	for (unsigned i = 0; i < script->global_count; i++) {
		struct global *global = globals_at(share->globals, script->globals[i]);
		const struct home *home = home_of(share, global);

		if (home->is_drained && global->variable->key_count) {
			take_map(share, home, global, home->maps[old]);
		} else if (home->is_drained) {
			take_cell(share, home, global->first, scalar_cell(share, home, old));
			memset(scalar_cell(share, home, old), 0, home->cell_size);
		}
	}
	share->is_drained = true;
}

void share_relieve(struct share *share)
{
	for (unsigned i = 0; i < share->build->script->global_count; i++) {
		if (share->build->homes[i].is_drained && share->build->homes[i].has_handle_keys) {
			drain(share);
			share->is_drained = false;
			return;
		}
	}
}

static void pull(void *context, struct global *global)
{
	struct share *share = context;
	const struct home *home = home_of(share, global);

	if (!home->is_used)
		return;
	if (home->is_drained) {
		if (!share->is_drained)
			drain(share);
	} else if (global->variable->key_count) {
		global_clear(global);
		take_map(share, home, global, home->maps[0]);
	} else {
		_cleanup_free_ struct cell *cell =
			xmemdup0(scalar_cell(share, home, 0), home->cell_size);

		entry_reset(global->first);
		take_cell(share, home, global->first, cell);
	}
}

static void push(void *context, struct global *global)
{
	struct share *share = context;
	const struct home *home = home_of(share, global);

	if (!home->is_used || home->is_drained)
		return;
	if (global->variable->key_count)
		write_back_array(share, home, global);
	else if (global->first->changes)
		write_back_scalar(home, global->first, scalar_cell(share, home, 0));
}

static void committed(void *context)
{
	struct share *share = context;

	share->is_drained = false;
	vec_for_each(alias, &share->aliases) {
		free(alias->key);
		free(alias->entry_key);
		free(alias->seen);
	}
	vec_free(&share->aliases);
}

static struct error *create_array(struct share *share, const struct variable *array)
{
	struct home *home = &share->build->homes[array->index];
	struct ebpf_map_spec spec = { array->name,     BPF_MAP_TYPE_HASH, home->key_size,
				      home->cell_size, array->capacity,	  0 };

	int copies = home->is_drained ? 2 : 1;
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	/* The kernel allocates every element at once, and would run out of memory sooner than
	 * refuse. */
	share->array_bytes += ((uint64_t)home->key_size + home->cell_size + ELEMENT_OVERHEAD) *
			      array->capacity * copies;
	if (share->array_bytes > memory / 2)
		return error_hint(
			error_at(array->place,
				 "with '%s', the arrays would take %" PRIu64
				 " MiB in the kernel, which is over half of this machine's memory",
				 array->name, share->array_bytes >> 20),
			"give it fewer entries, or lower -DMAXMAPENTRIES or -DMAXSTRINGLEN");
	for (int copy = 0; copy < copies + home->has_stand_ins; copy++) {
		struct ebpf_map map = { 0 };

		if (copy == copies)
			spec.max_entries = MIN(spec.max_entries, (uint32_t)ELEMENTS_A_BATCH);

		struct error *err = ebpf_map_create(&spec, &map);

		if (err)
			return error_hint(error_placed(err, array->place),
					  "give it fewer entries, or lower -DMAXSTRINGLEN");
		vec_push(&share->arrays, map);
		home->maps[copy] = map.fd;
	}
	if (home->is_drained || array->type == TYPE_STRING)
		return NULL;
	return adder_open(&share->adders[array->index], home);
}

static void fill_memory(struct share *share)
{
	const struct build *build = share->build;

	share->control = share->shared.memory;
	for (unsigned i = 0; i < build->area_count; i++)
		area_at(share, i)->number = i;
	for (uint32_t i = 0; i < build->constant_places.count; i++) {
		const struct constant *constant = &build->constant_places.items[i];

		memcpy((char *)share->shared.memory + constant->offset,
		       strset_at(&build->constants, i), constant->size);
	}
}

struct error *share_open(struct share *share, struct build *build, struct globals *globals)
{
	struct ebpf_map_spec areas = { "sonde_areas",	 BPF_MAP_TYPE_ARRAY, sizeof(uint32_t),
				       build->area_size, build->area_count,  BPF_F_MMAPABLE };

	*share = (struct share){ .build = build, .globals = globals };
	share->adders = xcalloc(build->script->global_count + 1, sizeof(*share->adders));

	struct error *err =
		ebpf_map_create_shared("sonde_shared", build->shared_size, &share->shared)
			?: ebpf_map_create(&areas, &share->areas);
	if (err)
		return err;
	build->shared = share->shared.fd;
	build->areas = share->areas.fd;
	fill_memory(share);
	for (unsigned i = 0; !err && i < build->script->global_count; i++) {
		struct global *global = globals_at(globals, build->script->globals[i]);

		if (!build->homes[i].is_used)
			continue;
		if (global->variable->key_count)
			err = create_array(share, global->variable);
		else
			push(share, global); /* its initial value */
	}
	if (!err)
		globals_set_peer(globals, &(struct peer){ share, pull, push, committed });
	return err;
}

void share_close(struct share *share)
{
	if (share->globals)
		globals_set_peer(share->globals, NULL);
	for (unsigned i = 0; share->adders && i < share->build->script->global_count; i++)
		adder_close(&share->adders[i]);
	free(share->adders);
	ebpf_map_close(&share->shared);
	ebpf_map_close(&share->areas);
	vec_for_each(map, &share->arrays)
		ebpf_map_close(map);
	vec_free(&share->arrays);
}
