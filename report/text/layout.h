/* What OProfile's text layouts have in common: the header, percentages and padded cells. */
#ifndef SONDE_LAYOUT_H
#define SONDE_LAYOUT_H

#include "report/columns.h"

/* The lines that name the CPU, the events and the columns, each after a prefix. */
void layout_header(FILE *out, const struct columns *columns, const char *prefix);

/* What a column's values are, in a word: "samples", or the unit of a weighted event.  Borrowed. */
const char *layout_value_title(const struct columns *columns, size_t column);

struct percent_text {
	char text[32];
};

/* Seven characters. */
struct percent_text layout_percent(double percentage);

/* A part's share in one column, or a dash if the column's event was never counted. */
struct percent_text layout_share(const struct columns *columns, size_t column, uint64_t part,
				 uint64_t whole);

/* A line of left-aligned cells.  Set out and leave the rest at zero. */
struct cells {
	FILE *out;
	size_t owed; /* the blanks that end the last cell, written only if another follows */
};

/* The text is quoted for a terminal, and never cut. */
void cells_put(struct cells *cells, size_t width, const char *text);
void cells_format(struct cells *cells, size_t width, const char *format, ...) _printf_(3, 4);
void cells_end_line(struct cells *cells);

#endif
