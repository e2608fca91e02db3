#include "trace/kernel/peek.h"

#include "lib/bpf/program.h"

enum {
	MOST_AT_ONCE = 1023 /* also a mask */
};

struct peek_request {
	uint64_t address, size, task;
	char bytes[MOST_AT_ONCE + 1];
};

static struct error *load_peeker(struct peeker *peeker)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	struct ebpf_program_spec spec = { .name = "sonde_peek",
					  .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct error *err =
		ebpf_map_create_shared("sonde_peek", sizeof(struct peek_request), &peeker->request);

	if (err)
		return err;
	ebpf_mov_map_value(code, BPF_REG_6, peeker->request.fd, 0);
	ebpf_call(code, BPF_FUNC_get_current_task);
	ebpf_store(code, 8, BPF_REG_6, offsetof(struct peek_request, task), BPF_REG_0);
	ebpf_address(code, BPF_REG_1, BPF_REG_6, offsetof(struct peek_request, bytes));
	ebpf_load(code, 8, BPF_REG_2, BPF_REG_6, offsetof(struct peek_request, size));
	ebpf_alu_imm(code, BPF_AND, BPF_REG_2, MOST_AT_ONCE);
	ebpf_load(code, 8, BPF_REG_3, BPF_REG_6, offsetof(struct peek_request, address));
	ebpf_call(code, BPF_FUNC_probe_read_kernel);

	int failed = ebpf_label(code);
	ebpf_jump32_imm(code, BPF_JNE, BPF_REG_0, 0, failed);
	ebpf_return(code, true);
	ebpf_place(code, failed);
	ebpf_return(code, false);
	return ebpf_program_load(code, &spec, &peeker->program);
}

static bool run_peeker(struct peeker *peeker, uint64_t address, size_t size)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run) };

	if (!peeker->was_tried) {
		_cleanup_(error_freep) struct error *err = load_peeker(peeker);

		peeker->was_tried = true;
		peeker->works = !err;
	}
	if (!peeker->works)
		return false;

	struct peek_request *request = peeker->request.memory;
	request->address = address;
	request->size = size;
	return bpf_prog_test_run_opts(peeker->program, &run) == 0 && run.retval;
}

bool peek_memory(struct peeker *peeker, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size; done += MOST_AT_ONCE) {
		size_t part = MIN(size - done, (size_t)MOST_AT_ONCE);

		if (!run_peeker(peeker, address + done, part))
			return false;
		memcpy((char *)buffer + done,
		       ((struct peek_request *)peeker->request.memory)->bytes, part);
	}
	return true;
}

uint64_t peek_own_task(struct peeker *peeker)
{
	run_peeker(peeker, 0, 0);
	return peeker->works ? ((struct peek_request *)peeker->request.memory)->task : 0;
}

void peeker_close(struct peeker *peeker)
{
	if (peeker->works)
		closep(&peeker->program);
	ebpf_map_close(&peeker->request);
}
