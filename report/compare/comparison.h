/* Two sets of sessions side by side, in amounts and not in shares.  One thread owns a comparison.
 */
#ifndef SONDE_COMPARISON_H
#define SONDE_COMPARISON_H

#include <stdio.h>

#include "report/compare/estimate.h"
#include "report/load.h"

enum compared_side {
	BEFORE,
	AFTER,
};

struct compared_function {
	const char *key; /* its name */
	struct tally_of_runs tallies[2];
	struct change change;

	double in_this_run;
	const struct profile_sample *last_sample; /* that was added, for recursion to count once */
};

struct comparison {
	bool inclusive;	   /* a function's amount has that of its callees */
	double fail_above; /* a percentage; negative for no limit */

	/* Results.  The strings belong to the comparison. */
	const char *event;
	const char *unit; /* "seconds" wherever the event measures time */
	bool is_cpu_time;
	const char *targets[2];
	size_t runs[2];
	bool sampled_alike; /* so the two sides' counts of samples can be compared as they are */
	struct compared_function total;
	VEC(struct compared_function) functions; /* the greatest change first */
	string_vec caveats;
	struct strset strings;
};

/*
 * Each session that a spec selects is one run of its side.  The caller sets the first two members,
 * zeroes the rest, and releases them with comparison_free(), after an error too.
 */
struct error *comparison_make(struct comparison *comparison, const struct profile_request *request,
			      const struct profile_spec *before, const struct profile_spec *after);
void comparison_free(struct comparison *comparison);

/* Whether the total grew by more than fail_above, and by more than the noise explains. */
bool comparison_fails(const struct comparison *comparison);

void comparison_print_text(FILE *out, const struct comparison *comparison, size_t most_functions);
void comparison_print_json(FILE *out, const struct comparison *comparison);

#endif
