#include "events/syscalls/tracer.h"

#include <bpf/libbpf.h>
#include <limits.h>

#include "events/syscalls/kernel.h"
#include "events/syscalls/types.h"
#include "lib/bpf/program.h"

enum {
	MAX_THREADS = 32768,
	MAX_TARGETS = 1024,
	MAX_ARGV_STRINGS = 1024,
	MAX_ELEMENTS = 256, /* of other arrays */
	PLANS_PER_ABI = SYSCALL_NUMBER_LIMIT + 1,
};

struct tracer {
	struct ebpf_ring *ring;
	struct ebpf_map plans, threads, targets, workspaces, counters;
	int programs[PROGRAM_COUNT], links[PROGRAM_COUNT];
};

static struct capture plan_capture(const struct syscall_argument *argument, uint32_t string_limit)
{
	static const uint8_t times[] = {
		[SYSCALL_IN] = AT_ENTER | AT_RETRY,
		[SYSCALL_OUT] = AT_SUCCESS,
		[SYSCALL_IN_OUT] = AT_ENTER | AT_SUCCESS,
	};
	const struct syscall_type *type = argument->type;
	bool is_output = argument->direction == SYSCALL_OUT;
	uint32_t elements = MIN(MAX(string_limit, 1), MAX_ELEMENTS);
	struct capture capture = { .argument = (uint8_t)argument->index,
				   .times = times[argument->direction],
				   .unit = 1,
				   .limit = type->size ? type->size : string_limit };

	/* A string gets one byte for its NUL, and one that tells whether it goes on. */
	switch (type->shape) {
	case SHAPE_NUMBER:
	case SHAPE_STRUCT:
		capture.kind = CAPTURE_FIXED;
		break;
	case SHAPE_STRING:
		capture.kind = CAPTURE_STRING;
		capture.limit += 2;
		break;
	case SHAPE_ARRAY:
		capture.kind = is_output ? CAPTURE_RETURNED : CAPTURE_COUNTED;
		capture.unit = type->size;
		capture.limit = type->size == 1 ? string_limit : type->size * elements;
		break;
	case SHAPE_SIZED:
		capture.kind = is_output ? CAPTURE_POINTED : CAPTURE_COUNTED;
		break;
	case SHAPE_ARGV:
	case SHAPE_ENVP:
		capture.kind = CAPTURE_STRINGS;
		capture.unit = type->shape == SHAPE_ARGV ? MIN(string_limit, MAX_ARGV_STRINGS) : 0;
		capture.limit += 2;
		break;
	case SHAPE_IOVECS:
	case SHAPE_MESSAGE:
		capture.kind = type->shape == SHAPE_IOVECS ? CAPTURE_IOVECS : CAPTURE_MESSAGE;
		capture.unit = elements;
		break;
	}
	return capture;
}

static void fill_plans(struct call_plan *plans, const struct tracer_options *options)
{
	for (enum syscall_abi abi = 0; abi < SYSCALL_ABI_COUNT; abi++) {
		for (int number = 0; number < PLANS_PER_ABI; number++) {
			const struct syscall *call = syscall_by_number(abi, number);
			struct call_plan *plan = plans++;

			plan->is_selected = options->selection.has[abi][number];
			if (!call || !options->with_memory)
				continue;
			for (unsigned i = 0; i < call->argument_count; i++) {
				if (call->arguments[i].type->shape == SHAPE_NUMBER)
					continue;

				struct capture *capture = &plan->captures[plan->capture_count++];
				*capture = plan_capture(&call->arguments[i], options->string_limit);
				plan->times |= capture->times;
			}
		}
	}
}

static struct error *create_maps(struct tracer *tracer, struct kernel_setup *setup)
{
	int cpus = libbpf_num_possible_cpus();
	if (cpus < 0)
		return error_os(-cpus, "cannot count the CPUs in /sys/devices/system/cpu");

	const struct {
		struct ebpf_map *map;
		int *fd;
		struct ebpf_map_spec spec;
	} maps[] = {
		{ &tracer->plans,
		  &setup->plans,
		  { "sonde_plans", BPF_MAP_TYPE_ARRAY, 4, sizeof(struct call_plan),
		    SYSCALL_ABI_COUNT * PLANS_PER_ABI, BPF_F_MMAPABLE } },
		{ &tracer->threads,
		  &setup->threads,
		  { "sonde_threads", BPF_MAP_TYPE_HASH, 8, sizeof(struct thread_state), MAX_THREADS,
		    0 } },
		{ &tracer->targets,
		  &setup->targets,
		  { "sonde_targets", BPF_MAP_TYPE_HASH, 4, 1, MAX_TARGETS, 0 } },
		{ &tracer->workspaces,
		  &setup->workspaces,
		  { "sonde_workspace", BPF_MAP_TYPE_ARRAY, 4,
		    sizeof(struct workspace) + largest_record(setup), cpus * PROGRAM_COUNT, 0 } },
		{ &tracer->counters,
		  &setup->counters,
		  { "sonde_counters", BPF_MAP_TYPE_ARRAY, 4, sizeof(struct tracer_counters), 1,
		    BPF_F_MMAPABLE } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		struct error *err = ebpf_map_create(&maps[i].spec, maps[i].map);
		if (err)
			return err;
		*maps[i].fd = maps[i].map->fd;
	}
	return NULL;
}

static struct error *start_program(struct tracer *tracer, const struct kernel_setup *setup,
				   enum tracer_program program)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	struct ebpf_program_spec spec = { .name = "sonde_syscalls",
					  .type = BPF_PROG_TYPE_RAW_TRACEPOINT };

	tracer_program_emit(code, setup, program);
	struct error *err = ebpf_program_load(code, &spec, &tracer->programs[program]);
	if (err)
		return err;
	return ebpf_attach_raw_tracepoint(tracer->programs[program],
					  tracer_program_tracepoint(program),
					  &tracer->links[program]);
}

struct error *tracer_create(const struct tracer_options *options, ebpf_ring_reader *reader,
			    void *context, struct tracer **ret)
{
	_cleanup_(tracer_destroyp) struct tracer *tracer = xcalloc(1, sizeof(*tracer));
	struct kernel_setup setup = {
		.follow = options->follow,
		.ring_size = (uint32_t)options->buffer_size,
		.piece_limit = MAX(options->string_limit, PATH_MAX) + 2,
		.record_limit = options->string_limit + (uint32_t)KIB(16),
	};

	for (enum tracer_program program = 0; program < PROGRAM_COUNT; program++)
		tracer->programs[program] = tracer->links[program] = -1;

	struct error *err = ebpf_task_layout_read(&setup.layout);
	if (!err)
		err = create_maps(tracer, &setup);
	if (!err)
		err = ebpf_ring_create("sonde_calls", setup.ring_size, reader, context,
				       &tracer->ring);
	if (err)
		return err;
	setup.ring = ebpf_ring_fd(tracer->ring);
	fill_plans(tracer->plans.memory, options);
	for (enum tracer_program program = 0; program < PROGRAM_COUNT; program++) {
		if ((program == PROGRAM_FORK && !options->follow) ||
		    (program == PROGRAM_SIGNAL && !options->with_signals))
			continue;
		err = start_program(tracer, &setup, program);
		if (err)
			return err;
	}
	*ret = take_ptr(tracer);
	return NULL;
}

void tracer_detach(struct tracer *tracer)
{
	for (int program = PROGRAM_COUNT - 1; program >= 0; program--)
		closep(&tracer->links[program]);
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	tracer_detach(tracer);
	for (enum tracer_program program = 0; program < PROGRAM_COUNT; program++)
		closep(&tracer->programs[program]);
	ebpf_ring_destroy(tracer->ring);
	ebpf_map_close(&tracer->plans);
	ebpf_map_close(&tracer->threads);
	ebpf_map_close(&tracer->targets);
	ebpf_map_close(&tracer->workspaces);
	ebpf_map_close(&tracer->counters);
	free(tracer);
}

static struct tracer_counters *counters_of(const struct tracer *tracer)
{
	return tracer->counters.memory;
}

struct error *tracer_add_target(struct tracer *tracer, pid_t id)
{
	uint8_t present = true;

	/* Counted first, since the kernel may take it off at once. */
	__atomic_add_fetch(&counters_of(tracer)->remaining, 1, __ATOMIC_SEQ_CST);
	if (bpf_map_update_elem(tracer->targets.fd, &id, &present, BPF_NOEXIST) == 0)
		return NULL;
	__atomic_sub_fetch(&counters_of(tracer)->remaining, 1, __ATOMIC_SEQ_CST);
	if (errno == E2BIG)
		return error_new("cannot trace more than %d processes at once", MAX_TARGETS);
	return errno == EEXIST ? NULL : error_os(errno, "cannot trace process %d", id);
}

bool tracer_read(struct tracer *tracer)
{
	return ebpf_ring_drain(tracer->ring);
}

bool tracer_is_finished(const struct tracer *tracer)
{
	return __atomic_load_n(&counters_of(tracer)->remaining, __ATOMIC_SEQ_CST) == 0;
}

struct tracer_losses tracer_losses(const struct tracer *tracer)
{
	const struct tracer_counters *counters = counters_of(tracer);
	struct tracer_losses losses = {
		.calls = counters->dropped_calls,
		.records = counters->dropped_records,
		.threads = counters->unfollowed,
	};

	for (enum tracer_program program = 0; program < PROGRAM_COUNT; program++)
		if (tracer->programs[program] >= 0)
			losses.skipped += ebpf_program_misses(tracer->programs[program]);
	return losses;
}
