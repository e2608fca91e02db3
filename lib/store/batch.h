/*
 * Rows on their way to a session, packed into bytes that can cross between processes.
 * Not locked: one thread owns a batch.
 */
#ifndef SONDE_BATCH_H
#define SONDE_BATCH_H

#include "lib/base/vec.h"
#include "lib/store/rows.h"

struct batch {
	VEC(uint8_t) bytes;
	struct store_sizes sizes; /* of the session once this batch is in it */
};

/* Copies row, a struct of that table's type, with its strings.  Returns the id that it will have.
 */
uint32_t batch_add(struct batch *batch, enum store_table table, const void *row);

/* Walks packed rows, which are not trusted.  Set the three members and leave the last at zero. */
struct batch_cursor {
	const uint8_t *next, *end;
	struct store_sizes sizes; /* of the session before the next row */
	bool damaged;		  /* the walk ended at a row that is malformed or refers to none */
};

/* False at the end.  The row's strings point into the bytes. */
bool batch_next(struct batch_cursor *cursor, enum store_table *ret_table, union store_row *ret);

#endif
