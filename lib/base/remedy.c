#include "lib/base/remedy.h"

#include "lib/base/file.h"

long perf_paranoid_level(void)
{
	_cleanup_free_ char *setting = file_read_line("/proc/sys/kernel/perf_event_paranoid");

	return setting ? strtol(setting, NULL, 10) : REACH_USER_CODE;
}

struct error *remedy_root(struct error *err)
{
	return err->errnum == EACCES || err->errnum == EPERM ? error_hint(err, "run as root") : err;
}

struct error *remedy_paranoid(struct error *err, enum perf_reach wanted)
{
	long level = perf_paranoid_level();

	if (geteuid() != 0 && level > wanted)
		return error_hint(
			err,
			"kernel.perf_event_paranoid is %ld: run as root or with CAP_PERFMON, "
			"or set 'sysctl kernel.perf_event_paranoid=%d'",
			level, wanted);
	return error_hint(
		err,
		"kernel.perf_event_paranoid is %ld; grant CAP_PERFMON, and in a container "
		"let its seccomp filter pass perf_event_open",
		level);
}

struct error *remedy_locked_memory(struct error *err)
{
	return error_hint(err, "set 'sysctl kernel.perf_event_mlock_kb=8192', raise RLIMIT_MEMLOCK "
			       "with 'ulimit -l', or stop other profilers");
}

struct error *remedy_hidden_addresses(struct error *err)
{
	return error_hint(err,
			  "record as root, after 'sysctl kernel.kptr_restrict=1' if that is 2");
}

struct error *remedy_kernel_types(struct error *err)
{
	return error_hint(err,
			  "boot a kernel built with CONFIG_DEBUG_INFO_BTF, as Debian's are; if "
			  "/sys is empty, run 'mount -t sysfs sysfs /sys'");
}

struct error *remedy_kernel_debug_data(struct error *err, const char *release)
{
	return error_hint(err,
			  "install the kernel's debug package: apt-get install linux-image-%s-dbg",
			  release ?: "$(uname -r)");
}
