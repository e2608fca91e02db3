#include "lib/unwind/rule_cache.h"

#include <stdlib.h>

#include "lib/base/alloc.h"

enum {
	FEWEST_BITS = 6
};

static size_t slot_count(const struct rule_cache *cache)
{
	return cache->slots ? (size_t)1 << cache->bits : 0;
}

/* The slot that holds key, or the empty one where it belongs. */
static struct rule_slot *probe(const struct rule_cache *cache, uint64_t key)
{
	size_t index = key * 0x9e3779b97f4a7c15ULL >> (64 - cache->bits);

	while (cache->slots[index].rule && cache->slots[index].key != key)
		index = (index + 1) & (slot_count(cache) - 1);
	return &cache->slots[index];
}

const struct rule *rule_cache_find(const struct rule_cache *cache, uint64_t key)
{
	return cache->slots ? probe(cache, key)->rule : NULL;
}

static void grow(struct rule_cache *cache)
{
	struct rule_cache old = *cache;

	cache->bits = old.slots ? old.bits + 1 : FEWEST_BITS;
	cache->slots = xcalloc((size_t)1 << cache->bits, sizeof(*cache->slots));
	for (size_t i = 0; i < slot_count(&old); i++)
		if (old.slots[i].rule)
			*probe(cache, old.slots[i].key) = old.slots[i];
	rule_cache_free(&old);
}

void rule_cache_add(struct rule_cache *cache, uint64_t key, const struct rule *rule)
{
	if (cache->count >= slot_count(cache) / 4 * 3)
		grow(cache);
	*probe(cache, key) = (struct rule_slot){ key, rule };
	cache->count++;
}

void rule_cache_free(struct rule_cache *cache)
{
	free(cache->slots);
	*cache = (struct rule_cache){ 0 };
}
