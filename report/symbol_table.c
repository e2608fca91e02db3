#include "report/symbol_table.h"

#include "report/spec.h"

#define NO_SYMBOLS "(no symbols)"

struct first_of_name {
	struct {
		const char *image_path, *linkage_name;
	} key;
	uint32_t function;
};

struct symbol_entry {
	struct {
		const char *application_path;
		uint64_t function;
	} key;
	struct report_symbol *symbol;
};

/* An address of a symbol, or an arc from it. */
struct part_entry {
	struct {
		struct report_symbol *symbol;
		const void *part;
	} key;
	uint64_t *values;
	const struct profile_sample *last_sample;
};

struct summing {
	struct symbol_table *table;
	const struct profile *profile;
	VEC(uint32_t) stand_ins; /* for each function, the one whose row it joins */
	struct table symbols, addresses, arcs;
};

void symbol_rules_free(struct symbol_rules *rules)
{
	string_vec_free(&rules->included);
	string_vec_free(&rules->excluded);
	vec_free(&rules->order);
}

/* Without names or bounds, each address would be a row. */
static bool is_lumped(const struct summing *summing, const struct profile_function *function)
{
	const struct profile_image *image = &summing->profile->images.items[function->image];

	if (function->kind != FUNCTION_UNNAMED || function->inlined)
		return false;
	if (!summing->table->rules->lump_nameless &&
	    (function->size || image->image.kind == IMAGE_HIDDEN_KERNEL))
		return false;
	return !profile_image_has_symbols(image);
}

/*
 * Two static functions of one name stay apart.  The builds of a file that several runs saw become
 * one, unless their addresses are to be shown.
 */
static void find_stand_ins(struct summing *summing)
{
	_cleanup_(table_free) struct table firsts = TABLE_OF(struct first_of_name);
	const struct profile *profile = summing->profile;

	vec_reserve(&summing->stand_ins, profile->functions.count);
	for (uint32_t id = 0; id < profile->functions.count; id++) {
		const struct profile_function *function = &profile->functions.items[id];
		bool lumped = is_lumped(summing, function), added;
		struct first_of_name wanted = { .key = {
							profile->images.items[function->image]
								.image.path,
							lumped ? NULL : function->linkage_name,
						} };

		vec_push(&summing->stand_ins, id);
		if (function->inlined)
			continue;

		struct first_of_name *first = table_insert(&firsts, &wanted.key, &added);
		if (added)
			first->function = id;

		bool same_build =
			profile->functions.items[first->function].image == function->image;
		if (same_build ? lumped : !summing->table->rules->addresses)
			*vec_last(&summing->stand_ins) = first->function;
	}
}

static bool is_listed(const string_vec *patterns, const struct report_symbol *symbol)
{
	if (!patterns->count)
		return false;

	/* A C++ function answers to its name without the parameters. */
	const char *parameters = strchrnul(symbol->name, '(');
	_cleanup_free_ char *bare = xmemdup0(symbol->name, (size_t)(parameters - symbol->name));
	return spec_lists_name(patterns, symbol->name) || spec_lists_name(patterns, bare) ||
	       spec_lists_name(patterns, symbol->function->linkage_name);
}

static struct report_symbol *new_symbol(struct summing *summing, uint32_t application,
					const struct profile_function *function)
{
	struct symbol_table *table = summing->table;
	const struct symbol_rules *rules = table->rules;
	struct report_symbol *symbol = arena_alloc(&table->arena, sizeof(*symbol));

	symbol->name = is_lumped(summing, function) ? NO_SYMBOLS : function->name;
	symbol->function = function;
	symbol->application = &summing->profile->images.items[application];
	symbol->image = &summing->profile->images.items[function->image];
	symbol->values = columns_new_values(table->columns, &table->arena);
	symbol->inclusive = symbol->values;
	if (rules->inclusive || rules->arcs)
		symbol->inclusive = columns_new_values(table->columns, &table->arena);
	symbol->hidden = is_listed(&rules->excluded, symbol);
	symbol->wanted =
		!symbol->hidden && (!rules->included.count || is_listed(&rules->included, symbol));
	vec_push(&table->all, symbol);
	return symbol;
}

static struct report_symbol *symbol_of(struct summing *summing, uint32_t thread,
				       const struct profile_frame *frame)
{
	const struct profile *profile = summing->profile;
	uint32_t application = profile_owner(profile, thread, frame->image);
	uint32_t function = summing->stand_ins.items[frame->function];
	struct symbol_entry wanted = { .key = { profile->images.items[application].image.path,
						function } };
	struct symbol_entry *entry = table_insert(&summing->symbols, &wanted.key, NULL);

	if (!entry->symbol)
		entry->symbol =
			new_symbol(summing, application, &profile->functions.items[function]);
	return entry->symbol;
}

static void add_to_part(struct summing *summing, struct table *parts, struct part_entry wanted,
			size_t column)
{
	struct part_entry *entry = table_insert(parts, &wanted.key, NULL);

	if (!entry->values)
		entry->values = columns_new_values(summing->table->columns, &summing->table->arena);
	if (entry->last_sample != wanted.last_sample)
		entry->values[column] += profile_value(summing->profile, wanted.last_sample);
	entry->last_sample = wanted.last_sample;
}

static void add_callers(struct summing *summing, const struct profile_sample *sample, size_t column)
{
	const struct profile *profile = summing->profile;
	const struct report_symbol *callee = NULL;

	for (uint32_t id = sample->key.stack; id != PROFILE_NONE;
	     id = profile->stacks.items[id].parent) {
		struct report_symbol *symbol =
			symbol_of(summing, sample->key.thread,
				  &profile->frames.items[profile->stacks.items[id].frame]);

		if (symbol->last_sample != sample)
			symbol->inclusive[column] += profile_value(profile, sample);
		symbol->last_sample = sample;
		if (callee && summing->table->rules->arcs)
			add_to_part(summing, &summing->arcs,
				    (struct part_entry){ { symbol, callee }, NULL, sample },
				    column);
		callee = symbol;
	}
}

static void add_sample(struct summing *summing, const struct profile_sample *sample)
{
	struct symbol_table *table = summing->table;
	const struct profile_frame *leaf = profile_leaf(summing->profile, sample);
	struct report_symbol *symbol = symbol_of(summing, sample->key.thread, leaf);
	size_t column = columns_place(table->columns, sample);
	uint64_t value = profile_value(summing->profile, sample);
	bool with_callers = table->rules->inclusive || table->rules->arcs;

	symbol->values[column] += value;
	/* As in OProfile, a flat table's shares are of the symbols that were asked for. */
	if (symbol->wanted || with_callers)
		table->totals[column] += value;
	if (table->rules->addresses)
		add_to_part(summing, &summing->addresses,
			    (struct part_entry){ { symbol, leaf }, NULL, sample }, column);
	if (with_callers)
		add_callers(summing, sample, column);
}

int symbol_address_compare(const void *a, const void *b)
{
	return COMPARE(((const struct symbol_address *)a)->frame->address,
		       ((const struct symbol_address *)b)->frame->address);
}

static void hand_out_parts(const struct summing *summing)
{
	table_for_each(const struct part_entry, entry, &summing->addresses)
		vec_push(&entry->key.symbol->addresses,
			 (struct symbol_address){ entry->key.part, entry->values });
	table_for_each(const struct part_entry, entry, &summing->arcs) {
		struct report_symbol *caller = entry->key.symbol;
		struct report_symbol *callee = (struct report_symbol *)entry->key.part;

		vec_push(&caller->callees, (struct symbol_arc){ callee, entry->values, false });
		vec_push(&callee->callers, (struct symbol_arc){ caller, entry->values, false });
	}
	vec_for_each(each, &summing->table->all) {
		struct report_symbol *symbol = *each;

		vec_sort(&symbol->addresses, symbol_address_compare);
		if (summing->table->rules->arcs)
			vec_push(&symbol->callees,
				 (struct symbol_arc){ symbol, symbol->values, true });
	}
}

void symbol_table_sum(const struct columns *columns, const struct symbol_rules *rules,
		      struct symbol_table *ret)
{
	struct summing summing = {
		.table = ret,
		.profile = columns->profile,
		.symbols = TABLE_OF(struct symbol_entry),
		.addresses = TABLE_OF(struct part_entry),
		.arcs = TABLE_OF(struct part_entry),
	};

	*ret = (struct symbol_table){ .columns = columns, .rules = rules };
	ret->totals = columns_new_values(columns, &ret->arena);
	find_stand_ins(&summing);
	profile_for_each_sample(sample, summing.profile)
		add_sample(&summing, sample);
	hand_out_parts(&summing);
	vec_free(&summing.stand_ins);
	table_free(&summing.symbols);
	table_free(&summing.addresses);
	table_free(&summing.arcs);
}

void symbol_table_free(struct symbol_table *table)
{
	vec_for_each(symbol, &table->all) {
		vec_free(&(*symbol)->addresses);
		vec_free(&(*symbol)->callers);
		vec_free(&(*symbol)->callees);
	}
	vec_free(&table->all);
	vec_free(&table->rows);
	arena_free(&table->arena);
}
