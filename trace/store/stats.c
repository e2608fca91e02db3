#include "trace/store/peer.h"

void stats_merge(struct stats *into, const struct stats *from, unsigned bucket_count)
{
	if (from->count == 0)
		return;
	into->min = into->count ? MIN(into->min, from->min) : from->min;
	into->max = into->count ? MAX(into->max, from->max) : from->max;
	into->count += from->count;
	into->sum = (int64_t)((uint64_t)into->sum + from->sum);
	into->squares += from->squares;
	for (unsigned i = 0; i < bucket_count; i++)
		into->buckets[i] += from->buckets[i];
}

static int64_t variance(const struct stats *stats)
{
	unsigned __int128 sum_squared = (__int128)stats->sum * stats->sum;

	if (stats->count < 2)
		return 0;
	return (int64_t)((stats->squares - sum_squared / stats->count) / (stats->count - 1));
}

int64_t stats_value(const struct stats *stats, enum statistic statistic)
{
	if (stats->count <= 0)
		return 0;
	switch (statistic) {
	case STAT_COUNT:
		return stats->count;
	case STAT_SUM:
		return stats->sum;
	case STAT_MIN:
		return stats->min;
	case STAT_MAX:
		return stats->max;
	case STAT_AVG:
		return stats->sum / stats->count;
	case STAT_VARIANCE:
		return variance(stats);
	}
	return 0;
}
