#include "report/top/window.h"

static void add_samples(struct table *table, const struct profile *profile)
{
	if (!table->entry_size)
		*table = TABLE_OF(struct profile_sample);
	profile_for_each_sample(sample, profile) {
		struct profile_sample *sum = table_insert(table, &sample->key, NULL);

		sum->count += sample->count;
		sum->weight += sample->weight;
	}
}

void window_take(struct window *window, struct profile *profile, int64_t now)
{
	size_t kept = 0;

	vec_for_each(interval, &window->intervals) {
		if (now - interval->taken < window->length)
			window->intervals.items[kept++] = *interval;
		else
			table_free(&interval->samples);
	}
	window->intervals.count = kept;

	vec_push(&window->intervals, (struct interval){ .taken = now });
	add_samples(&vec_last(&window->intervals)->samples, profile);
	add_samples(&window->all, profile);
	profile_clear_samples(profile);
}

void window_free(struct window *window)
{
	vec_for_each(interval, &window->intervals)
		table_free(&interval->samples);
	vec_free(&window->intervals);
	table_free(&window->all);
}
