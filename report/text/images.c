/* The summary by application, with a nested table for the images that each depends on. */
#include <inttypes.h>

#include "lib/base/quote.h"
#include "report/text/layout.h"
#include "report/text/views.h"

enum {
	TITLE_WIDTH = 17
};

struct image_sum {
	/* The image is NULL in the sum for a whole application. */
	struct {
		const char *application, *image;
	} key;
	const struct profile_image *shown;
	uint64_t *values;
	const uint64_t *application_values;
	bool has_dependents;
};

struct summary {
	FILE *out;
	const struct columns *columns;
	const struct symbol_rules *rules;
	const struct text_style *style;
	struct table sums;
	struct arena arena;
};

static struct image_sum *sum_of(struct summary *summary, const struct profile_image *application,
				const struct profile_image *image)
{
	struct image_sum wanted = { .key = { application->image.path,
					     image ? image->image.path : NULL } };
	struct image_sum *sum = table_insert(&summary->sums, &wanted.key, NULL);

	if (!sum->values) {
		sum->shown = image ?: application;
		sum->values = columns_new_values(summary->columns, &summary->arena);
	}
	return sum;
}

static void add_sample(struct summary *summary, const struct profile_sample *sample)
{
	const struct profile *profile = summary->columns->profile;
	const struct profile_image *application =
		&profile->images.items[profile_application(profile, sample)];
	const struct profile_image *image =
		&profile->images.items[profile_leaf(profile, sample)->image];
	size_t column = columns_place(summary->columns, sample);

	struct image_sum *whole = sum_of(summary, application, NULL);
	uint64_t *whole_values = whole->values;
	whole->application_values = whole_values;
	whole->has_dependents |= image->image.path != application->image.path;

	struct image_sum *part = sum_of(summary, application, image);
	part->application_values = whole_values;
	part->values[column] += profile_value(profile, sample);
	whole_values[column] += profile_value(profile, sample);
}

/* Each application is followed by its images. */
static int compare_sums(const void *first, const void *second, void *context)
{
	const struct image_sum *a = first, *b = second;
	const struct summary *summary = context;
	int order;

	if (a->key.application != b->key.application)
		order = columns_compare(summary->columns, a->application_values,
					b->application_values)
				?: strcmp(a->key.application, b->key.application);
	else if (!a->key.image || !b->key.image)
		return COMPARE(a->key.image != NULL, b->key.image != NULL);
	else
		order = columns_compare(summary->columns, a->values, b->values)
				?: strcmp(a->key.image, b->key.image);
	return summary->rules->reverse ? -order : order;
}

static char *title_of(const struct columns *columns, size_t index)
{
	const struct column_key *key = &columns_at(columns, index)->key;
	const struct profile_event *event = columns_event(columns, index);

	if (columns->axes == AXIS_CPU)
		return xformat("cpu:%" PRIu32, key->cpu);
	if (columns->axes == AXIS_PROCESS)
		return xformat("tgid:%" PRIu32, key->pid);
	if (columns->axes == AXIS_THREAD)
		return xformat("tid:%" PRIu32, key->tid);
	if (!event->period)
		return xformat("%s:%" PRIu32 "Hz", event->name, event->frequency);
	return xformat("%s:%" PRIu64, event->name, event->period);
}

static void write_repeated(const struct summary *summary, const char *indent, const char *text)
{
	fputs(indent, summary->out);
	for (size_t i = 0; i < summary->columns->count; i++)
		fputs(text, summary->out);
	fputc('\n', summary->out);
}

static void write_titles(const struct summary *summary, const char *indent)
{
	if (summary->style->no_header)
		return;
	fputs(indent, summary->out);
	for (size_t i = 0; i < summary->columns->count; i++) {
		_cleanup_free_ char *title = title_of(summary->columns, i);

		if (strlen(title) > TITLE_WIDTH)
			memcpy(title + TITLE_WIDTH - 3, "...", 4);

		_cleanup_free_ char *quoted = quoted_for_terminal(title);
		fprintf(summary->out, "%*s|", TITLE_WIDTH, quoted);
	}
	fputc('\n', summary->out);
	fputs(indent, summary->out);
	for (size_t i = 0; i < summary->columns->count; i++) {
		_cleanup_free_ char *unit =
			quoted_for_terminal(layout_value_title(summary->columns, i));

		fprintf(summary->out, "%9s|      %%|", unit);
	}
	fputc('\n', summary->out);
	write_repeated(summary, indent, "------------------");
}

static void write_row(const struct summary *summary, const struct image_sum *sum,
		      const uint64_t *totals)
{
	fputs(sum->key.image ? "\t" : "", summary->out);
	for (size_t i = 0; i < summary->columns->count; i++)
		fprintf(summary->out, "%9" PRIu64 " %s ", sum->values[i],
			layout_share(summary->columns, i, sum->values[i], totals[i]).text);
	quote_terminal(summary->out, text_image_name(sum->shown, summary->style));
	fputc('\n', summary->out);
}

static void write_rows(struct summary *summary)
{
	const uint64_t *totals = columns_totals(summary->columns, &summary->arena);
	bool nested = false, titled = false;

	table_for_each(const struct image_sum, sum, &summary->sums) {
		bool is_part = sum->key.image != NULL;
		const uint64_t *whole = is_part && !summary->style->global_percent
						? sum->application_values
						: totals;
		bool shown = columns_reach(summary->columns, sum->values, whole,
					   summary->rules->threshold);

		if (!is_part) {
			nested = shown && sum->has_dependents;
			titled = false;
		}
		if (!shown || (is_part && !nested))
			continue;
		if (is_part && !titled) {
			write_titles(summary, "\t");
			titled = true;
		}
		write_row(summary, sum, whole);
	}
}

void text_write_images(FILE *out, const struct columns *columns, const struct symbol_rules *rules,
		       const struct text_style *style)
{
	struct summary summary = { out, columns, rules, style, TABLE_OF(struct image_sum), { 0 } };

	profile_for_each_sample(sample, columns->profile)
		add_sample(&summary, sample);
	if (summary.sums.count)
		qsort_r(summary.sums.entries, summary.sums.count, sizeof(struct image_sum),
			compare_sums, &summary);
	if (!style->no_header)
		layout_header(out, columns, "");
	write_titles(&summary, "");
	write_rows(&summary);
	table_free(&summary.sums);
	arena_free(&summary.arena);
}
