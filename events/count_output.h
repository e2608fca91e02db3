/* Counts in the layouts of sonde stat and ocount. */
#ifndef SONDE_COUNT_OUTPUT_H
#define SONDE_COUNT_OUTPUT_H

#include "events/counters.h"

enum count_format {
	COUNT_FORMAT_TEXT,
	COUNT_FORMAT_CSV,
	COUNT_FORMAT_JSON,
	COUNT_FORMAT_OCOUNT,
	COUNT_FORMAT_BRIEF,
};

/* A whole run, or one of its intervals. */
struct count_report {
	const char *target; /* in words; borrowed */
	bool of_cpus;	    /* places are CPUs, not threads */
	unsigned interval;  /* its number from 1, or 0 for a whole run */
	int64_t length;	    /* in nanoseconds */
	int64_t end;	    /* in nanoseconds from the start of the run */
	int64_t unix_time;  /* of its end, in nanoseconds */
	count_vec counts;
};

void count_report_print(FILE *out, const struct count_report *report, enum count_format format);

#endif
