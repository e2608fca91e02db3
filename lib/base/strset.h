/*
 * Keeps one copy of each distinct string or run of bytes, numbered from 0 in order of arrival.
 * Equal contents give the same pointer.  A zeroed set is empty.  Not locked.
 */
#ifndef SONDE_STRSET_H
#define SONDE_STRSET_H

#include "lib/base/arena.h"
#include "lib/base/table.h"

struct strset {
	struct table members;
	struct arena arena;
};

/* The number of these bytes, which are copied if they are new. */
uint32_t strset_add_bytes(struct strset *set, const void *data, size_t size);

/* The set's copy: aligned to 8 bytes, followed by a NUL, and valid until strset_free(). */
const char *strset_at(const struct strset *set, uint32_t number);

static inline uint32_t strset_add(struct strset *set, const char *text)
{
	return strset_add_bytes(set, text, strlen(text));
}

/* The set's copy of text, or NULL for NULL. */
static inline const char *strset_intern(struct strset *set, const char *text)
{
	return text ? strset_at(set, strset_add(set, text)) : NULL;
}

static inline size_t strset_count(const struct strset *set)
{
	return set->members.count;
}

/* "a, b and 3 more", for messages; NULL for an empty set.  The caller frees it. */
char *strset_summary(const struct strset *set, size_t most);

/* Leaves the set empty and usable. */
void strset_free(struct strset *set);

#endif
