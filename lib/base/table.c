#include "lib/base/table.h"

#include <stdlib.h>

#include "lib/base/alloc.h"

/* Open addressing with linear probing.  At most half of the slots are in use. */
struct table_slot {
	uint32_t hash;
	uint32_t entry; /* its index plus one; 0 in an empty slot */
};

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t hash = 0x2545f4914f6cdd1dULL + size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return mix(hash, word);
}

/* Keys are a few words, which this compares sooner than memcmp() is called. */
static inline bool are_equal(const char *a, const char *b, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint32_t))
		if (memcmp(a + at, b + at, sizeof(uint32_t)) != 0)
			return false;
	return true;
}

/* The slot that holds key, or the empty one where it belongs. */
static inline struct table_slot *probe(const struct table *table, const void *key, uint32_t hash)
{
	size_t mask = table->slot_count - 1;

	for (size_t i = hash & mask;; i = (i + 1) & mask) {
		struct table_slot *slot = &table->slots[i];

		if (!slot->entry ||
		    (slot->hash == hash &&
		     are_equal(table_at(table, slot->entry - 1), key, table->key_size)))
			return slot;
	}
}

static struct table_slot *slot_of(const struct table *table, const void *key)
{
	return probe(table, key, (uint32_t)hash_bytes(key, table->key_size));
}

void *table_find(const struct table *table, const void *key)
{
	if (!table->count)
		return NULL;

	const struct table_slot *slot = slot_of(table, key);
	return slot->entry ? table_at(table, slot->entry - 1) : NULL;
}

static void grow(struct table *table)
{
	size_t slot_count = MAX(table->slot_count * 2, 16), mask = slot_count - 1;
	struct table_slot *slots = xcalloc(slot_count, sizeof(*slots));

	for (size_t i = 0; i < table->slot_count; i++) {
		if (!table->slots[i].entry)
			continue;

		size_t place = table->slots[i].hash & mask;
		while (slots[place].entry)
			place = (place + 1) & mask;
		slots[place] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = slot_count;
}

static void *append(struct table *table, const void *key)
{
	if (table->count == table->capacity) {
		table->capacity = MAX(table->capacity * 2, 8);
		table->entries = xreallocarray(table->entries, table->capacity, table->entry_size);
	}

	void *entry = table_at(table, table->count++);
	memset(entry, 0, table->entry_size);
	return memcpy(entry, key, table->key_size);
}

void *table_insert(struct table *table, const void *key, bool *added)
{
	if (table->used_slots == table->slot_count / 2)
		grow(table);

	uint32_t hash = (uint32_t)hash_bytes(key, table->key_size);
	struct table_slot *slot = probe(table, key, hash);
	if (added)
		*added = !slot->entry;
	if (slot->entry)
		return table_at(table, slot->entry - 1);
	*slot = (struct table_slot){ hash, (uint32_t)table->count + 1 };
	table->used_slots++;
	return append(table, key);
}

void *table_insert_child(struct table *table, uint32_t parent, const void *key, bool *added)
{
	size_t next = (size_t)parent + 1;

	if (next > table->count ||
	    (next < table->count && !are_equal(table_at(table, next), key, table->key_size)))
		return table_insert(table, key, added);
	if (added)
		*added = next == table->count;
	return next == table->count ? append(table, key) : table_at(table, next);
}

/* Empties a slot, and moves back those that had probed past it. */
static void vacate(struct table *table, size_t hole)
{
	size_t mask = table->slot_count - 1;

	for (size_t i = (hole + 1) & mask; table->slots[i].entry; i = (i + 1) & mask) {
		size_t home = table->slots[i].hash & mask;

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].entry = 0;
}

void table_remove(struct table *table, const void *key)
{
	if (!table->count)
		return;

	struct table_slot *slot = slot_of(table, key);
	uint32_t removed = slot->entry;
	if (!removed)
		return;
	vacate(table, (size_t)(slot - table->slots));
	if (removed != table->count) {
		const void *last = table_at(table, table->count - 1);

		slot_of(table, last)->entry = removed;
		memcpy(table_at(table, removed - 1), last, table->entry_size);
	}
	table->count--;
	table->used_slots--;
}

void table_free(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .key_size = table->key_size, .entry_size = table->entry_size };
}
