/* Between the store's elements and the kernel's keys and cells, whose sizes a home gives. */
#ifndef SONDE_TRACE_CELL_H
#define SONDE_TRACE_CELL_H

#include "trace/codegen/layout.h"
#include "trace/store/peer.h"

void encode_key(const struct home *home, const struct stored *entry, char *key);
void decode_key(const struct home *home, const struct variable *array, const char *key,
		struct scalar ret[MAX_KEYS]); /* texts point into key */
void encode_cell(const struct home *home, const struct variable *variable,
		 const struct element *element, struct cell *cell);

/* Adds a number or samples to entry, or gives it a text. */
void add_cell(const struct home *home, struct stored *entry, struct cell *cell);

/* Changes a cell by as much as wanted differs from seen, so what was added meanwhile stays. */
void merge_difference(const struct variable *variable, struct cell *cell, const struct cell *seen,
		      const struct cell *wanted);

/* For a cell that is not shared.  Its extremes stay. */
void subtract_cell(const struct variable *variable, struct cell *cell, const struct cell *part);

#endif
