/* A profile summed by application and function, which the tables, XML and annotations show. */
#ifndef SONDE_SYMBOL_TABLE_H
#define SONDE_SYMBOL_TABLE_H

#include "report/columns.h"

enum symbol_order {
	ORDER_SAMPLE,
	ORDER_IMAGE,
	ORDER_APPLICATION,
	ORDER_SYMBOL,
	ORDER_DEBUG,
	ORDER_ADDRESS,
	ORDER_INCLUSIVE,
	ORDER_COUNT,
};

/* All may be zero. */
struct symbol_rules {
	string_vec included, excluded; /* names or globs */
	double threshold;	       /* a percentage */
	VEC(enum symbol_order) order;  /* those that are not listed break ties */
	bool reverse;
	bool addresses;
	bool inclusive;	    /* needs PROFILE_CALLERS */
	bool arcs;	    /* likewise */
	bool lump_nameless; /* an image without symbols is one row, even if it has bounds */
};

void symbol_rules_free(struct symbol_rules *rules);

/* Each array of values has one for each column. */
struct symbol_address {
	const struct profile_frame *frame;
	uint64_t *values;
};

int symbol_address_compare(const void *a, const void *b);

/* A sample counts once for an arc, however often its stack has it. */
struct symbol_arc {
	const struct report_symbol *other;
	uint64_t *values;
	bool is_self; /* stands among the callees for the function's own samples */
};

typedef VEC(struct symbol_arc) arc_vec;

struct report_symbol {
	const char *name;
	const struct profile_function *function;
	const struct profile_image *application, *image;
	uint64_t *values, *inclusive;
	VEC(struct symbol_address) addresses; /* in order */
	arc_vec callers, callees;	      /* the fewest samples first; the most first */

	/* In a difference: the share before, in percent for each column; NULL if it is new. */
	double *old_shares;
	bool gone; /* it is only in the old profile, whose values these are */

	bool wanted, hidden;			  /* by the lists of names and the threshold */
	const struct profile_sample *last_sample; /* that was added to inclusive */
};

typedef VEC(struct report_symbol *) symbol_vec;

/* Borrows the columns and the rules. */
struct symbol_table {
	const struct columns *columns;
	const struct symbol_rules *rules;
	symbol_vec rows;  /* those to show, in order */
	uint64_t *totals; /* what shares are of */
	symbol_vec all;
	struct arena arena;
};

/* Sums, and leaves rows empty.  The caller releases *ret with symbol_table_free(). */
void symbol_table_sum(const struct columns *columns, const struct symbol_rules *rules,
		      struct symbol_table *ret);

/* Fails if the lists of names leave no symbol. */
struct error *symbol_table_check_names(const struct symbol_table *table);

/* Says that nothing reaches the threshold. */
struct error *symbol_table_threshold_error(const struct symbol_table *table);

/* Fills rows.  Fails if the rules leave none. */
struct error *symbol_table_choose(struct symbol_table *table);

/* In place of symbol_table_choose().  Adds the rows that only old has, which then outlives table.
 */
struct error *symbol_table_compare(struct symbol_table *table, const struct symbol_table *old);

/* Accepts a zeroed table. */
void symbol_table_free(struct symbol_table *table);

#endif
