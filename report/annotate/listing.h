/* What annotated source and annotated assembly have in common.  Not locked. */
#ifndef SONDE_LISTING_H
#define SONDE_LISTING_H

#include "report/annotate/annotate.h"

/* A function's samples in all applications. */
struct listed_function {
	const struct profile_function *key;
	const struct profile_image *image;
	uint64_t *values;
	VEC(struct symbol_address) addresses; /* in order; one may be there several times */
};

/* The pointers are borrowed. */
struct listing {
	const struct symbol_table *table;
	const struct columns *columns;
	const struct annotate_options *options;
	struct table functions; /* of struct listed_function, the hottest first; not searchable */
	struct arena arena;
};

struct listing listing_of(const struct symbol_table *table, const struct annotate_options *options);
void listing_free(struct listing *listing);

/* interpretation is whole lines. */
void listing_write_banner(FILE *out, const struct listing *listing, const char *interpretation);

/* Each column's value and share. */
void listing_write_values(FILE *out, const struct listing *listing, const uint64_t *values);

/* Up to the colon.  Blank if values is NULL or all zero. */
void listing_write_margin(FILE *out, const struct listing *listing, const uint64_t *values);

/* The comment that ends a function's first line. */
void listing_write_total(FILE *out, const struct listing *listing,
			 const struct listed_function *function);

/* Warns if the file changed after the image was built, and so may have other lines. */
void listing_check_age(const struct source_file *file, const struct profile_image *image);

/* Samples that cannot be shown, for one reason.  A zeroed one is empty. */
struct omission {
	uint64_t samples;
	struct strset names; /* of where they fell */
};

void omission_add(struct omission *omission, const struct listing *listing, const char *name,
		  const uint64_t *values);
void omission_free(struct omission *omission);

/* "P% of the samples cannot be shown: REASON NAMES", or NULL if there are none. */
struct error *omission_explain(const struct omission *omission, const struct listing *listing,
			       const char *reason, const char *remedy);

#endif
