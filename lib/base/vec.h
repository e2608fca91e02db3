/*
 * Growable arrays.  A zeroed one is empty.  Growing moves the items, so a pointer to one lasts
 * only until the next push.  The macros evaluate the vector more than once.  Not locked.
 */
#ifndef SONDE_VEC_H
#define SONDE_VEC_H

#include <stdlib.h>

#include "lib/base/alloc.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return xreallocarray(items, *capacity, item_size);
}

/* Makes room for extra more items. */
#define vec_reserve(vec, extra)                                                                    \
	((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (vec)->count + (extra),          \
				  sizeof(__typeof__((vec)->items[0]))))

/* Appends a value.  The value may be read from the same vector. */
#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__((vec)->items[0]) pushed_ = (__VA_ARGS__);                               \
		vec_reserve(vec, 1);                                                               \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares item as a pointer to each item in turn. */
#define vec_for_each(item, vec)                                                                    \
	for (__typeof__((vec)->items[0]) *item = (vec)->items;                                     \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                     \
	do {                                                                                       \
		if ((vec)->count > 1)                                                              \
			qsort((vec)->items, (vec)->count, sizeof(__typeof__((vec)->items[0])),     \
			      compare);                                                            \
	} while (0)

/* In a vector that is sorted by member: how many items have one that is at most limit. */
#define vec_count_up_to(vec, member, limit)                                                        \
	({                                                                                         \
		size_t low_ = 0, high_ = (vec)->count;                                             \
		while (low_ < high_) {                                                             \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			if ((vec)->items[middle_].member <= (limit))                               \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

/* Frees the array of any vector, not what its items point to, and leaves it empty. */
static inline void vec_free(void *vec)
{
	VEC(void) any;

	memcpy(&any, vec, sizeof(any));
	free(any.items);
	memset(vec, 0, sizeof(any));
}

#define _cleanup_vec_ __attribute__((cleanup(vec_free)))

/* A list that owns its strings. */
typedef VEC(char *) string_vec;

static inline void string_vec_free(string_vec *strings)
{
	vec_for_each(text, strings)
		free(*text);
	vec_free(strings);
}

#endif
