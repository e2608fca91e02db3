/* Applies a profile spec to the counts of one session.  Not locked. */
#ifndef SONDE_SELECTION_H
#define SONDE_SELECTION_H

#include "lib/store/reader.h"
#include "report/spec.h"

/* Set the first five members and leave the rest at zero.  The pointers are borrowed. */
struct selection {
	const struct profile_spec *spec;
	const struct store_contents *contents;
	int64_t start;	   /* what times in the spec are counted from */
	uint32_t separate; /* enum separate_flags */
	bool exclude_dependent;

	/* The verdict on each row, so that a count costs no comparing of names. */
	VEC(bool) events, slices, threads, cgroups;
	VEC(struct image_verdict) images;
	bool by_image;
};

/* Judges the rows that the contents gained since the last call. */
void selection_extend(struct selection *selection);

enum selection_verdict {
	SELECTED,
	NOT_SELECTED,
	SELECTED_IF_SEPARATED, /* it fell in a library or the kernel, under a selected program */
};

/* A count without a slice is at any time. */
enum selection_verdict selection_judge(const struct selection *selection,
				       const struct count_row *count);

void selection_free(struct selection *selection);

#endif
