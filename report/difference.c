/* Pairs the functions of two profiles by name, since a rebuild moves them. */
#include "report/symbol_table.h"

/* Each pass pairs what the stricter ones before it left over. */
enum pass {
	BY_PATHS,
	BY_FILE_NAMES, /* the builds may lie in different folders */
	BY_STEM, /* the compiler may have made other clones, and the program have a new name */
	PASS_COUNT,
};

struct candidate {
	struct report_symbol *symbol;
	bool paired;
};

struct pairing {
	struct symbol_table *table;
	const struct symbol_table *old;
	VEC(size_t) old_columns; /* for each column, or SIZE_MAX */
	VEC(struct candidate) candidates;
	bool one_application; /* on each side */
};

static bool has_one_application(const struct symbol_table *table)
{
	vec_for_each(symbol, &table->all) {
		if ((*symbol)->application->image.path !=
		    table->all.items[0]->application->image.path)
			return false;
	}
	return true;
}

static bool same_column(const struct columns *a, size_t i, const struct columns *b, size_t j)
{
	const struct column_key *first = &columns_at(a, i)->key, *second = &columns_at(b, j)->key;
	const struct profile_event *event = columns_event(a, i), *other = columns_event(b, j);

	/* Shares do not depend on how often an event was sampled. */
	if (!streq(event->name, other->name) || event->unit_mask != other->unit_mask ||
	    event->kernel != other->kernel || event->user != other->user)
		return false;
	return first->cpu == second->cpu && first->pid == second->pid && first->tid == second->tid;
}

static struct error *pair_columns(struct pairing *pairing)
{
	const struct columns *columns = pairing->table->columns, *old = pairing->old->columns;
	bool any = false;

	/* One column is compared with one, whatever they count: { tid:1 } { tid:2 }. */
	if (columns->count == 1 && old->count == 1) {
		vec_push(&pairing->old_columns, 0);
		return NULL;
	}
	for (size_t i = 0; i < columns->count; i++) {
		size_t j = 0;

		while (j < old->count && !same_column(columns, i, old, j))
			j++;
		vec_push(&pairing->old_columns, j < old->count ? j : SIZE_MAX);
		any = any || j < old->count;
	}
	if (any)
		return NULL;
	return error_hint(error_new("the two profiles have no column in common"),
			  "choose one event on each side with event:NAME, "
			  "and add up threads and CPUs with --merge=tgid,cpu");
}

/* The length of a name without the suffixes of a clone, such as ".isra.0". */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { " [clone .",  ".isra.", ".constprop.", ".part.",
						".lto_priv.", ".llvm.", ".localalias" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (found)
			length = MIN(length, (size_t)(found - name));
	}
	return length;
}

static const char *image_key(const struct profile_image *image, enum pass pass)
{
	/* The name of such an image has a process ID in it. */
	if (image->image.kind == IMAGE_JIT && pass != BY_PATHS)
		return "[jit]";
	return pass == BY_PATHS ? image->image.path : image->name;
}

static uint32_t number_of(const struct pairing *pairing, struct strset *keys,
			  const struct report_symbol *symbol, enum pass pass)
{
	const char *application = image_key(symbol->application, pass);
	const char *image = image_key(symbol->image, pass);
	size_t length = pass == BY_STEM ? stem_length(symbol->name) : strlen(symbol->name);

	if (pass == BY_STEM && pairing->one_application) {
		image = symbol->image->image.path == symbol->application->image.path ? "" : image;
		application = "";
	}

	/* In another build, the same offset is other code. */
	const char *build =
		symbol->function->kind == FUNCTION_UNNAMED && symbol->name == symbol->function->name
			? symbol->image->image.identity
			: NULL;
	_cleanup_free_ char *key = xformat("%s\n%s\n%s\n%.*s", application, image, build ?: "",
					   (int)length, symbol->name);
	return strset_add(keys, key);
}

static double *shares_of(struct pairing *pairing, const struct report_symbol *old)
{
	double *shares =
		arena_alloc(&pairing->table->arena, pairing->old_columns.count * sizeof(*shares));

	for (size_t i = 0; i < pairing->old_columns.count; i++) {
		size_t j = pairing->old_columns.items[i];

		shares[i] =
			j == SIZE_MAX ? 0 : percentage_of(old->values[j], pairing->old->totals[j]);
	}
	return shares;
}

/* Static functions that share a name are paired in order of address. */
static int compare_addresses(const void *a, const void *b)
{
	return COMPARE((*(struct report_symbol *const *)a)->function->address,
		       (*(struct report_symbol *const *)b)->function->address);
}

static void pair_symbols(struct pairing *pairing, enum pass pass)
{
	_cleanup_(strset_free) struct strset keys = { 0 };
	/* The candidates that have one key form a chain. */
	_cleanup_vec_ VEC(size_t) heads = { 0 }, links = { 0 };

	vec_reserve(&links, pairing->candidates.count);
	for (size_t i = pairing->candidates.count; i--;) {
		if (pairing->candidates.items[i].paired)
			continue;

		uint32_t key = number_of(pairing, &keys, pairing->candidates.items[i].symbol, pass);
		if (key == heads.count)
			vec_push(&heads, SIZE_MAX);
		links.items[i] = heads.items[key];
		heads.items[key] = i;
	}
	vec_for_each(symbol, &pairing->table->all) {
		if ((*symbol)->old_shares)
			continue;

		uint32_t key = number_of(pairing, &keys, *symbol, pass);
		if (key >= heads.count || heads.items[key] == SIZE_MAX)
			continue;

		struct candidate *found = &pairing->candidates.items[heads.items[key]];
		heads.items[key] = links.items[heads.items[key]];
		found->paired = true;
		(*symbol)->old_shares = shares_of(pairing, found->symbol);
	}
}

static void add_gone(struct pairing *pairing, const struct report_symbol *old)
{
	struct symbol_table *table = pairing->table;
	struct report_symbol *symbol = arena_copy(&table->arena, old, sizeof(*old));

	symbol->gone = true;
	symbol->old_shares = shares_of(pairing, old);
	symbol->values = symbol->inclusive = columns_new_values(table->columns, &table->arena);
	for (size_t i = 0; i < table->columns->count; i++)
		if (pairing->old_columns.items[i] != SIZE_MAX)
			symbol->values[i] = old->values[pairing->old_columns.items[i]];
	if (columns_any(table->columns, symbol->values))
		vec_push(&table->all, symbol);
}

struct error *symbol_table_compare(struct symbol_table *table, const struct symbol_table *old)
{
	struct pairing pairing = {
		.table = table,
		.old = old,
		.one_application = has_one_application(table) && has_one_application(old),
	};
	struct error *err = pair_columns(&pairing);

	vec_for_each(symbol, &old->all)
		vec_push(&pairing.candidates, (struct candidate){ *symbol, false });
	vec_sort(&pairing.candidates, compare_addresses);
	vec_sort(&table->all, compare_addresses);
	for (enum pass pass = 0; !err && pass < PASS_COUNT; pass++)
		pair_symbols(&pairing, pass);
	vec_for_each(candidate, &pairing.candidates) {
		if (!err && !candidate->paired)
			add_gone(&pairing, candidate->symbol);
	}
	vec_free(&pairing.old_columns);
	vec_free(&pairing.candidates);
	return err ?: symbol_table_choose(table);
}
