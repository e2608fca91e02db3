#include "lib/base/arena.h"

#include <stdlib.h>

#include "lib/base/alloc.h"

#define BLOCK_SIZE KIB(32)

struct arena_block {
	struct arena_block *older;
	char data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size, 8);
	if (!arena->blocks || size > arena->room) {
		arena->room = MAX(size, BLOCK_SIZE);

		struct arena_block *block = xmalloc(sizeof(*block) + arena->room);
		block->older = arena->blocks;
		arena->blocks = block;
		arena->next = block->data;
	}

	void *memory = arena->next;
	arena->next += size;
	arena->room -= size;
	return memset(memory, 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size + 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *older = arena->blocks->older;

		free(arena->blocks);
		arena->blocks = older;
	}
	*arena = (struct arena){ 0 };
}
