#include "lib/base/cpuset.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"

static bool read_cpu(const char **text, unsigned long *ret)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*ret = strtoul(*text, &end, 10);
	*text = end;
	return *ret < CPUSET_MAX;
}

bool cpuset_parse(const char *text, struct cpuset *ret)
{
	*ret = (struct cpuset){ 0 };
	while (*text && !streq(text, "\n")) {
		unsigned long first, last;

		if (!read_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!read_cpu(&text, &last) || last < first)
				return false;
		}
		for (unsigned long cpu = first; cpu <= last; cpu++)
			ret->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
		if (*text == ',' && text[1])
			text++;
	}
	return true;
}

struct error *cpuset_of_system(const char *which, struct cpuset *ret)
{
	_cleanup_free_ char *path = xformat("/sys/devices/system/cpu/%s", which);
	_cleanup_free_ char *list = file_read_line(path);

	if (!list || !cpuset_parse(list, ret))
		return error_hint(error_new("cannot read the list of CPUs in %s", path),
				  "mount sysfs: mount -t sysfs sysfs /sys");
	return NULL;
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < CPUSET_MAX && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

int cpuset_next(const struct cpuset *set, int cpu)
{
	for (cpu++; cpu < CPUSET_MAX; cpu = (cpu | 63) + 1) {
		uint64_t rest = set->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}
