#include "daemon/worker/named_code.h"

enum {
	MOST_NAMES = 1000000
};

struct unnamed_frame {
	uint64_t key; /* the address */
	uint32_t id;
};

bool named_code_add(struct named_code *code, uint64_t start, uint64_t size, const char *name,
		    int64_t time)
{
	const struct mapping *known = addrspace_find(&code->names, start);

	if (known && known->start == start && known->end == start + size &&
	    streq(((struct image_symbol *)known->owner)->name, name))
		return true;
	if (code->names_added == MOST_NAMES)
		return false;
	code->names_added++;

	struct image_symbol *symbol = arena_alloc(&code->arena, sizeof(*symbol));
	/* No two share a time, so a frame's time picks out its name. */
	code->latest = MAX(time, code->latest + 1);
	*symbol = (struct image_symbol){ start, size, arena_strdup(&code->arena, name),
					 code->latest, NULL };
	addrspace_map(&code->names, &(struct mapping){ start, start + size, 0, symbol });
	return true;
}

static void store_name(const struct named_code *code, struct tally *tally,
		       const struct image_symbol *symbol)
{
	tally_symbol(tally, &(struct symbol_row){ code->image, symbol->offset, symbol->size,
						  symbol->name, symbol->since, NULL });
}

uint32_t named_code_frame(struct named_code *code, struct tally *tally, uint64_t address,
			  int64_t time)
{
	const struct mapping *named = addrspace_find(&code->names, address);
	struct frame_row row = { code->image, address, time };
	bool added;

	if (named) {
		const struct image_symbol *symbol = named->owner;

		row.time = symbol->since;
		uint32_t id = tally_frame(tally, &row, &added);
		if (added)
			store_name(code, tally, symbol);
		return id;
	}
	if (!code->unnamed.key_size)
		code->unnamed = TABLE_OF(struct unnamed_frame);

	struct unnamed_frame *frame = table_insert(&code->unnamed, &address, NULL);
	if (!frame->id)
		frame->id = tally_frame(tally, &row, NULL);
	return frame->id;
}

void named_code_catch_up(struct named_code *code, struct tally *tally)
{
	for (size_t i = code->unnamed.count; i--;) {
		uint64_t address = ((struct unnamed_frame *)table_at(&code->unnamed, i))->key;
		const struct mapping *named = addrspace_find(&code->names, address);

		if (!named)
			continue;
		store_name(code, tally, named->owner);
		table_remove(&code->unnamed, &address);
	}
}

void named_code_free(struct named_code *code)
{
	addrspace_free(&code->names);
	arena_free(&code->arena);
	table_free(&code->unnamed);
}
