/* Inside the store: how the row structs map to SQL tables. */
#ifndef SONDE_SCHEMA_H
#define SONDE_SCHEMA_H

#include "lib/base/error.h"
#include "lib/store/rows.h"

enum {
	STORE_APPLICATION_ID = 0x736f6e64, /* "sond" */
	STORE_FORMAT = 1,
};

enum column_type {
	COLUMN_U32,
	COLUMN_I64, /* or uint64_t, with the same bits */
	COLUMN_TEXT,
	COLUMN_REFERENCE, /* uint32_t */
};

struct column {
	const char *name; /* NULL ends a list */
	size_t offset;
	enum column_type type;
	bool optional;		 /* 0 or NULL in the struct is NULL in SQL */
	enum store_table target; /* of a reference */
};

struct table_schema {
	const char *name;
	size_t row_size;
	const struct column *columns;
};

extern const struct table_schema store_schema[STORE_TABLE_COUNT];

static inline void *column_in(const struct column *column, const void *row)
{
	return (char *)row + column->offset;
}

/* Whether row, as the next of its table, has all that it must and refers only to rows that exist.
 */
bool schema_row_is_valid(enum store_table table, const void *row, const struct store_sizes *sizes);

/* The statements that make an empty session.  The caller frees these strings. */
char *schema_create_sql(void);

/* The table's columns without its id, with commas between. */
char *schema_column_list(enum store_table table);

#endif
