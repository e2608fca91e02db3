#include "lib/store/batch.h"

#include "lib/store/schema.h"

/*
 * A row is its table's number in a byte, then each column: a number as it is in memory, and a
 * string as a byte that says whether there is one, then the text and its NUL.
 */

static void put(struct batch *batch, const void *data, size_t size)
{
	vec_reserve(&batch->bytes, size);
	memcpy(batch->bytes.items + batch->bytes.count, data, size);
	batch->bytes.count += size;
}

static size_t number_size(const struct column *column)
{
	return column->type == COLUMN_I64 ? sizeof(int64_t) : sizeof(uint32_t);
}

uint32_t batch_add(struct batch *batch, enum store_table table, const void *row)
{
	vec_push(&batch->bytes, (uint8_t)table);
	for (const struct column *column = store_schema[table].columns; column->name; column++) {
		if (column->type != COLUMN_TEXT) {
			put(batch, column_in(column, row), number_size(column));
			continue;
		}

		const char *text = *(const char **)column_in(column, row);
		vec_push(&batch->bytes, text != NULL);
		if (text)
			put(batch, text, strlen(text) + 1);
	}
	return ++batch->sizes.rows[table];
}

static bool take_column(struct batch_cursor *cursor, const struct column *column, void *row)
{
	size_t left = (size_t)(cursor->end - cursor->next);

	if (column->type != COLUMN_TEXT) {
		if (left < number_size(column))
			return false;
		memcpy(column_in(column, row), cursor->next, number_size(column));
		cursor->next += number_size(column);
		return true;
	}
	if (!left)
		return false;

	const char **text = column_in(column, row);
	*text = NULL;
	if (!*cursor->next++)
		return true;

	const uint8_t *nul = memchr(cursor->next, 0, left - 1);
	if (!nul)
		return false;
	*text = (const char *)cursor->next;
	cursor->next = nul + 1;
	return true;
}

bool batch_next(struct batch_cursor *cursor, enum store_table *ret_table, union store_row *ret)
{
	if (cursor->next == cursor->end || cursor->damaged)
		return false;

	enum store_table table = *cursor->next++;
	cursor->damaged = true;
	if (table >= STORE_TABLE_COUNT)
		return false;
	for (const struct column *column = store_schema[table].columns; column->name; column++)
		if (!take_column(cursor, column, ret))
			return false;
	if (!schema_row_is_valid(table, ret, &cursor->sizes))
		return false;
	cursor->damaged = false;
	cursor->sizes.rows[table]++;
	*ret_table = table;
	return true;
}
