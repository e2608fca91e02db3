/* Histograms: which bucket takes a value, and the table that prints. */
#ifndef SONDE_TRACE_HISTOGRAM_H
#define SONDE_TRACE_HISTOGRAM_H

#include "trace/tree/tree.h"

/*
 * Log: 64 for 0; 65 + k for 2^k to 2^(k+1) - 1; 63 - k for the negatives of those.
 * Linear: 0 below low; else 1 + (value - low) / step, unsigned, and at most bucket_count - 1.
 */
unsigned histogram_bucket(const struct histogram_shape *shape, int64_t value);

/* counts has shape->bucket_count items. */
void histogram_write(FILE *out, const struct histogram_shape *shape, const uint64_t *counts,
		     int64_t elision);

#endif
