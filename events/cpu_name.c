/* What this machine's CPU is called. */
#include <sys/utsname.h>

#include "events/event.h"
#include "lib/base/file.h"

/* The value in a line of /proc/cpuinfo if it has this key, or NULL. */
static const char *value_of(const char *line, const char *key)
{
	const char *rest = skip_prefix(line, key);

	if (!rest)
		return NULL;
	rest += strspn(rest, " \t");
	return *rest == ':' ? rest + 1 + strspn(rest + 1, " ") : NULL;
}

/* The top speed, which says more about a busy CPU than the speed at this moment. */
static unsigned top_speed_mhz(void)
{
	_cleanup_free_ char *khz =
		file_read_line("/sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq");

	return khz ? (unsigned)(strtoul(khz, NULL, 10) / 1000) : 0;
}

char *event_cpu_name(unsigned *ret_mhz)
{
	_cleanup_fclose_ FILE *info = fopen("/proc/cpuinfo", "re");
	_cleanup_free_ char *line = NULL;
	char *name = NULL;
	size_t size = 0;
	struct utsname system;

	*ret_mhz = top_speed_mhz();
	/* The first CPU's lines end with an empty one. */
	while (info && getline(&line, &size, info) > 1) {
		line[strcspn(line, "\n")] = '\0';

		const char *model = value_of(line, "model name"), *mhz = value_of(line, "cpu MHz");
		if (model)
			replace_string(&name, model);
		if (mhz && !*ret_mhz)
			*ret_mhz = (unsigned)strtoul(mhz, NULL, 10);
	}
	return name ? name : xstrdup(uname(&system) == 0 ? system.machine : "unknown");
}
