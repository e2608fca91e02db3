#include "events/metric.h"

#include "events/cpu_model.h"
#include "events/generic.h"

#define CYCLES                                                                                     \
	"cycles CPU_CLK_UNHALTED UNHALTED_CORE_CYCLES CYCLES_NOT_IN_HALT CPU_CYCLES "              \
	"CPU_CLK_UNHALTED.THREAD CPU_CLK_UNHALTED.THREAD_P"
#define INSTRUCTIONS                                                                               \
	"instructions INST_RETIRED INST_RETIRED_ANY_P INST_RETIRED.ANY_P RETIRED_INSTRUCTIONS "    \
	"INST_RETIRED.ANY INSTRUCTION_RETIRED INSTRUCTIONS_RETIRED"

/* Each side has the names that can play its part. */
static const struct ratio {
	const char *above, *below;
	double factor;
	const char *unit;
} ratios[] = {
	{ CYCLES, "task-clock", 1, "GHz" },
	{ INSTRUCTIONS, CYCLES, 1, "instructions per cycle" },
	{ "stalled-cycles-frontend stalled-cycles-backend", CYCLES, 100, "% of cycles" },
	{ "branch-misses BR_MISS_PRED_RETIRED BR_MISP_RETIRED RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED",
	  "branches BR_INST_RETIRED RETIRED_BRANCH_INSTRUCTIONS", 100, "% of branches" },
	{ "cache-misses LLC_MISSES", "cache-references LLC_REFS LLC_REFERENCES", 100,
	  "% of cache references" },
};

static bool is_clock(const struct event *event)
{
	return generic_is_clock(&event->encodings.items[0].attr);
}

static bool plays_part(const struct event *event, const char *names)
{
	const struct perf_event_attr *attr = &event->encodings.items[0].attr;
	size_t length = strlen(event->name);

	/* A mask narrows CPU_CLK_UNHALTED and its like to something else. */
	if (event->unit_mask && !skip_prefix(event->name, "LLC_"))
		return false;
	/* With a counter mask or an edge, it counts cycles or changes. */
	if (attr->type == PERF_TYPE_RAW && config_extra_bits(attr->config))
		return false;
	for (const char *at = names; (at = strstr(at, event->name)); at += length)
		if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* The clocks count all of the time, whatever their flags. */
static bool cover_the_same(const struct event *above, const struct event *below)
{
	if (is_clock(below))
		return above->kernel && above->user;
	return above->kernel == below->kernel && above->user == below->user;
}

static bool divide(const struct count *count, const count_vec *counts, const struct ratio *ratio,
		   struct metric *ret)
{
	vec_for_each(other, counts) {
		if (other->place != count->place || !count_value(other) ||
		    !plays_part(other->event, ratio->below) ||
		    !cover_the_same(count->event, other->event))
			continue;
		*ret = (struct metric){
			.value = ratio->factor * (double)count_value(count) /
				 (double)count_value(other),
			.unit = ratio->unit,
			.estimate = count_is_estimate(count) || count_is_estimate(other),
		};
		return true;
	}
	return false;
}

/* LLC-load-misses is a share of LLC-loads. */
static bool cache_miss_rate(const struct count *count, const count_vec *counts, struct metric *ret)
{
	const struct generic_event *misses = generic_event_find(count->event->name);

	if (!misses || misses->type != PERF_TYPE_HW_CACHE)
		return false;
	for (const struct generic_event *row = generic_events; row->name; row++)
		if (row != misses && row->type == misses->type &&
		    row->config == (misses->config & 0xffff))
			return divide(count, counts,
				      &(struct ratio){ NULL, row->name, 100, "% of accesses" },
				      ret);
	return false;
}

bool metric_of(const struct count *count, const count_vec *counts, int64_t elapsed,
	       struct metric *ret)
{
	if (count_is_unknown(count))
		return false;
	if (is_clock(count->event) && elapsed) {
		*ret = (struct metric){ (double)count->raw / (double)elapsed, "CPUs used", false };
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (plays_part(count->event, ratios[i].above))
			return divide(count, counts, &ratios[i], ret);
	return cache_miss_rate(count, counts, ret);
}
