/* Asking the kernel for an event, and explaining its refusals. */
#include <sys/syscall.h>

#include "events/event.h"
#include "events/off_cpu.h"
#include "events/pmu.h"
#include "lib/base/alloc.h"
#include "lib/base/remedy.h"

enum {
	TRIAL_PERIOD = 1000000
};

static int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

int event_open(struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	int fd = perf_event_open(attr, pid, cpu, flags);

	if (fd >= 0 || errno != ENOENT || cpu < 0 || !is_generic ||
	    !(attr->config >> PERF_PMU_TYPE_SHIFT))
		return fd;

	/* Older arm64 kernels take no PMU in config, and find it from the CPU. */
	struct perf_event_attr plain = *attr;
	plain.config &= PERF_HW_EVENT_MASK;
	return perf_event_open(&plain, pid, cpu, flags);
}

static bool is_refusal(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

/* 0, or the errno. */
static int try_encoding(const struct event_encoding *encoding, enum event_use use)
{
	struct perf_event_attr attr = encoding->attr;
	pid_t pid = encoding->shared ? -1 : 0;
	int cpu = cpuset_next(&encoding->cpus, -1);

	attr.disabled = true;
	attr.sample_period = use == EVENT_SAMPLED ? TRIAL_PERIOD : 0;
	attr.precise_ip = use == EVENT_SAMPLED ? attr.precise_ip : 0;

	_cleanup_close_ int fd = event_open(&attr, pid, cpu, 0);
	if (fd >= 0)
		return 0;

	int errnum = errno;
	if (!is_refusal(errnum) || attr.exclude_kernel || attr.exclude_user)
		return errnum;
	/* Whoever may not watch the kernel can still have the event. */
	attr.exclude_kernel = attr.exclude_hv = true;
	fd = event_open(&attr, pid, cpu, 0);
	if (fd >= 0)
		return 0;
	return errno == EINVAL ? errnum : errno;
}

static bool would_only_count_zero(const struct perf_event_attr *attr)
{
	_cleanup_(pmu_vec_free) pmu_vec pmus = { 0 };

	if (attr->type < PERF_TYPE_RAW)
		return false;
	pmu_vec_read(&(struct event_machine){ 0 }, &pmus);
	vec_for_each(pmu, &pmus) {
		if ((attr->type == PERF_TYPE_RAW || attr->type == pmu->type) &&
		    pmu_lacks_code(pmu, attr->config))
			return true;
	}
	return false;
}

static bool kernel_is_refused(const struct event *event)
{
	struct event_encoding kernel_only = event->encodings.items[0];

	kernel_only.attr.exclude_user = true;
	kernel_only.attr.exclude_kernel = false;
	return is_refusal(try_encoding(&kernel_only, EVENT_SAMPLED));
}

struct error *event_check_available(const struct event *event, enum event_use use)
{
	if (event_is_off_cpu(event) && use == EVENT_SAMPLED && kernel_is_refused(event))
		return off_cpu_refusal(event);
	if (event->is_probe)
		return NULL;
	vec_for_each(encoding, &event->encodings) {
		if (would_only_count_zero(&encoding->attr))
			return event_explain_open_failure(event, ENOENT, 0, -1);

		int errnum = try_encoding(encoding, use);

		if (!errnum)
			continue;
		if (use == EVENT_SAMPLED && !encoding->attr.precise_ip &&
		    !try_encoding(encoding, EVENT_COUNTED)) {
			struct error *err =
				error_new("%s can be counted here, but not sampled", event->name);

			err->errnum = EOPNOTSUPP;
			return error_hint(err, "count it with 'sonde stat', or sample cpu-clock");
		}
		return event_explain_open_failure(event, errnum, encoding->shared ? -1 : 0, -1);
	}
	return NULL;
}

static struct error *explain_refusal(struct error *err, const struct event *event, pid_t pid)
{
	enum perf_reach wanted = pid < 0       ? REACH_MACHINE
				 : event->user ? REACH_USER_CODE
					       : REACH_KERNEL;

	if (geteuid() != 0 && pid > 0 && perf_paranoid_level() <= wanted)
		return error_hint(err, "a process of another user, or one that is setuid or not "
				       "dumpable, needs root");
	return remedy_paranoid(err, wanted);
}

static bool machine_has_counters(void)
{
	_cleanup_(pmu_vec_free) pmu_vec pmus = { 0 };

	pmu_vec_read(&(struct event_machine){ 0 }, &pmus);
	return pmu_vec_count_cores(&pmus) > 0;
}

/* NULL unless errnum means that the event does not exist here in this form. */
static struct error *explain_absence(const struct event *event, int errnum, pid_t pid)
{
	const struct event_encoding *first = &event->encodings.items[0];
	uint32_t type = first->attr.type;
	bool needs_core =
		type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;

	if (errnum != ENOENT && errnum != EOPNOTSUPP && errnum != EINVAL && errnum != ENXIO)
		return NULL;
	/* The event is here, so it is the way of sampling it that was refused. */
	if (errnum == EINVAL && !first->shared && !try_encoding(first, EVENT_SAMPLED))
		return NULL;
	if (needs_core && !machine_has_counters())
		return error_hint(error_new("this machine has no hardware counters"),
				  "the kernel found no PMU, as in most virtual machines; "
				  "cpu-clock works everywhere");
	if (first->shared && pid >= 0)
		return error_hint(error_new("its counter serves a whole chip, not a process"),
				  "count it with 'sonde stat -a'");
	if (first->attr.precise_ip)
		return error_hint(error_new("this CPU cannot sample it as precisely as asked"),
				  "try it with one p less");
	if (type >= PERF_TYPE_MAX && errnum == EINVAL && first->attr.exclude_hv)
		return error_hint(error_new("its PMU refuses it with a kernel or user flag"),
				  "try it with neither");
	if (errnum == EINVAL && !needs_core)
		return NULL;
	return error_hint(error_new("this %s does not have it",
				    type == PERF_TYPE_SOFTWARE ? "kernel" : "CPU"),
			  "'sonde events' marks the events that cannot be opened here");
}

static struct error *explain_cause(const struct event *event, int errnum, pid_t pid)
{
	struct error *err = explain_absence(event, errnum, pid);

	if (err)
		return err;
	err = error_new("%s", strerror(errnum));
	if (is_refusal(errnum))
		return explain_refusal(err, event, pid);
	switch (errnum) {
	case EMFILE:
		return error_hint(err, "each event takes a descriptor for each CPU or thread: "
				       "raise 'ulimit -n'");
	case ENODEV:
		return error_hint(err, "the CPU is offline, or lacks this event");
	case EBUSY:
		return error_hint(err, "another program has the PMU to itself");
	case ENOSYS:
		return error_hint(err, "this kernel was built without perf events, or a sandbox "
				       "hides them");
	case EINVAL:
		return error_hint(err,
				  "a frequency may not exceed kernel.perf_event_max_sample_rate");
	default:
		return err;
	}
}

struct error *event_explain_open_failure(const struct event *event, int errnum, pid_t pid, int cpu)
{
	struct error *err = explain_cause(event, errnum, pid);

	err->errnum = errnum;
	if (pid > 0 && (errnum == ESRCH || is_refusal(errnum)))
		return error_context(err, "cannot open event %s for pid %d", event->name, pid);
	if (cpu >= 0 && errnum == ENODEV)
		return error_context(err, "cannot open event %s on CPU %d", event->name, cpu);
	return error_context(err, "cannot open event %s", event->name);
}
