#include "lib/base/strset.h"

#include "lib/base/alloc.h"

struct member {
	uint64_t key; /* the hash of the data, plus one for each collision */
	const char *data;
	size_t size;
};

uint32_t strset_add_bytes(struct strset *set, const void *data, size_t size)
{
	if (!set->members.entry_size)
		set->members = TABLE_OF(struct member);

	for (uint64_t key = hash_bytes(data, size);; key++) {
		bool added;
		struct member *member = table_insert(&set->members, &key, &added);

		if (added) {
			member->data = arena_copy(&set->arena, data, size);
			member->size = size;
		}
		if (member->size == size && (!size || memcmp(member->data, data, size) == 0))
			return (uint32_t)table_index_of(&set->members, member);
	}
}

const char *strset_at(const struct strset *set, uint32_t number)
{
	return ((const struct member *)table_at(&set->members, number))->data;
}

char *strset_summary(const struct strset *set, size_t most)
{
	size_t count = strset_count(set);
	char *text = NULL;

	for (uint32_t i = 0; i < MIN(count, most); i++)
		append_format(&text, "%s%s", i ? ", " : "", strset_at(set, i));
	if (count > most)
		append_format(&text, " and %zu more", count - most);
	return text;
}

void strset_free(struct strset *set)
{
	table_free(&set->members);
	arena_free(&set->arena);
}
