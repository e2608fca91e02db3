#include "daemon/wakings.h"

#include <sys/ioctl.h>

#include "lib/base/log.h"
#include "lib/bpf/map.h"
#include "lib/bpf/program.h"
#include "lib/bpf/task.h"
#include "lib/ring/record.h"

enum {
	MOST_MARKS = 32768,
	/* On the stack, below what the walker of Python's frames uses. */
	TASK = -56,
	TID = -64,
};

struct wakings {
	struct ebpf_map marks, outputs;
	int marker, link;
};

static void call_on_mark(struct ebpf *code, const struct wakings *wakings, enum bpf_func_id helper)
{
	ebpf_mov_map(code, BPF_REG_1, wakings->marks.fd);
	ebpf_address(code, BPF_REG_2, EBPF_FP, TASK);
	ebpf_call(code, helper);
}

static struct error *load_marker(struct wakings *wakings)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();

	ebpf_call(code, BPF_FUNC_get_current_task);
	ebpf_store(code, 8, EBPF_FP, TASK, BPF_REG_0);
	ebpf_current_ids(code, TID);
	ebpf_address(code, BPF_REG_3, EBPF_FP, TID);
	ebpf_mov_imm(code, BPF_REG_4, BPF_ANY);
	call_on_mark(code, wakings, BPF_FUNC_map_update_elem);
	/* With 0 the kernel writes no sample. */
	ebpf_return(code, 0);
	return ebpf_program_load(code,
				 &(struct ebpf_program_spec){ .name = "sonde_blocking",
							      .type = BPF_PROG_TYPE_PERF_EVENT },
				 &wakings->marker);
}

static struct error *load_sampler(struct wakings *wakings, const struct python_reader *python)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	_cleanup_close_ int program = -1;
	const int context = BPF_REG_9;
	int done = ebpf_label(code);

	ebpf_mov(code, context, BPF_REG_1);
	ebpf_load(code, 8, BPF_REG_0, context, 0);
	ebpf_store(code, 8, EBPF_FP, TASK, BPF_REG_0);
	call_on_mark(code, wakings, BPF_FUNC_map_lookup_elem);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, done);
	ebpf_load(code, 4, BPF_REG_0, BPF_REG_0, 0);
	ebpf_store(code, 4, EBPF_FP, TID, BPF_REG_0);
	call_on_mark(code, wakings, BPF_FUNC_map_delete_elem);
	python_reader_emit_for_wakers(python, code);
	ebpf_mov(code, BPF_REG_1, context);
	ebpf_mov_map(code, BPF_REG_2, wakings->outputs.fd);
	ebpf_mov_imm(code, BPF_REG_3, BPF_F_CURRENT_CPU);
	ebpf_address(code, BPF_REG_4, EBPF_FP, TID);
	ebpf_mov_imm(code, BPF_REG_5, sizeof(uint32_t));
	ebpf_call(code, BPF_FUNC_perf_event_output);
	ebpf_place(code, done);
	ebpf_return(code, 0);
	return ebpf_program_load(
		       code,
		       &(struct ebpf_program_spec){ .name = "sonde_waking",
						    .type = BPF_PROG_TYPE_RAW_TRACEPOINT },
		       &program)
		       ?: ebpf_attach_raw_tracepoint(program, "sched_waking", &wakings->link);
}

struct wakings *wakings_create(const struct python_reader *python)
{
	const struct ebpf_map_spec marks = { "sonde_blocked",  BPF_MAP_TYPE_HASH, sizeof(uint64_t),
					     sizeof(uint32_t), MOST_MARKS,	  0 };
	struct wakings *wakings = xmalloc(sizeof(*wakings));

	*wakings = (struct wakings){ .marker = -1, .link = -1 };

	_cleanup_(error_freep) struct error *err = ebpf_map_create(&marks, &wakings->marks);
	if (!err)
		err = ebpf_map_create_outputs("sonde_wakings", &wakings->outputs);
	if (!err)
		err = load_marker(wakings);
	if (!err)
		err = load_sampler(wakings, python);
	if (!err)
		return wakings;
	log_note("off-cpu will not know who ends each wait: %s", ebpf_brief_cause(err));
	wakings_destroy(wakings);
	return NULL;
}

void wakings_destroy(struct wakings *wakings)
{
	if (!wakings)
		return;
	closep(&wakings->link);
	closep(&wakings->marker);
	ebpf_map_close(&wakings->outputs);
	ebpf_map_close(&wakings->marks);
	free(wakings);
}

struct perf_event_attr wakings_marker_attr(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
					.sample_period = 1 };

	record_prepare_event(&attr);
	/* Some kernels would give its id to the samples of the next event on the same switch. */
	attr.sample_type = 0;
	return attr;
}

bool wakings_attach(const struct wakings *wakings, int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, wakings->marker) == 0;
}

void wakings_set_output(const struct wakings *wakings, int cpu, int fd)
{
	bpf_map_update_elem(wakings->outputs.fd, &cpu, &fd, BPF_ANY);
}

void wakings_mark(const struct wakings *wakings, uint64_t task, uint32_t tid)
{
	if (wakings && task)
		bpf_map_update_elem(wakings->marks.fd, &task, &tid, BPF_ANY);
}
