/* The names that a session stored for an image.  A zeroed set is empty.  Not locked. */
#ifndef SONDE_SAVED_SYMBOLS_H
#define SONDE_SAVED_SYMBOLS_H

#include "lib/base/arena.h"
#include "lib/symbol/function.h"
#include "lib/symbol/ranges.h"

struct saved_symbols {
	struct image_symbol *symbols;
	range_vec ranges;
	struct arena names;
};

/* Copies the symbols and their names. */
void saved_symbols_init(struct saved_symbols *saved, const struct image_symbol *symbols,
			size_t count);
void saved_symbols_free(struct saved_symbols *saved);

/* The symbol that covered offset at that time.  Its name lasts until the set is freed. */
bool saved_symbols_find(const struct saved_symbols *saved, uint64_t offset, int64_t time,
			struct function *ret);

/* The source file of the latest symbol there, or NULL. */
const char *saved_symbols_file(const struct saved_symbols *saved, uint64_t offset);

#endif
