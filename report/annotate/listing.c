#include "report/annotate/listing.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "report/text/layout.h"

enum {
	VALUES_WIDTH = 14, /* of one column */
	MOST_NAMES = 3,
};

void annotate_options_free(struct annotate_options *options)
{
	string_vec_free(&options->included_files);
	string_vec_free(&options->excluded_files);
	source_search_free(&options->search);
}

static void add_address(struct listing *listing, const struct symbol_address *address)
{
	const struct profile *profile = listing->columns->profile;
	const struct profile_function *key = &profile->functions.items[address->frame->function];
	struct listed_function *function = table_insert(&listing->functions, &key, NULL);

	if (!function->values) {
		function->image = &profile->images.items[key->image];
		function->values = columns_new_values(listing->columns, &listing->arena);
	}
	columns_add(listing->columns, function->values, address->values);
	vec_push(&function->addresses, *address);
}

static int compare_functions(const void *first, const void *second, void *columns)
{
	const struct listed_function *a = first, *b = second;

	return columns_compare(columns, a->values, b->values) ?: COMPARE(a->key, b->key);
}

struct listing listing_of(const struct symbol_table *table, const struct annotate_options *options)
{
	struct listing listing = {
		table, table->columns, options, TABLE_OF(struct listed_function), { 0 }
	};

	vec_for_each(symbol, &table->all) {
		if (!(*symbol)->wanted)
			continue;
		vec_for_each(address, &(*symbol)->addresses)
			add_address(&listing, address);
	}
	table_for_each(struct listed_function, function, &listing.functions)
		vec_sort(&function->addresses, symbol_address_compare);
	if (listing.functions.count)
		qsort_r(listing.functions.entries, listing.functions.count,
			sizeof(struct listed_function), compare_functions, (void *)table->columns);
	return listing;
}

void listing_free(struct listing *listing)
{
	table_for_each(struct listed_function, function, &listing->functions)
		vec_free(&function->addresses);
	table_free(&listing->functions);
	arena_free(&listing->arena);
}

void listing_write_banner(FILE *out, const struct listing *listing, const char *interpretation)
{
	fputs("/* \n * Command line: ", out);
	quote_terminal(out, listing->options->command_line);
	fprintf(out, " \n * \n * Interpretation of command line:\n%s * \n", interpretation);
	layout_header(out, listing->columns, " * ");
	fputs(" */\n", out);
}

void listing_write_values(FILE *out, const struct listing *listing, const uint64_t *values)
{
	for (size_t i = 0; i < listing->columns->count; i++)
		fprintf(out, "%s%*" PRIu64 " %s", i ? " " : "", i ? 5 : 6, values[i],
			layout_share(listing->columns, i, values[i], listing->table->totals[i])
				.text);
}

void listing_write_margin(FILE *out, const struct listing *listing, const uint64_t *values)
{
	int count = (int)listing->columns->count;

	if (values && columns_any(listing->columns, values))
		listing_write_values(out, listing, values);
	else
		fprintf(out, "%*s", count * VALUES_WIDTH, "");
	fprintf(out, "%*s :", 2 * (count - 1), "");
}

void listing_write_total(FILE *out, const struct listing *listing,
			 const struct listed_function *function)
{
	fputs(" /* ", out);
	quote_terminal(out, function->key->name);
	fputs(" total: ", out);
	listing_write_values(out, listing, function->values);
	fputs(" */", out);
}

void listing_check_age(const struct source_file *file, const struct profile_image *image)
{
	/* In whole seconds, since an archive may have passed through tar. */
	if (image->image.modified && file->status.st_mtime > image->image.modified / NS_PER_SECOND)
		log_warning("%s is newer than %s, so its lines may not be those that were sampled",
			    file->path, image->image.path);
}

static uint64_t sum_of(const struct listing *listing, const uint64_t *values)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < listing->columns->count; i++)
		sum += values[i];
	return sum;
}

void omission_add(struct omission *omission, const struct listing *listing, const char *name,
		  const uint64_t *values)
{
	omission->samples += sum_of(listing, values);
	strset_add(&omission->names, name);
}

void omission_free(struct omission *omission)
{
	strset_free(&omission->names);
}

struct error *omission_explain(const struct omission *omission, const struct listing *listing,
			       const char *reason, const char *remedy)
{
	if (!omission->samples)
		return NULL;

	_cleanup_free_ char *names = strset_summary(&omission->names, MOST_NAMES);
	double share = percentage_of(omission->samples, sum_of(listing, listing->table->totals));
	return error_hint(
		error_new("%.2f%% of the samples cannot be shown: %s %s", share, reason, names),
		"%s", remedy);
}
