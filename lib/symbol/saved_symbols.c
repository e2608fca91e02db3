#include "lib/symbol/saved_symbols.h"

void saved_symbols_init(struct saved_symbols *saved, const struct image_symbol *symbols,
			size_t count)
{
	*saved = (struct saved_symbols){ .symbols = xcalloc(count, sizeof(*symbols)) };
	for (size_t i = 0; i < count; i++) {
		if (!symbols[i].name || !symbols[i].name[0])
			continue;
		saved->symbols[i] = symbols[i];
		saved->symbols[i].name = arena_strdup(&saved->names, symbols[i].name);
		if (symbols[i].file)
			saved->symbols[i].file = arena_strdup(&saved->names, symbols[i].file);
		ranges_add(&saved->ranges, symbols[i].offset, symbols[i].size, i);
	}
	ranges_sort(&saved->ranges);
}

void saved_symbols_free(struct saved_symbols *saved)
{
	free(take_ptr(saved->symbols));
	vec_free(&saved->ranges);
	arena_free(&saved->names);
}

/* Of two that were noticed at once, the one that was saved later is the newer. */
static bool is_newer(const struct image_symbol *a, const struct image_symbol *b)
{
	return a->since != b->since ? a->since > b->since : a > b;
}

static const struct image_symbol *symbol_at(const struct saved_symbols *saved, uint64_t offset,
					    int64_t time)
{
	const struct image_symbol *current = NULL, *first = NULL;

	ranges_for_each_holding(range, &saved->ranges, offset)
	{
		const struct image_symbol *symbol = &saved->symbols[range->value];

		if (symbol->since <= time && (!current || is_newer(symbol, current)))
			current = symbol;
		if (!first || is_newer(first, symbol))
			first = symbol;
	}
	return current ? current : first;
}

const char *saved_symbols_file(const struct saved_symbols *saved, uint64_t offset)
{
	const struct image_symbol *symbol = symbol_at(saved, offset, INT64_MAX);

	return symbol ? symbol->file : NULL;
}

bool saved_symbols_find(const struct saved_symbols *saved, uint64_t offset, int64_t time,
			struct function *ret)
{
	const struct image_symbol *symbol = symbol_at(saved, offset, time);

	if (!symbol)
		return false;
	*ret = (struct function){ symbol->name, symbol->offset, symbol->size };
	return true;
}
