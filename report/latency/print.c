/* The lengths of calls as a histogram with percentiles, and the slowest calls. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/quote.h"
#include "report/export/json_text.h"
#include "report/hits.h"
#include "report/latency/calls.h"

enum {
	BAR_WIDTH = 40,
	BUCKET_COUNT = 3 * 18,
};

static const unsigned percentiles[] = { 50, 90, 99 };

struct time_text {
	char text[32];
};

static struct time_text time_text(double nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct time_text result;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_SIZE(units) && nanoseconds >= 999.5; unit++)
		nanoseconds /= 1000;
	snprintf(result.text, sizeof(result.text), nanoseconds < 999.5 ? "%.3g %s" : "%.0f %s",
		 nanoseconds, units[unit]);
	return result;
}

/* By nearest rank, so it is the length of a real call. */
static int64_t percentile(const struct calls *calls, unsigned rank)
{
	return calls->lengths.items[(calls->lengths.count * rank + 99) / 100 - 1];
}

static double sum_of(const struct calls *calls)
{
	double sum = 0;

	vec_for_each(length, &calls->lengths)
		sum += (double)*length;
	return sum;
}

/* 0, 2, 5, 10, 20, 50... */
static int64_t bucket_start(size_t bucket)
{
	int64_t start = (int64_t[]){ 1, 2, 5 }[bucket % 3];

	for (size_t i = 0; i < bucket / 3; i++)
		start *= 10;
	return bucket ? start : 0;
}

struct buckets {
	uint64_t counts[BUCKET_COUNT], fullest;
	size_t first, last;
};

static struct buckets fill_buckets(const struct calls *calls)
{
	struct buckets buckets = { 0 };

	vec_for_each(length, &calls->lengths) {
		while (buckets.last + 1 < BUCKET_COUNT && *length >= bucket_start(buckets.last + 1))
			buckets.last++;
		if (length == calls->lengths.items)
			buckets.first = buckets.last;
		buckets.counts[buckets.last]++;
		buckets.fullest = MAX(buckets.fullest, buckets.counts[buckets.last]);
	}
	return buckets;
}

static void print_histogram(FILE *out, const struct calls *calls)
{
	const struct buckets buckets = fill_buckets(calls);

	fprintf(out, "%8s %8s %10s\n", "from", "below", "calls");
	for (size_t bucket = buckets.first; bucket <= buckets.last; bucket++) {
		uint64_t count = buckets.counts[bucket];

		fprintf(out, "%8s %8s %10" PRIu64 "%s",
			time_text((double)bucket_start(bucket)).text,
			time_text((double)bucket_start(bucket + 1)).text, count, count ? "  " : "");
		for (uint64_t i = 0; i * buckets.fullest < count * BAR_WIDTH; i++)
			fputc('#', out);
		fputc('\n', out);
	}
}

static void print_call(FILE *out, const struct profile *profile, const struct timed_call *call)
{
	const struct profile_thread *thread = &profile->threads.items[call->thread];
	_cleanup_vec_ profile_call_vec stack = { 0 };

	fprintf(out, "\n%s at %.3f s in ", time_text((double)call->length).text,
		(double)(call->start - profile->start) / NS_PER_SECOND);
	quote_terminal(out, thread->comm);
	fprintf(out, " %u/%u", thread->pid, thread->tid);
	hits_print_arguments(out, call->arguments);
	hits_print_arguments(out, call->result);
	fputc('\n', out);
	profile_expand_stack(profile, call->stack, &stack);
	for (size_t i = stack.count; i-- > 0;)
		hits_print_call(out, &stack.items[i]);
}

void calls_print_text(FILE *out, const struct calls *calls)
{
	size_t count = calls->lengths.count;
	double sum = sum_of(calls);

	fprintf(out, "%zu call%s, %s in all, mean %s\n", count, count == 1 ? "" : "s",
		time_text(sum).text, time_text(sum / (double)count).text);
	fprintf(out, "min %s", time_text((double)calls->lengths.items[0]).text);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		fprintf(out, ", p%u %s", percentiles[i],
			time_text((double)percentile(calls, percentiles[i])).text);
	fprintf(out, ", max %s\n\n", time_text((double)*vec_last(&calls->lengths)).text);
	print_histogram(out, calls);
	if (calls->slowest.count)
		fputs("\nThe slowest calls:\n", out);
	vec_for_each(call, &calls->slowest)
		print_call(out, calls->profile, call);
}

static void write_call(struct json *json, const struct profile *profile,
		       const struct timed_call *call)
{
	const struct profile_thread *thread = &profile->threads.items[call->thread];
	_cleanup_vec_ profile_call_vec stack = { 0 };

	json_open_row(json);
	json_number(json, "length", (uint64_t)call->length);
	json_number(json, "time", (uint64_t)call->start);
	json_string(json, "comm", thread->comm);
	json_number(json, "pid", thread->pid);
	json_number(json, "tid", thread->tid);
	fprintf(json->out, ",\"args\":%s,\"result\":%s", call->arguments, call->result);
	json_open(json, "stack", '[');
	profile_expand_stack(profile, call->stack, &stack);
	for (size_t i = stack.count; i-- > 0;)
		json_string(json, NULL, stack.items[i].function->name);
	json_close(json, ']');
	json_close(json, '}');
}

static void write_histogram(struct json *json, const struct calls *calls)
{
	const struct buckets buckets = fill_buckets(calls);

	json_open(json, "histogram", '[');
	for (size_t bucket = buckets.first; bucket <= buckets.last; bucket++) {
		json_open_row(json);
		json_number(json, "from", (uint64_t)bucket_start(bucket));
		json_number(json, "below", (uint64_t)bucket_start(bucket + 1));
		json_number(json, "calls", buckets.counts[bucket]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void calls_print_json(FILE *out, const struct calls *calls)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "unit", "nanoseconds");
	json_number(&json, "calls", calls->lengths.count);
	json_number(&json, "without_return", calls->unfinished);
	json_number(&json, "without_entry", calls->unbegun);
	json_number(&json, "lost", profile_samples_lost(calls->profile));
	json_real(&json, "sum", sum_of(calls));
	json_number(&json, "min", (uint64_t)calls->lengths.items[0]);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		_cleanup_free_ char *key = xformat("p%u", percentiles[i]);

		json_number(&json, key, (uint64_t)percentile(calls, percentiles[i]));
	}
	json_number(&json, "max", (uint64_t)*vec_last(&calls->lengths));
	write_histogram(&json, calls);
	json_open(&json, "slowest", '[');
	vec_for_each(call, &calls->slowest)
		write_call(&json, calls->profile, call);
	json_close(&json, ']');
	json_close(&json, '}');
	fputc('\n', out);
}
