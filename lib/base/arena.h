/* Many small allocations that are freed together.  A zeroed arena is empty.  Not locked. */
#ifndef SONDE_ARENA_H
#define SONDE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t room;
};

/* Results are aligned to 8 bytes, never move, and last until arena_free(). */
void *arena_alloc(struct arena *arena, size_t size);		      /* zeroed */
void *arena_copy(struct arena *arena, const void *data, size_t size); /* with a NUL after it */
char *arena_strdup(struct arena *arena, const char *text);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#endif
