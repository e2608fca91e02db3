#include "trace/tree/histogram.h"

#include <inttypes.h>

enum {
	BAR_WIDTH = 50,
	LOG_ZERO = LOG_BUCKETS / 2,
	MARGIN = 2, /* empty rows around the used ones */
};

unsigned histogram_bucket(const struct histogram_shape *shape, int64_t value)
{
	if (shape->kind == HISTOGRAM_LINEAR) {
		if (value < shape->low)
			return 0;

		uint64_t steps = ((uint64_t)value - (uint64_t)shape->low) / (uint64_t)shape->step;
		return 1 + (unsigned)MIN(steps, shape->bucket_count - 2);
	}
	if (value == 0)
		return LOG_ZERO;

	unsigned bits = 64 - __builtin_clzll(value < 0 ? -(uint64_t)value : (uint64_t)value);
	return value < 0 ? LOG_ZERO - bits : LOG_ZERO + bits;
}

static int64_t linear_bound(const struct histogram_shape *shape, int steps)
{
	return (int64_t)((uint64_t)shape->low + (uint64_t)shape->step * steps);
}

static int64_t log_bound(int bucket)
{
	if (bucket == LOG_ZERO)
		return 0;

	uint64_t magnitude = UINT64_C(1) << (abs(bucket - LOG_ZERO) - 1);
	return (int64_t)(bucket < LOG_ZERO ? -magnitude : magnitude);
}

static int width_of(int64_t number)
{
	return snprintf(NULL, 0, "%" PRId64, number);
}

static void write_label(FILE *out, const struct histogram_shape *shape, int bucket, int width)
{
	const char *sign = "";
	int64_t bound;

	if (shape->kind == HISTOGRAM_LOG) {
		bound = log_bound(bucket);
	} else if (bucket == 0) {
		sign = "<";
		bound = shape->low;
	} else if (bucket == (int)shape->bucket_count - 1) {
		sign = ">";
		bound = linear_bound(shape, bucket - 2);
	} else {
		bound = linear_bound(shape, bucket - 1);
	}
	fprintf(out, "%*s%" PRId64 " |", MAX(0, width - width_of(bound)), sign, bound);
}

struct rows {
	int first, last;
	int label_width;
	uint64_t largest;
};

static struct rows choose_rows(const struct histogram_shape *shape, const uint64_t *counts)
{
	int end = (int)shape->bucket_count - 1;
	bool is_log = shape->kind == HISTOGRAM_LOG;
	struct rows rows = { .first = -1 };

	for (int i = 0; i <= end; i++) {
		if (!counts[i])
			continue;
		if (rows.first < 0)
			rows.first = i;
		rows.last = i;
		rows.largest = MAX(rows.largest, counts[i]);
	}
	if (rows.first < 0)
		rows.first = rows.last = is_log ? LOG_ZERO : 1;

	int lowest = is_log ? (rows.first >= LOG_ZERO ? LOG_ZERO : 0) : !counts[0];
	rows.first = MAX(rows.first - MARGIN, lowest);
	rows.last = MIN(rows.last + MARGIN, is_log || counts[end] ? end : end - 1);
	if (is_log)
		rows.label_width =
			MAX(width_of(log_bound(rows.first)), width_of(log_bound(rows.last)));
	else
		rows.label_width = MAX(width_of(shape->low) + !!counts[0],
				       width_of(linear_bound(shape, rows.last)) + !!counts[end]);
	rows.label_width = MAX(rows.label_width, (int)strlen("value"));
	return rows;
}

static bool is_omitted(const uint64_t *counts, const struct rows *rows, int bucket, int elision)
{
	if (elision < 0)
		return false;
	for (int i = MAX(rows->first, bucket - elision); i <= MIN(rows->last, bucket + elision);
	     i++)
		if (counts[i])
			return false;
	return rows->largest > 0;
}

void histogram_write(FILE *out, const struct histogram_shape *shape, const uint64_t *counts,
		     int64_t elision)
{
	struct rows rows = choose_rows(shape, counts);
	uint64_t scale = MAX(1, (rows.largest + BAR_WIDTH - 1) / BAR_WIDTH);
	char dashes[BAR_WIDTH], bar[BAR_WIDTH];
	bool omitting = false;

	memset(dashes, '-', BAR_WIDTH);
	memset(bar, '@', BAR_WIDTH);
	fprintf(out, "%*s |%.*s count\n", rows.label_width, "value", BAR_WIDTH, dashes);
	for (int i = rows.first; i <= rows.last; i++) {
		bool omitted = is_omitted(counts, &rows, i, (int)elision);

		if (omitted && !omitting)
			fprintf(out, "%*s ~\n", rows.label_width, "");
		omitting = omitted;
		if (omitted)
			continue;
		write_label(out, shape, i, rows.label_width);
		fprintf(out, "%-*.*s %*" PRIu64 "\n", BAR_WIDTH, (int)(counts[i] / scale), bar,
			width_of((int64_t)rows.largest), counts[i]);
	}
	putc('\n', out);
}
