#include "trace/kernel/cell.h"

void encode_key(const struct home *home, const struct stored *entry, char *key)
{
	memset(key, 0, home->key_size);
	for (unsigned i = 0; i < entry->variable->key_count; i++) {
		const struct scalar *part = &entry->element.keys[i];
		uint32_t end = i + 1 < entry->variable->key_count ? home->key_offsets[i + 1]
								  : home->key_size;

		if (entry->variable->key_types[i] == TYPE_STRING)
			strncpy(key + home->key_offsets[i], part->text,
				end - home->key_offsets[i] - 1);
		else
			memcpy(key + home->key_offsets[i], &part->number, sizeof(part->number));
	}
}

void decode_key(const struct home *home, const struct variable *array, const char *key,
		struct scalar ret[MAX_KEYS])
{
	for (unsigned i = 0; i < array->key_count; i++) {
		ret[i].text = key + home->key_offsets[i];
		memcpy(&ret[i].number, ret[i].text, sizeof(ret[i].number));
	}
}

void encode_cell(const struct home *home, const struct variable *variable,
		 const struct element *element, struct cell *cell)
{
	memset(cell, 0, home->cell_size);

	const struct stats *stats = &element->stats;
	if (variable->type == TYPE_STRING) {
		strncpy((char *)cell + CELL_VALUE, element->value.text,
			home->cell_size - CELL_VALUE - 1);
	} else if (variable->type == TYPE_LONG) {
		cell->count = element->value.number;
	} else if (stats->count) {
		*cell = (struct cell){ .count = stats->count,
				       .sum = stats->sum,
				       .min = stats->min ^ CELL_MIN_CODE,
				       .max = stats->max ^ CELL_MAX_CODE,
				       .squares_low = (uint64_t)stats->squares,
				       .squares_high = (uint64_t)(stats->squares >> 64) };
		if (stats->buckets)
			memcpy(cell->buckets, stats->buckets, home->cell_size - sizeof(*cell));
	}
}

void add_cell(const struct home *home, struct stored *entry, struct cell *cell)
{
	struct element *element = &entry->element;

	if (entry->variable->type == TYPE_STRING) {
		((char *)cell)[home->cell_size - 1] = '\0';
		entry_set_text(entry, (char *)cell + CELL_VALUE);
	} else if (entry->variable->type == TYPE_LONG) {
		element->value.number = (int64_t)((uint64_t)element->value.number + cell->count);
	} else {
		struct stats stats = { cell->count,
				       cell->sum,
				       (int64_t)(cell->min ^ CELL_MIN_CODE),
				       (int64_t)(cell->max ^ CELL_MAX_CODE),
				       (unsigned __int128)cell->squares_high << 64 |
					       cell->squares_low,
				       cell->buckets };

		stats_merge(&element->stats, &stats, entry->variable->histogram.bucket_count);
	}
}

static void merge_extreme(uint64_t *shared, uint64_t seen, uint64_t wanted, bool had_samples)
{
	uint64_t now = seen;

	if (!had_samples && __atomic_compare_exchange_n(shared, &now, wanted, false,
							__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		return;
	for (now = *shared; now < wanted;)
		if (__atomic_compare_exchange_n(shared, &now, wanted, false, __ATOMIC_SEQ_CST,
						__ATOMIC_SEQ_CST))
			return;
}

void merge_difference(const struct variable *variable, struct cell *cell, const struct cell *seen,
		      const struct cell *wanted)
{
	if (variable->type == TYPE_STATS) {
		bool had_samples = cell->count != seen->count;
		uint64_t low = wanted->squares_low - seen->squares_low;
		uint64_t high = wanted->squares_high - seen->squares_high -
				(wanted->squares_low < seen->squares_low);

		merge_extreme(&cell->min, seen->min, wanted->min, had_samples);
		merge_extreme(&cell->max, seen->max, wanted->max, had_samples);
		high += __atomic_add_fetch(&cell->squares_low, low, __ATOMIC_SEQ_CST) < low;
		__atomic_add_fetch(&cell->squares_high, high, __ATOMIC_SEQ_CST);
		__atomic_add_fetch(&cell->sum, (uint64_t)wanted->sum - seen->sum, __ATOMIC_SEQ_CST);
		for (unsigned i = 0; i < variable->histogram.bucket_count; i++)
			__atomic_add_fetch(&cell->buckets[i], wanted->buckets[i] - seen->buckets[i],
					   __ATOMIC_SEQ_CST);
	}
	__atomic_add_fetch(&cell->count, (uint64_t)wanted->count - seen->count, __ATOMIC_SEQ_CST);
}

void subtract_cell(const struct variable *variable, struct cell *cell, const struct cell *part)
{
	if (variable->type == TYPE_STATS) {
		cell->squares_high -= part->squares_high + (cell->squares_low < part->squares_low);
		cell->squares_low -= part->squares_low;
		cell->sum = (int64_t)((uint64_t)cell->sum - part->sum);
		for (unsigned i = 0; i < variable->histogram.bucket_count; i++)
			cell->buckets[i] -= part->buckets[i];
	}
	cell->count = (int64_t)((uint64_t)cell->count - part->count);
}
