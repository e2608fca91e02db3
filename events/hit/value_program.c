#include "events/hit/value_program.h"

#include "lib/bpf/fetch.h"
#include "lib/bpf/program.h"

enum {
	CONTEXT = BPF_REG_6,
	NOTE = -(int)sizeof(struct hit_note), /* from the frame pointer */
	SLOTS = NOTE - 16,
};

#define IN_NOTE(member) (NOTE + (int)offsetof(struct hit_note, member))

bool value_program_is_needed(const struct hit_plan *plan, uint32_t site)
{
	for (uint32_t i = 0; i < plan->argument_count; i++)
		if (hit_plan_values(plan, site)[i].source == HIT_FROM_PROGRAM)
			return true;
	return false;
}

/*
 *	note.status = -1; note.number = the value before its addend; note.status = 0
 *	note.text_size = the string at note.number + addend, into note.text
 */
static void emit_value(struct ebpf *code, const struct probe_fetch *fetch)
{
	struct ebpf_fetch_frame frame = { CONTEXT, SLOTS, ebpf_label(code), false };
	struct probe_fetch uncut = *fetch;
	struct probe_fetch text = { .origin = PROBE_FROM_CALLER,
				    .addend = fetch->addend,
				    .user_memory = fetch->user_memory,
				    .format = PROBE_AS_STRING };

	uncut.addend = uncut.bit_size = 0;
	uncut.size = fetch->load_count ? fetch->size : 8;
	ebpf_store_imm(code, 4, EBPF_FP, IN_NOTE(status), -1);
	ebpf_fetch(code, &uncut, &frame);
	ebpf_store(code, 8, EBPF_FP, IN_NOTE(number), BPF_REG_0);
	ebpf_store_imm(code, 4, EBPF_FP, IN_NOTE(status), 0);
	if (fetch->format == PROBE_AS_STRING) {
		ebpf_fetch_string(code, &text, &frame, EBPF_FP, IN_NOTE(text), HIT_NOTE_TEXT_SIZE);
		ebpf_store(code, 8, EBPF_FP, IN_NOTE(text_size), BPF_REG_0);
	}
	ebpf_place(code, frame.on_fault);
}

static void emit_note(struct ebpf *code, const struct hit_plan *plan, uint32_t index, int outputs)
{
	const struct probe_fetch *fetch = &hit_plan_values(plan, 0)[index].fetch;
	int size = fetch->format == PROBE_AS_STRING ? sizeof(struct hit_note)
						    : offsetof(struct hit_note, text);

	for (int offset = 0; offset < size; offset += 8)
		ebpf_store_imm(code, 8, EBPF_FP, NOTE + offset, 0);
	ebpf_store_imm(code, 4, EBPF_FP, IN_NOTE(value), (int32_t)index);
	emit_value(code, fetch);

	ebpf_mov(code, BPF_REG_1, CONTEXT);
	ebpf_mov_map(code, BPF_REG_2, outputs);
	ebpf_mov_imm(code, BPF_REG_3, BPF_F_CURRENT_CPU);
	ebpf_address(code, BPF_REG_4, EBPF_FP, NOTE);
	ebpf_mov_imm(code, BPF_REG_5, size);
	ebpf_call(code, BPF_FUNC_perf_event_output);
}

struct error *value_program_load(const struct hit_plan *plan, uint32_t site, int outputs,
				 int *ret_fd)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();

	ebpf_mov(code, CONTEXT, BPF_REG_1);
	for (uint32_t i = 0; i < plan->argument_count; i++) {
		const struct hit_value *value = &hit_plan_values(plan, site)[i];

		if (value->source != HIT_FROM_PROGRAM)
			continue;
		/* By then, the program counter is the caller's. */
		if (plan->is_return && value->fetch.origin == PROBE_FROM_IMAGE)
			return error_hint(error_new("%s cannot be read at a return", value->label),
					  "read it at the function's last line instead");
		emit_note(code, plan, site * plan->argument_count + i, outputs);
	}
	ebpf_return(code, 1);
	return ebpf_program_load(
		code,
		&(struct ebpf_program_spec){ .name = "sonde_values", .type = BPF_PROG_TYPE_KPROBE },
		ret_fd);
}
