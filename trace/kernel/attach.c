#include "trace/kernel/attach.h"

#include <sys/ioctl.h>

#include "events/event.h"
#include "events/tracefs/probe_group.h"
#include "lib/base/log.h"
#include "lib/bpf/program.h"

enum {
	MANY_KPROBES = 100
};

struct attaching {
	struct attachments *attachments;
	const struct planned *planned;
	size_t attached, left_out;
	struct error *first_refusal;
};

static const char *tracepoint_of(enum program_kind kind)
{
	return kind == PROGRAM_FORK   ? "sched_process_fork"
	       : kind == PROGRAM_EXEC ? "sched_process_exec"
				      : "sched_process_exit";
}

static struct error *link_tracepoint(struct attachments *attachments, int program, const char *name)
{
	int link;
	struct error *err = ebpf_attach_raw_tracepoint(program, name, &link);

	if (!err)
		vec_push(&attachments->fds, link);
	return err;
}

struct error *attach_marker(struct attachments *attachments, enum program_kind kind,
			    const struct ebpf *code)
{
	struct ebpf_program_spec spec = { .name = "sonde_marks",
					  .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	_cleanup_close_ int fd = -1;

	return ebpf_program_load(code, &spec, &fd)
		       ?: link_tracepoint(attachments, fd, tracepoint_of(kind));
}

static struct error *link_event(struct attaching *at, struct perf_event_attr attr, int cpu,
				uint64_t cookie)
{
	int link, fd;

	attr.size = sizeof(attr);
	attr.disabled = true;
	fd = event_open(&attr, -1, cpu, 0);
	if (fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP) && attr.type != PERF_TYPE_TRACEPOINT)
		return error_hint(error_new("this machine cannot sample that event"),
				  "timer.profile and perf.sw.cpu_clock work everywhere");
	if (fd < 0)
		return error_os(errno, "cannot open the event");
	vec_push(&at->attachments->fds, fd);

	struct error *err = ebpf_attach_perf_event(at->planned->fd, fd, cookie, &link);
	if (err)
		return err;
	vec_push(&at->attachments->fds, link);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	return NULL;
}

/* Takes err, and gives it back unless the sites from first on may all be done without. */
static struct error *note_outcome(struct attaching *at, const struct hook *first, struct error *err)
{
	const struct program *program = &at->planned->program;

	if (!err) {
		at->attached++;
		return NULL;
	}
	err = error_context(err, "probing %s", hook_site(first)->point);
	for (const struct hook *hook = first;
	     hook < program->hooks + program->hook_count && hook->selector == first->selector;
	     hook++)
		if (!hook->probe->may_lack_sites)
			return error_placed(err, hook->probe->place);
	at->left_out++;
	error_keep_first(&at->first_refusal, err);
	return NULL;
}

static struct error *attach_perf(struct attaching *at)
{
	const struct probe *probe = at->planned->program.hooks->probe;
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.freq = true,
					.sample_freq = probe->frequency };
	struct cpuset cpus;
	struct error *err = cpuset_of_system("online", &cpus);

	if (probe->kind == PROBE_PERF) {
		attr.type = probe->perf.type;
		attr.config = probe->perf.config;
		attr.freq = !probe->perf.period;
		attr.sample_period = probe->perf.period ?: probe->frequency;
	}
	for (int cpu = -1; !err && (cpu = cpuset_next(&cpus, cpu)) >= 0;)
		err = link_event(at, attr, cpu, 0);
	return err;
}

/* The program runs on every CPU, whichever one the event is opened for. */
static struct error *link_trace_event(struct attaching *at, uint64_t id, uint64_t cookie)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = id,
					.sample_period = 1 };
	struct cpuset cpus;

	return cpuset_of_system("online", &cpus)
		       ?: link_event(at, attr, cpuset_next(&cpus, -1), cookie);
}

static struct error *link_probe_event(struct attaching *at, unsigned event, uint64_t cookie)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };

	return probe_group_format(at->attachments->group, event, &format)
		       ?: link_trace_event(at, format.id, cookie);
}

static struct error *add_place(struct attaching *at, unsigned event, const struct hook *hook)
{
	const struct site *site = hook_site(hook);
	struct trace_place place = { .offset = site->offset, .is_return = hook->probe->at_return };
	_cleanup_free_ char *symbol = NULL;

	if (hook->probe->kind == PROBE_USER) {
		place.path = site->path;
		place.semaphore = site->semaphore;
	} else if (site->name) {
		symbol = site->module ? xformat("%s:%s", site->module, site->name)
				      : xstrdup(site->name);
		place.symbol = symbol;
	}
	return probe_group_add(at->attachments->group, event, &place);
}

/* A program's uprobes share one event.  Kprobes gain nothing by that, and need their cookies. */
static struct error *attach_places(struct attaching *at)
{
	struct attachments *attachments = at->attachments;
	const struct program *program = &at->planned->program;
	bool in_kernel = program->kind == PROGRAM_KPROBE;
	struct error *err = attachments->group ? NULL : probe_group_create(&attachments->group);
	size_t attached_before = at->attached;

	err = err ?: probe_check_support(probe_group_tracefs(attachments->group), in_kernel);
	if (err)
		return error_placed(err, program->hooks->probe->place);
	if (in_kernel && program->hook_count >= MANY_KPROBES && isatty(STDERR_FILENO))
		log_note("placing %zu kprobes, which takes a while, as does removing them",
			 program->hook_count);

	unsigned event = probe_group_new_event(attachments->group);
	for (const struct hook *hook = program->hooks;
	     !err && hook < program->hooks + program->hook_count; hook++) {
		if (hook > program->hooks && hook->selector == hook[-1].selector)
			continue;
		err = add_place(at, event, hook);
		if (in_kernel && !err) {
			err = link_probe_event(at, event, hook->selector);
			vec_push(&attachments->kprobe_events, event);
			event = probe_group_new_event(attachments->group);
		}
		err = note_outcome(at, hook, err);
	}
	if (err || in_kernel || at->attached == attached_before)
		return err;
	err = link_probe_event(at, event, 0);
	return err ? error_placed(err, program->hooks->probe->place) : NULL;
}

static struct error *attach_program(struct attaching *at)
{
	const struct program *program = &at->planned->program;
	const char *tracepoint = program->kind == PROGRAM_TRACEPOINT
					 ? hook_site(program->hooks)->name
					 : tracepoint_of(program->kind);

	if (program->kind == PROGRAM_KPROBE || program->kind == PROGRAM_UPROBE)
		return attach_places(at);
	if (program->kind == PROGRAM_RECORD)
		return note_outcome(at, program->hooks,
				    link_trace_event(at, hook_site(program->hooks)->offset, 0));
	return note_outcome(
		at, program->hooks,
		program->kind == PROGRAM_PERF
			? attach_perf(at)
			: link_tracepoint(at->attachments, at->planned->fd, tracepoint));
}

struct error *attach_programs(struct attachments *attachments, const struct plan *plan)
{
	struct attaching at = { .attachments = attachments };
	struct error *err = NULL;

	for (size_t i = 0; !err && i < plan->programs.count; i++) {
		at.planned = &plan->programs.items[i];
		err = attach_program(&at);
	}
	if (!err && at.left_out)
		log_error_as_warning(error_context(take_ptr(at.first_refusal),
						   "left out %zu of %zu sites, such as",
						   at.left_out, at.left_out + at.attached));
	error_free(at.first_refusal);
	return err;
}

uint64_t attachments_misses(const struct attachments *attachments, const struct plan *plan)
{
	uint64_t misses = 0;

	vec_for_each(planned, &plan->programs)
		if (planned->fd >= 0)
			misses += ebpf_program_misses(planned->fd);
	vec_for_each(event, &attachments->kprobe_events)
		misses += probe_group_misses(attachments->group, *event);
	return misses;
}

void attachments_free(struct attachments *attachments)
{
	while (attachments->fds.count)
		close(attachments->fds.items[--attachments->fds.count]);
	probe_group_destroy(take_ptr(attachments->group));
	vec_free(&attachments->fds);
	vec_free(&attachments->kprobe_events);
}
