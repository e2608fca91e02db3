#include "events/hit/plan.h"

#include <sys/stat.h>

#include "lib/base/file.h"

static uint64_t size_of(uint32_t site_count, uint32_t argument_count)
{
	return sizeof(struct hit_plan) +
	       site_count * (sizeof(struct hit_site) + argument_count * sizeof(struct hit_value));
}

struct hit_plan *hit_plan_create(uint32_t site_count, uint32_t argument_count)
{
	struct hit_plan *plan = xcalloc(1, size_of(site_count, argument_count));

	plan->size = size_of(site_count, argument_count);
	plan->site_count = site_count;
	plan->argument_count = argument_count;
	return plan;
}

struct hit_plan *hit_plan_copy(const void *data, size_t size)
{
	const struct hit_plan *plan = data;

	if (size < sizeof(*plan) || plan->size > size || !plan->site_count ||
	    plan->argument_count > UINT16_MAX ||
	    plan->size != size_of(plan->site_count, plan->argument_count))
		return NULL;
	return xmemdup0(plan, plan->size);
}

bool hit_plan_is_weighted(const struct hit_plan *plan)
{
	for (uint32_t i = 0; i < plan->argument_count; i++)
		if (streq(hit_plan_values(plan, 0)[i].label, HIT_WEIGHT_LABEL))
			return true;
	return false;
}

void hit_plan_take_stamp(const struct hit_plan *plan, char ret[HIT_STAMP_SIZE])
{
	struct stat file = { 0 };

	if (plan->kind != HIT_UPROBE) {
		_cleanup_free_ char *boot = file_read_line("/proc/sys/kernel/random/boot_id");

		snprintf(ret, HIT_STAMP_SIZE, "%s", boot ?: "");
		return;
	}
	stat(plan->where, &file);
	snprintf(ret, HIT_STAMP_SIZE, "%jx %jx %jx %jx %lx", (uintmax_t)file.st_dev,
		 (uintmax_t)file.st_ino, (uintmax_t)file.st_size, (uintmax_t)file.st_mtim.tv_sec,
		 file.st_mtim.tv_nsec);
}
