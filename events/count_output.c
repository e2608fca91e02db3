#include "events/count_output.h"

#include <inttypes.h>

#include "events/metric.h"
#include "lib/base/clock.h"
#include "lib/base/quote.h"

/* The widths of ocount's columns. */
enum {
	OCOUNT_NAME_GAP = 9,
	OCOUNT_PLACE = 10,
	OCOUNT_COUNT = 25,
};

struct digits {
	char text[32];
};

/* 1,234,567, in any locale. */
static struct digits with_commas(uint64_t value)
{
	struct digits result = { "" };
	char plain[24], *next = result.text;
	int length = snprintf(plain, sizeof(plain), "%" PRIu64, value);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = plain[i];
	}
	return result;
}

static double seconds(int64_t ns)
{
	return (double)ns / NS_PER_SECOND;
}

static bool is_separated(const struct count_report *report)
{
	return report->counts.count && report->counts.items[0].place >= 0;
}

static int longest_label(const struct count_report *report)
{
	size_t longest = 0;

	vec_for_each(count, &report->counts)
		longest = MAX(longest, strlen(count->event->typed));
	return (int)longest;
}

static bool find_metric(const struct count_report *report, const struct count *count,
			struct metric *ret)
{
	/* A CPU's clock runs while it is idle too. */
	return metric_of(count, &report->counts, report->of_cpus ? 0 : report->length, ret);
}

static double in_scaled_unit(const struct count *count)
{
	return (double)count_value(count) * count->event->scale;
}

static void print_text_value(FILE *out, const struct count *count)
{
	const struct event *event = count->event;
	const char *about = count_is_estimate(count) ? "~" : "";
	_cleanup_free_ char *value = NULL;

	if (count_is_unknown(count))
		value = xstrdup("not counted");
	else if (event->scaled_unit)
		value = xformat("%s%.2f %s", about, in_scaled_unit(count), event->scaled_unit);
	else if (streq(event->unit, "nanoseconds"))
		value = xformat("%s%.2f ms", about, (double)count_value(count) / NS_PER_MS);
	else if (streq(event->unit, "microseconds"))
		value = xformat("%.2f ms", (double)count_value(count) / 1000);
	else
		value = xformat("%s%s", about, with_commas(count_value(count)).text);
	fprintf(out, "%18s  ", value);
}

static void print_text_row(FILE *out, const struct count_report *report, const struct count *count,
			   int width)
{
	_cleanup_free_ char *label = quoted_for_terminal(count->event->typed);
	_cleanup_free_ char *notes = NULL;
	struct metric metric;

	if (report->interval)
		fprintf(out, "%10.3f ", seconds(report->end));
	if (count->place >= 0)
		fprintf(out, "%s %-7d", report->of_cpus ? "CPU" : "thread", count->place);
	print_text_value(out, count);
	if (find_metric(report, count, &metric))
		append_format(&notes, "  %s%.2f%s%s", metric.estimate ? "~" : "", metric.value,
			      metric.unit[0] == '%' ? "" : " ", metric.unit);
	if (count_is_unknown(count))
		append_format(&notes, "  (it never got a counter)");
	else if (count_percent(count) < 99.9)
		append_format(&notes, "  (%scounted %.1f%% of the time)",
			      count_is_estimate(count) ? "estimate: " : "", count_percent(count));
	fprintf(out, "%-*s%s\n", notes ? width : 0, label, notes ? notes : "");
}

static void print_text(FILE *out, const struct count_report *report)
{
	int width = longest_label(report);

	if (report->interval <= 1) {
		fputs("Counts for ", out);
		quote_terminal(out, report->target);
		if (report->interval)
			fputs(", by seconds from the start:\n", out);
		else
			fprintf(out, ", over %.3f seconds:\n", seconds(report->length));
	}
	vec_for_each(count, &report->counts)
		print_text_row(out, report, count, width);
}

/* The value in its unit, or absent where nothing is known. */
static void print_exact_value(FILE *out, const struct count *count, const char *absent)
{
	if (count_is_unknown(count))
		fputs(absent, out);
	else if (count->event->scaled_unit)
		fprintf(out, "%.9g", in_scaled_unit(count));
	else
		fprintf(out, "%" PRIu64, count_value(count));
}

static const char *unit_of(const struct event *event)
{
	return event->scaled_unit ? event->scaled_unit : event->unit;
}

static void print_csv(FILE *out, const struct count_report *report)
{
	if (report->interval <= 1)
		fputs("seconds,cpu,tid,event,count,unit,estimate,percent_counted,metric,metric_unit\n",
		      out);
	vec_for_each(count, &report->counts) {
		struct metric metric;

		fprintf(out, "%.6f,", seconds(report->end));
		if (count->place >= 0)
			fprintf(out, report->of_cpus ? "%d,," : ",%d,", count->place);
		else
			fputs(",,", out);
		quote_csv(out, count->event->typed);
		fputc(',', out);
		print_exact_value(out, count, "");
		fputc(',', out);
		quote_csv(out, unit_of(count->event));
		fprintf(out, ",%d,%.2f,", count_is_estimate(count), count_percent(count));
		if (find_metric(report, count, &metric))
			fprintf(out, "%.4f,%s\n", metric.value, metric.unit);
		else
			fputs(",\n", out);
	}
}

static void print_json_count(FILE *out, const struct count_report *report,
			     const struct count *count)
{
	struct metric metric;

	fputs("{\"event\":", out);
	quote_json(out, count->event->typed);
	if (count->place >= 0)
		fprintf(out, ",\"%s\":%d", report->of_cpus ? "cpu" : "tid", count->place);
	fputs(",\"count\":", out);
	print_exact_value(out, count, "null");
	fputs(",\"unit\":", out);
	quote_json(out, unit_of(count->event));
	fprintf(out,
		",\"estimate\":%s,\"raw_count\":%" PRIu64 ",\"enabled_ns\":%" PRIu64
		",\"running_ns\":%" PRIu64,
		count_is_estimate(count) ? "true" : "false", count->raw, count->enabled,
		count->running);
	if (find_metric(report, count, &metric))
		fprintf(out, ",\"metric\":{\"value\":%.6g,\"unit\":\"%s\",\"estimate\":%s}",
			metric.value, metric.unit, metric.estimate ? "true" : "false");
	fputc('}', out);
}

static void print_json(FILE *out, const struct count_report *report)
{
	fputs("{\"target\":", out);
	quote_json(out, report->target);
	fprintf(out, ",\"time\":%.6f,\"seconds\":%.6f,\"counts\":[", seconds(report->unix_time),
		seconds(report->length));
	vec_for_each(count, &report->counts) {
		if (count != report->counts.items)
			fputc(',', out);
		print_json_count(out, report, count);
	}
	fputs("]}\n", out);
}

static void print_ocount_percent(FILE *out, const struct count *count)
{
	if (count_is_unknown(count))
		fputs("Event not counted\n", out);
	else
		fprintf(out, "%.2f\n", count_percent(count));
}

static void print_ocount_heading(FILE *out, const struct count_report *report)
{
	bool scaled = false;

	vec_for_each(count, &report->counts)
		scaled |= count_is_estimate(count);
	if (report->interval)
		fprintf(out, "\nCurrent time (seconds since epoch): %" PRId64 "\n",
			report->unix_time / NS_PER_SECOND);
	if (report->length < NS_PER_SECOND)
		fprintf(out, "\nEvents were actively counted for %" PRId64 " nanoseconds.\n",
			report->length);
	else
		fprintf(out, "\nEvents were actively counted for %.1f seconds.\n",
			seconds(report->length));
	fprintf(out, "Event counts (%s) for ", scaled ? "scaled" : "actual");
	quote_terminal(out, report->target);
	fputs(":\n", out);
}

static void print_ocount(FILE *out, const struct count_report *report)
{
	int width = longest_label(report) + OCOUNT_NAME_GAP;

	print_ocount_heading(out, report);
	fprintf(out, "\t%-*s", width, "Event");
	if (is_separated(report))
		fprintf(out, "%-*s", OCOUNT_PLACE, report->of_cpus ? "CPU" : "Task ID");
	fprintf(out, "%-*s%% time counted\n", OCOUNT_COUNT, "Count");
	vec_for_each(count, &report->counts) {
		_cleanup_free_ char *label = quoted_for_terminal(count->event->typed);

		fprintf(out, "\t%-*s", width, label);
		if (count->place >= 0)
			fprintf(out, "%-*d", OCOUNT_PLACE, count->place);
		fprintf(out, "%-*s", OCOUNT_COUNT, with_commas(count_value(count)).text);
		print_ocount_percent(out, count);
	}
}

static void print_brief(FILE *out, const struct count_report *report)
{
	if (report->interval)
		fprintf(out, "timestamp,%" PRId64 "\n", report->unix_time / NS_PER_SECOND);
	vec_for_each(count, &report->counts) {
		if (count->place >= 0)
			fprintf(out, "%d,", count->place);
		quote_csv(out, count->event->typed);
		fprintf(out, ",%" PRIu64 ",", count_value(count));
		print_ocount_percent(out, count);
	}
}

void count_report_print(FILE *out, const struct count_report *report, enum count_format format)
{
	static void (*const printers[])(FILE *, const struct count_report *) = {
		[COUNT_FORMAT_TEXT] = print_text,   [COUNT_FORMAT_CSV] = print_csv,
		[COUNT_FORMAT_JSON] = print_json,   [COUNT_FORMAT_OCOUNT] = print_ocount,
		[COUNT_FORMAT_BRIEF] = print_brief,
	};

	printers[format](out, report);
}
