#include "events/hit/alloc.h"

#include "events/hit/fetch_text.h"
#include "events/probe/value.h"

/*
 * glibc hands realloc(NULL, n), and alignments that malloc keeps anyway, on to malloc.  So there
 * the first argument must be above a floor, or the bytes would count twice.
 */
enum {
	MALLOC_ALIGNMENT = 16
};

static const struct allocator {
	const char *name, *size, *other;
	enum hit_weighing weighing;
	uint64_t floor;
} family[] = {
	{ "malloc", "arg1:u64", NULL, HIT_WEIGHS_PLAINLY, 0 },
	{ "calloc", "arg2:u64", "arg1:u64", HIT_WEIGHS_TIMES_NEXT, 0 },
	{ "realloc", "arg2:u64", "arg1:x64", HIT_WEIGHS_IF_NEXT_ABOVE, 0 },
	{ "memalign", "arg2:u64", "arg1:u64", HIT_WEIGHS_IF_NEXT_ABOVE, MALLOC_ALIGNMENT },
	{ "aligned_alloc", "arg2:u64", "arg1:u64", HIT_WEIGHS_IF_NEXT_ABOVE, MALLOC_ALIGNMENT },
	{ "posix_memalign", "arg3:u64", "arg2:u64", HIT_WEIGHS_IF_NEXT_ABOVE, MALLOC_ALIGNMENT },
	{ "valloc", "arg1:u64", NULL, HIT_WEIGHS_PLAINLY, 0 },
	{ "pvalloc", "arg1:u64", NULL, HIT_WEIGHS_PLAINLY, 0 },
};

_Static_assert(ARRAY_SIZE(family) == ALLOCATOR_COUNT, "each allocator has a place for its entry");

/* NULL if the target has no such function. */
static const struct probe_site *entry_of(struct probe_target *target, const char *name)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };

	error_free(probe_find_sites(target, name, PROBE_FIND_CALLS, &sites));
	return sites.count ? sites.items[0] : NULL;
}

struct error *alloc_find_sites(struct hit_spec *spec, struct probe_target *target,
			       probe_site_vec *sites, struct allocators *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(family); i++) {
		ret->entries[i] = entry_of(target, family[i].name);
		if (ret->entries[i])
			vec_push(sites, ret->entries[i]);
	}
	if (!sites->count)
		return error_hint(
			error_new("%s has no malloc", spec->where),
			"name the library or static program that has, as in alloc:libjemalloc");
	vec_push(&spec->arguments,
		 (struct hit_spec_argument){ .label = xstrdup(HIT_WEIGHT_LABEL) });
	vec_push(&spec->arguments, (struct hit_spec_argument){ .label = xstrdup("with") });
	return NULL;
}

static struct error *plan_value(struct hit_plan *plan, uint32_t number,
				const struct probe_site *site, const char *expression,
				struct hit_value *value)
{
	struct error *err =
		expression ? probe_expression(site, false, expression, &value->fetch, NULL) : NULL;

	if (expression && !err)
		value->source = fetch_text_suffices(plan, number, &value->fetch) ? HIT_FROM_TRACEFS
										 : HIT_FROM_PROGRAM;
	return err;
}

struct error *alloc_plan_values(struct hit_plan *plan, const probe_site_vec *sites,
				const struct allocators *found)
{
	bool is_glibc = entry_of(sites->items[0]->target, "__libc_start_main");
	struct error *err = NULL;

	for (const struct allocator *one = family; one < family + ARRAY_SIZE(family); one++) {
		const struct probe_site *entry = found->entries[one - family];

		for (uint32_t i = 0; !err && entry && i < sites->count; i++) {
			struct hit_value *values = hit_plan_values(plan, i);

			if (sites->items[i]->place.address != entry->place.address)
				continue;
			if (is_glibc || one->weighing != HIT_WEIGHS_IF_NEXT_ABOVE)
				plan->sites[i].weighing = one->weighing;
			plan->sites[i].floor = one->floor;
			err = plan_value(plan, i, entry, one->size, &values[0])
				      ?: plan_value(plan, i, entry, one->other, &values[1]);
		}
	}
	return err;
}
