/*
 * A hash table of fixed-size entries.  An entry is a struct whose first member, named key, is
 * compared as bytes: so it has no padding, and its size is a multiple of 4.
 *
 *	struct total { struct { uint32_t event, stack; } key; uint64_t count; };
 *	struct table totals = TABLE_OF(struct total);
 *
 * Entries lie in one array, in the order of insertion until one is removed.  A pointer to one
 * lasts until the next insertion or removal.  Not locked.
 */
#ifndef SONDE_TABLE_H
#define SONDE_TABLE_H

#include "lib/base/macros.h"

struct table {
	void *entries;
	size_t count, capacity;
	size_t key_size, entry_size;
	struct table_slot *slots;
	size_t slot_count, used_slots;
};

#define TABLE_OF(type)                                                                             \
	((struct table){ .key_size = sizeof(((type *)0)->key), .entry_size = sizeof(type) })

/* NULL if there is no such entry. */
void *table_find(const struct table *table, const void *key);

/* The entry for key; a new one is zero but for its key.  added may be NULL. */
void *table_insert(struct table *table, const void *key, bool *added);

/*
 * The same for a tree whose keys hold their parent's index, which is UINT32_MAX for none.  A child
 * that comes right after its parent is found there, unhashed, so long branches are cheap.  No other
 * function may then find, insert or remove an entry.
 */
void *table_insert_child(struct table *table, uint32_t parent, const void *key, bool *added);

/* Removes the entry, if there is one, and moves the last entry into its place. */
void table_remove(struct table *table, const void *key);

static inline void *table_at(const struct table *table, size_t index)
{
	return (char *)table->entries + index * table->entry_size;
}

static inline size_t table_index_of(const struct table *table, const void *entry)
{
	return (size_t)((const char *)entry - (const char *)table->entries) / table->entry_size;
}

/* Declares entry as a pointer to each entry in turn.  The body neither inserts nor removes. */
#define table_for_each(type, entry, table)                                                         \
	for (type *entry = (table)->entries;                                                       \
	     entry && entry < (type *)(table)->entries + (table)->count; entry++)

/* Leaves the table empty and usable. */
void table_free(struct table *table);

uint64_t hash_bytes(const void *data, size_t size);

#endif
