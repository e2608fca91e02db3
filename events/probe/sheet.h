/*
 * Texts by name, in order of arrival, and rows of fields within a text.  A zeroed sheet is empty.
 * Not locked.
 */
#ifndef SONDE_PROBE_SHEET_H
#define SONDE_PROBE_SHEET_H

#include "lib/base/strset.h"
#include "lib/base/vec.h"

struct sheet {
	struct strset keys;
	string_vec texts; /* by the number of the key; NULL where one was only looked for */
};

/* Copies both. */
void sheet_put(struct sheet *sheet, const char *key, const char *text);

/* Borrowed; NULL if there is none. */
const char *sheet_get(struct sheet *sheet, const char *key);

void sheet_free(struct sheet *sheet);

/*
 * A row is written if it has no input, and read otherwise, by the same calls.  Fields that are
 * missing read as 0 or NULL, and further ones are ignored, so a row may grow at its end.
 */
struct row {
	const char *input;
	struct arena *arena; /* for the texts that are read */
	char *output;	     /* the owner frees it */
};

void row_text(struct row *row, const char **text);
int64_t row_number(struct row *row, int64_t number);

/* For a variable of any integer type. */
#define row_field(row, field) ((field) = (__typeof__(field))row_number(row, (int64_t)(field)))

#endif
