#include "trace/kernel/kernel.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/rights.h"
#include "lib/ring/ring.h"
#include "trace/kernel/marks.h"
#include "trace/kernel/peek.h"
#include "trace/kernel/records.h"
#include "trace/kernel/share.h"

#define DEFAULT_BUFFER_SIZE MIB(8)
#define STACKS_BUFFER_SIZE MIB(64)

struct kernel {
	struct build build;
	struct plan plan;
	size_t buffer_size;
	struct share share; /* its control is NULL until programs are loaded */
	struct ebpf_map marks, symbol_format;
	struct peeker peeker;
	struct timing *timings; /* of interpreted probes */
	struct names *names;
	struct records *records;
	struct attachments attachments;
	uint64_t missed;
	bool told_of_exit, told_of_last_fault;
};

struct error *kernel_compile(const struct script *script, const struct kernel_options *options,
			     struct kernel **ret)
{
	_cleanup_(kernel_destroyp) struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	struct error *err = build_init(&kernel->build, script);

	if (options->times_probes) {
		build_time_probes(&kernel->build);
		kernel->timings = xcalloc(script->probe_count + 1, sizeof(*kernel->timings));
	}
	err = err ?: plan_make(&kernel->plan, &kernel->build);

	if (err)
		return err;
	kernel->names = names_create(script->limits.backtrace);
	kernel->buffer_size = options->buffer_size
				      ?: kernel->build.follows_processes ? STACKS_BUFFER_SIZE
									 : DEFAULT_BUFFER_SIZE;
	*ret = take_ptr(kernel);
	return NULL;
}

static bool probes_processes(const struct kernel *kernel)
{
	vec_for_each(planned, &kernel->plan.programs)
		if (planned->program.kind >= PROGRAM_UPROBE)
			return true;
	return false;
}

/* The kernel takes a format only from a map that cannot change. */
static struct error *create_symbol_format(struct ebpf_map *map)
{
	static const char format[8] = "%pS";
	struct ebpf_map_spec spec = {
		"sonde_format",	  BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(format), 1,
		BPF_F_RDONLY_PROG
	};
	struct error *err = ebpf_map_create(&spec, map);

	if (!err && (bpf_map_update_elem(map->fd, &(uint32_t){ 0 }, format, BPF_ANY) != 0 ||
		     bpf_map_freeze(map->fd) != 0))
		err = error_os(errno, "cannot prepare the naming of addresses");
	return err;
}

struct error *kernel_load(struct kernel *kernel, struct globals *globals)
{
	WITH_TRACEFS_RIGHTS;
	struct build *build = &kernel->build;

	if (kernel->plan.programs.count == 0)
		return NULL;
	/* Each site may take three. */
	allow_descriptors(512 + 3 * kernel->plan.hooks.count + 8 * build->area_count);

	struct error *err = share_open(&kernel->share, build, globals)
				    ?: records_create(build, kernel->names, kernel->buffer_size,
						      &kernel->records);
	if (!err && build->names_symbols)
		err = create_symbol_format(&kernel->symbol_format);
	if (!err && probes_processes(kernel))
		err = ebpf_map_create_shared("sonde_marks", MARKED_PIDS * sizeof(process_marks),
					     &kernel->marks);
	if (err)
		return err;
	build->ring = records_ring_fd(kernel->records);
	build->marks = kernel->marks.fd;
	build->symbol_format = kernel->symbol_format.fd;
	kernel->share.records = kernel->records;
	return plan_load(&kernel->plan, build);
}

struct error *kernel_attach(struct kernel *kernel, pid_t target)
{
	WITH_TRACEFS_RIGHTS;
	struct error *err = NULL;

	if (!kernel->share.control)
		return NULL;
	kernel->share.control->target = target;
	kernel->share.control->own_pid = getpid();
	/* First, since programs on one tracepoint run in the order in which they came. */
	if (kernel->marks.is_open)
		err = marks_start(kernel->marks.memory, &kernel->build, &kernel->attachments,
				  target);
	if (!err && kernel->build.follows_processes)
		err = mappings_follow(names_mappings(kernel->names), target);
	return err ?: attach_programs(&kernel->attachments, &kernel->plan);
}

/* The two clocks keep their distance until the date is set. */
static void follow_wall_clock(struct control *control)
{
	int64_t before = ring_clock_ns(), wall = clock_ns(CLOCK_REALTIME), after = ring_clock_ns();
	int64_t offset = wall - (before + after) / 2;

	if (llabs(offset - control->wall_offset) > NS_PER_MS + (after - before))
		control->wall_offset = offset;
}

void kernel_start(struct kernel *kernel)
{
	if (!kernel->share.control)
		return;
	follow_wall_clock(kernel->share.control);
	__atomic_store_n(&kernel->share.control->running, true, __ATOMIC_SEQ_CST);
}

void kernel_stop(struct kernel *kernel)
{
	WITH_TRACEFS_RIGHTS;

	if (!kernel->share.control)
		return;
	__atomic_store_n(&kernel->share.control->running, false, __ATOMIC_SEQ_CST);
	share_settle(&kernel->share);
	kernel->missed = attachments_misses(&kernel->attachments, &kernel->plan);
}

/* The error that stopped the handlers must end the session, even if records of errors were lost. */
static void repeat_lost_fault(struct kernel *kernel, uint64_t fault, const struct kernel_sink *sink)
{
	const struct note *note = &kernel->build.notes.items[fault >> FAULT_BITS];

	kernel->told_of_last_fault = true;
	for (int64_t told = (int64_t)records_fault_count(kernel->records);
	     told <= kernel->build.script->limits.errors; told++)
		sink->fault(sink->context, note->fault, "(its message was dropped)", note->place);
}

void kernel_poll(struct kernel *kernel, const struct kernel_sink *sink)
{
	struct control *control = kernel->share.control;

	if (!control)
		return;

	bool exits = __atomic_load_n(&control->exit_requested, __ATOMIC_SEQ_CST);
	uint64_t last_fault = __atomic_load_n(&control->last_fault, __ATOMIC_SEQ_CST);
	if (exits || last_fault)
		share_settle(&kernel->share);

	int64_t now = ring_clock_ns();
	share_settle(&kernel->share);
	records_deliver(kernel->records, now, sink);
	share_relieve(&kernel->share);
	if (last_fault && !kernel->told_of_last_fault)
		repeat_lost_fault(kernel, last_fault, sink);
	if (exits && !kernel->told_of_exit) {
		kernel->told_of_exit = true;
		sink->exit(sink->context);
	}
	follow_wall_clock(control);
}

struct kernel_losses kernel_losses(const struct kernel *kernel)
{
	const struct control *control = kernel->share.control;

	if (!control)
		return (struct kernel_losses){ 0 };
	return (struct kernel_losses){ control->skipped, control->dropped, kernel->missed };
}

struct timing *kernel_timing(struct kernel *kernel, const struct probe *probe)
{
	if (!kernel->timings)
		return NULL;
	if (!probe_is_compiled(probe))
		return &kernel->timings[probe->index];
	return (struct timing *)((char *)kernel->share.shared.memory + kernel->build.timings) +
	       probe->index;
}

uint64_t kernel_dropped_on(const struct kernel *kernel, unsigned cpu)
{
	return kernel->share.control && cpu < COUNTED_CPUS ? kernel->share.control->dropped_on[cpu]
							   : 0;
}

size_t kernel_instruction_count(const struct kernel *kernel)
{
	return kernel->plan.instruction_count;
}

struct names *kernel_names(struct kernel *kernel)
{
	return kernel->names;
}

struct peeker *kernel_peeker(struct kernel *kernel)
{
	return &kernel->peeker;
}

void kernel_destroy(struct kernel *kernel)
{
	WITH_TRACEFS_RIGHTS;

	if (!kernel)
		return;
	if (kernel->share.control)
		kernel->share.control->running = false;
	attachments_free(&kernel->attachments);
	plan_free(&kernel->plan);
	records_destroy(kernel->records);
	names_destroy(kernel->names);
	ebpf_map_close(&kernel->marks);
	ebpf_map_close(&kernel->symbol_format);
	peeker_close(&kernel->peeker);
	free(kernel->timings);
	share_close(&kernel->share);
	build_free(&kernel->build);
	free(kernel);
}
