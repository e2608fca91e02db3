#include "daemon/sampler.h"

#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "daemon/attrs.h"
#include "daemon/cgroup.h"
#include "daemon/sampler_counters.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

static bool kernel_accepts(struct perf_event_attr attr)
{
	_cleanup_close_ int fd = event_open(&attr, 0, -1, 0);

	return fd >= 0;
}

static struct error *ask_kernel_what_it_has(struct sampler *sampler)
{
	struct perf_event_attr plain = record_dummy_event(), kernel = plain, lost = plain,
			       cgroup = plain, symbols = plain;

	if (!kernel_accepts(plain))
		return event_explain_open_failure(&sampler->settings->events.items[0], errno,
						  follows_tasks(sampler) ? 0 : -1, -1);
	kernel.exclude_kernel = false;
	lost.read_format = PERF_FORMAT_LOST;
	cgroup.sample_type |= PERF_SAMPLE_CGROUP;
	symbols.ksymbol = true;
	sampler->user_only = !kernel_accepts(kernel);
	sampler->counts_losses = kernel_accepts(lost);
	sampler->has_cgroup_ids = kernel_accepts(cgroup);
	sampler->has_kernel_symbols = !sampler->user_only && kernel_accepts(symbols);

	const struct event *off_cpu = off_cpu_among(&sampler->settings->events);
	if (off_cpu && sampler->user_only)
		return off_cpu_refusal(off_cpu);
	return NULL;
}

/* The kernel lowers its limit by itself when samples take long, and refuses a rate above it. */
static void fit_frequency(struct sampler *sampler)
{
	_cleanup_free_ char *text = file_read_line("/proc/sys/kernel/perf_event_max_sample_rate");
	bool is_used = false;
	uint64_t limit;

	vec_for_each(event, &sampler->settings->events)
		is_used |= !collector_settings_period(sampler->settings, event);
	if (!is_used || !text || !parse_u64(text, &limit) || limit >= sampler->frequency)
		return;
	log_warning(
		"sampling at %u Hz, not %u: that is the sysctl kernel.perf_event_max_sample_rate",
		(unsigned)limit, sampler->frequency);
	sampler->frequency = (uint32_t)limit;
}

/* tid is -1 for a whole CPU or a cgroup.  False, with errno, on failure. */
static bool add_counter(struct sampler *sampler, size_t place, pid_t tid,
			struct record_origin origin, struct perf_event_attr attr)
{
	size_t ring = ring_set_index(&sampler->rings, place, ring_use_of(sampler, origin.event));
	bool in_cgroup = sampler->cgroup_fd >= 0 && (attr.type != PERF_TYPE_SOFTWARE ||
						     attr.config != PERF_COUNT_SW_BPF_OUTPUT);
	uint64_t id;

	attr.inherit = tid >= 0;
	attr.enable_on_exec = tid >= 0 && sampler->settings->target == TARGET_COMMAND;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			   (sampler->counts_losses ? PERF_FORMAT_LOST : 0);

	_cleanup_close_ int fd =
		event_open(&attr, in_cgroup ? sampler->cgroup_fd : tid,
			   sampler->rings.rings[ring].cpu, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->rings.owners[ring].fd) != 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
		return false;
	((struct id_entry *)table_insert(&sampler->ids, &id, NULL))->origin = origin;
	vec_push(&sampler->cpus[place].counters,
		 (struct counter){ .fd = take_fd(&fd),
				   .event = origin.event,
				   .is_software = attr.type == PERF_TYPE_SOFTWARE ||
						  attr.type == PERF_TYPE_TRACEPOINT,
				   .is_note = origin.role != ENCODING_SAMPLES });
	return true;
}

static struct error *explain_unwatched_cgroup(const char *cgroup)
{
	return error_hint(error_new("the cgroup %s lacks the perf_event controller", cgroup),
			  "the kernel adds it once any controller is enabled: write +pids to "
			  "cgroup.subtree_control at the root of the tree");
}

/* A program can write only to an event of its whole CPU, so the first target's serves them all. */
static bool add_value_output(struct sampler *sampler, size_t place, int event,
			     const struct event_encoding *encoding)
{
	struct cpu_counters *cpu = &sampler->cpus[place];
	struct perf_event_attr attr = attrs_for_notes(encoding);

	if (cpu->has_outputs)
		return true;
	attr.disabled = false;
	return add_counter(sampler, place, -1, (struct record_origin){ event, ENCODING_VALUES },
			   attr) &&
	       armed_probes_set_output(sampler->probes, (size_t)event,
				       sampler->rings.rings[place].cpu,
				       vec_last(&cpu->counters)->fd);
}

static bool add_encoding(struct sampler *sampler, size_t place, pid_t tid, int event,
			 const struct event_encoding *encoding)
{
	if (encoding->role == ENCODING_VALUES)
		return add_value_output(sampler, place, event, encoding);
	if (!add_counter(sampler, place, tid, (struct record_origin){ event, encoding->role },
			 encoding->role == ENCODING_CALLS
				 ? attrs_for_notes(encoding)
				 : attrs_for_samples(sampler, event, encoding)))
		return false;
	if (!sampler->settings->events.items[event].is_probe)
		python_reader_attach(sampler->python, ring_use_of(sampler, event),
				     vec_last(&sampler->cpus[place].counters)->fd);
	return true;
}

/* Notes go to the ring of their sample, which keeps the two in order. */
static void add_python_outputs(struct sampler *sampler, size_t place)
{
	struct cpu_counters *cpu = &sampler->cpus[place];
	bool is_done[RING_USES] = { false };

	for (int event = 0; event < (int)sampler->settings->events.count; event++) {
		enum ring_use use = ring_use_of(sampler, event);

		if (is_done[use] || !python_reader_serves(sampler->python, use))
			continue;
		is_done[use] = true;
		if (add_counter(sampler, place, -1,
				(struct record_origin){ event, ENCODING_PYTHON },
				attrs_for_output(sampler, ENCODING_PYTHON)))
			python_reader_set_output(sampler->python, use,
						 sampler->rings.rings[place].cpu,
						 vec_last(&cpu->counters)->fd);
		else if (errno != ENODEV)
			python_reader_set_output(sampler->python, use,
						 sampler->rings.rings[place].cpu, -1);
	}
}

/* Waits can do without their wakers, and reports say when they must. */
static void add_waking_events(struct sampler *sampler, size_t place, pid_t tid, int event)
{
	struct cpu_counters *cpu = &sampler->cpus[place];

	if (add_counter(sampler, place, tid, (struct record_origin){ event, ENCODING_MARKS },
			wakings_marker_attr()) &&
	    !wakings_attach(sampler->wakings, vec_last(&cpu->counters)->fd))
		close(cpu->counters.items[--cpu->counters.count].fd);
	if (!cpu->has_outputs &&
	    add_counter(sampler, place, -1, (struct record_origin){ event, ENCODING_WAKINGS },
			attrs_for_output(sampler, ENCODING_WAKINGS)))
		wakings_set_output(sampler->wakings, sampler->rings.rings[place].cpu,
				   vec_last(&cpu->counters)->fd);
}

static struct error *open_on_cpu(struct sampler *sampler, size_t place, pid_t tid)
{
	const event_vec *events = &sampler->settings->events;
	int cpu = sampler->rings.rings[place].cpu;

	if (!add_counter(sampler, place, tid, (struct record_origin){ .event = PROCESS_EVENT },
			 attrs_for_processes(sampler)))
		return errno == ENOENT && sampler->cgroup_fd >= 0
			       ? explain_unwatched_cgroup(sampler->settings->cgroup)
			       : event_explain_open_failure(&events->items[0], errno, tid, cpu);
	for (int index = 0; index < (int)events->count; index++) {
		const struct event *event = &events->items[index];

		vec_for_each(encoding, &event->encodings) {
			if (cpuset_count(&encoding->cpus) && !cpuset_has(&encoding->cpus, cpu))
				continue;
			if (!add_encoding(sampler, place, tid, index, encoding))
				return event_explain_open_failure(event, errno, tid, cpu);
		}
		if (event_is_off_cpu(event) && sampler->wakings)
			add_waking_events(sampler, place, tid, index);
		/* After the stacks' event, so that it is enabled later and no wait lacks its stack.
		 */
		if (event_is_off_cpu(event) &&
		    !add_counter(sampler, place, tid,
				 (struct record_origin){ .event = SWITCH_EVENT },
				 attrs_for_switches()))
			return event_explain_open_failure(event, errno, tid, cpu);
	}
	if (!sampler->cpus[place].has_outputs)
		add_python_outputs(sampler, place);
	sampler->cpus[place].has_outputs = true;
	return NULL;
}

static void close_on_cpu(struct cpu_counters *cpu)
{
	vec_for_each(counter, &cpu->counters)
		close(counter->fd);
	vec_free(&cpu->counters);
	cpu->has_outputs = false;
}

/* A task's event on a CPU that is offline, where the kernel allows one, waits for its return. */
static struct error *open_on_each_cpu(struct sampler *sampler, pid_t tid,
				      const struct cpuset *online)
{
	for (size_t place = 0; place < sampler->rings.cpu_count; place++) {
		const struct ring *ring = &sampler->rings.rings[place];

		if (!cpuset_has(online, ring->cpu)) {
			if (follows_tasks(sampler) && ring_set_map(&sampler->rings, place))
				error_free(open_on_cpu(sampler, place, tid));
			continue;
		}

		struct error *err = open_on_cpu(sampler, place, tid);
		if (err)
			return err;
	}
	return NULL;
}

static struct error *open_on_process(struct sampler *sampler, pid_t pid,
				     const struct cpuset *online)
{
	_cleanup_vec_ pid_vec tids = { 0 };
	struct error *err = procfs_list_threads(pid, &tids);
	size_t ended = 0;

	for (size_t i = 0; !err && i < tids.count; i++) {
		err = open_on_each_cpu(sampler, tids.items[i], online);
		if (err && err->errnum == ESRCH && ++ended < tids.count)
			error_free(take_ptr(err));
	}
	return err;
}

/* Without it, a CPU that returns is noticed at the next tick. */
static int listen_for_hotplug(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	_cleanup_close_ int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
					NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return -1;
	return take_fd(&fd);
}

struct error *sampler_open(struct sampler *sampler, const struct collector_settings *settings)
{
	struct cpuset online, all;

	*sampler = (struct sampler){ .settings = settings,
				     .frequency = settings->frequency,
				     .cgroup_fd = -1,
				     .hotplug_fd = -1,
				     .ids = TABLE_OF(struct id_entry) };
	allow_many_descriptors();
	fit_frequency(sampler);

	struct error *err = ask_kernel_what_it_has(sampler);
	if (!err)
		err = cpuset_of_system("online", &online);
	if (!err)
		err = cpuset_of_system(follows_tasks(sampler) ? "present" : "possible", &all);
	if (!err && settings->target == TARGET_CGROUP)
		err = cgroup_open(settings->cgroup, &sampler->cgroup_fd);
	if (!err)
		err = armed_probes_create(&settings->events,
					  settings->max_depth ? HIT_WITH_STACKS
							      : HIT_WITH_ARGUMENTS,
					  follows_tasks(sampler), &sampler->probes);
	if (!err)
		err = ring_set_open(&sampler->rings, settings, &all, &online);
	if (err)
		return err;

	sampler->python = python_reader_create(settings);
	if (off_cpu_among(&settings->events))
		sampler->wakings = wakings_create(sampler->python);
	sampler->cpus = xcalloc(sampler->rings.cpu_count, sizeof(*sampler->cpus));
	sampler->layouts = xcalloc(settings->events.count, sizeof(*sampler->layouts));
	for (size_t i = 0; i < settings->events.count; i++)
		sampler->layouts[i] = attrs_layout(sampler, &settings->events.items[i]);
	if (!follows_tasks(sampler)) {
		sampler->hotplug_fd = listen_for_hotplug();
		return open_on_each_cpu(sampler, -1, &online);
	}
	for (size_t i = 0; !err && i < settings->pids.count; i++)
		err = open_on_process(sampler, settings->pids.items[i], &online);
	return err;
}

void sampler_close(struct sampler *sampler)
{
	for (size_t place = 0; sampler->cpus && place < sampler->rings.cpu_count; place++)
		close_on_cpu(&sampler->cpus[place]);
	wakings_destroy(take_ptr(sampler->wakings));
	python_reader_destroy(take_ptr(sampler->python));
	armed_probes_destroy(take_ptr(sampler->probes));
	free(take_ptr(sampler->cpus));
	free(take_ptr(sampler->layouts));
	table_free(&sampler->ids);
	ring_set_close(&sampler->rings);
	closep(&sampler->cgroup_fd);
	closep(&sampler->hotplug_fd);
}

static void control_cpu(const struct cpu_counters *cpu, unsigned long request, bool process_events)
{
	size_t count = cpu->counters.count;

	/* They stop in reverse, since off-cpu's switches need the stacks of the event before. */
	for (size_t i = 0; i < count; i++) {
		const struct counter *counter =
			&cpu->counters.items[request == PERF_EVENT_IOC_DISABLE ? count - 1 - i : i];

		if ((counter->event == PROCESS_EVENT) == process_events)
			ioctl(counter->fd, request, 0);
	}
}

static void control(const struct sampler *sampler, unsigned long request, bool process_events)
{
	for (size_t place = 0; place < sampler->rings.cpu_count; place++)
		control_cpu(&sampler->cpus[place], request, process_events);
}

void sampler_enable(struct sampler *sampler)
{
	sampler->enabled = true;
	if (sampler->settings->target == TARGET_COMMAND)
		return;
	control(sampler, PERF_EVENT_IOC_ENABLE, true);
	control(sampler, PERF_EVENT_IOC_ENABLE, false);
}

void sampler_disable(struct sampler *sampler)
{
	sampler->enabled = false;
	control(sampler, PERF_EVENT_IOC_DISABLE, false);
	control(sampler, PERF_EVENT_IOC_DISABLE, true);
}

struct record_origin sampler_origin_of(const struct sampler *sampler,
				       const struct perf_event_header *record)
{
	uint64_t id = record_event_id(record);
	const struct id_entry *entry = table_find(&sampler->ids, &id);

	return entry ? entry->origin : (struct record_origin){ .event = LEDGER_UNKNOWN };
}

/*
 * A CPU that goes offline takes its events off for good, and their clocks stop.  A cgroup's clock
 * also stops while it does not run, so there only the kernel's announcement can tell.
 */
static bool has_stopped(const struct sampler *sampler, const struct cpu_counters *cpu)
{
	struct reading first = { 0 }, second = { 0 };

	if (!cpu->counters.count)
		return true;

	const struct counter *counter = &cpu->counters.items[0];
	return sampler->cgroup_fd < 0 && read(counter->fd, &first, sizeof(first)) > 0 &&
	       first.enabled == counter->last.running &&
	       read(counter->fd, &second, sizeof(second)) > 0 && second.enabled == first.enabled;
}

static void read_announcements(int fd, struct cpuset *returned)
{
	char message[256];

	for (ssize_t size; (size = recv(fd, message, sizeof(message) - 1, 0)) > 0;) {
		struct cpuset one;

		message[size] = '\0';
		const char *number = skip_prefix(message, "online@/devices/system/cpu/cpu");
		if (!number || !cpuset_parse(number, &one))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(one.words); i++)
			returned->words[i] |= one.words[i];
	}
}

static bool reopen(struct sampler *sampler, size_t place, struct ledger *ledger)
{
	struct cpu_counters *cpu = &sampler->cpus[place];
	int number = sampler->rings.rings[place].cpu;

	sampler_read_cpu(sampler, place, ledger);
	close_on_cpu(cpu);
	fit_frequency(sampler);

	struct error *err = ring_set_map(&sampler->rings, place)
				    ? open_on_cpu(sampler, place, -1)
				    : error_os(errno, "cannot map its rings");
	bool known = cpu->failed;
	cpu->failed = err;
	if (!err) {
		control_cpu(cpu, PERF_EVENT_IOC_ENABLE, true);
		control_cpu(cpu, PERF_EVENT_IOC_ENABLE, false);
		log_note("CPU %d has come online, and is sampled", number);
		return true;
	}
	close_on_cpu(cpu);
	if (known || err->errnum == ENODEV)
		error_free(err);
	else
		log_error_as_warning(error_context(err, "CPU %d is not sampled", number));
	return false;
}

bool sampler_follow_cpus(struct sampler *sampler, struct ledger *ledger)
{
	struct cpuset online, returned = { 0 };
	bool any = false;

	read_announcements(sampler->hotplug_fd, &returned);
	if (follows_tasks(sampler) || !sampler->enabled)
		return false;

	_cleanup_(error_freep) struct error *err = cpuset_of_system("online", &online);
	for (size_t place = 0; !err && place < sampler->rings.cpu_count; place++) {
		int cpu = sampler->rings.rings[place].cpu;

		if (cpuset_has(&online, cpu) &&
		    (cpuset_has(&returned, cpu) || has_stopped(sampler, &sampler->cpus[place])))
			any |= reopen(sampler, place, ledger);
	}
	return any;
}
