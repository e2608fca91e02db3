/*
 * Inside the unwinder: the rule for each address of a file.  Every frame looks here, and mostly
 * misses the CPU's cache; so unlike in lib/base/table.h, an entry is in its slot and costs one
 * miss. A zeroed cache is empty.  Not locked.
 */
#ifndef SONDE_RULE_CACHE_H
#define SONDE_RULE_CACHE_H

#include "lib/unwind/rule.h"

struct rule_slot {
	uint64_t key;
	const struct rule *rule; /* borrowed; NULL in an empty slot */
};

struct rule_cache {
	struct rule_slot *slots;
	size_t count;
	unsigned bits; /* there are 2^bits slots */
};

/* NULL if there is none. */
const struct rule *rule_cache_find(const struct rule_cache *cache, uint64_t key);

/* key must be new. */
void rule_cache_add(struct rule_cache *cache, uint64_t key, const struct rule *rule);
void rule_cache_free(struct rule_cache *cache);

#endif
