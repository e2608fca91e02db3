#include "lib/bpf/fetch.h"

#include "lib/bpf/registers.h"

static void add_constant(struct ebpf *code, int64_t value)
{
	if (value == 0)
		return;
	ebpf_mov_imm(code, BPF_REG_1, value);
	ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
}

static void load_register(struct ebpf *code, int dst, int dwarf_number,
			  const struct ebpf_fetch_frame *frame)
{
	if (dwarf_number == PROBE_NO_REGISTER)
		ebpf_mov_imm(code, dst, 0);
	else
		ebpf_load(code, 8, dst, frame->pt_regs, pt_regs_offset((unsigned)dwarf_number));
}

static void load_origin(struct ebpf *code, const struct probe_fetch *fetch,
			const struct ebpf_fetch_frame *frame)
{
	switch (fetch->origin) {
	case PROBE_FROM_CONSTANT:
		ebpf_mov_imm(code, BPF_REG_0, fetch->constant);
		break;
	case PROBE_FROM_REGISTERS:
		load_register(code, BPF_REG_0, fetch->base, frame);
		if (fetch->index == PROBE_NO_REGISTER)
			break;
		load_register(code, BPF_REG_1, fetch->index, frame);
		if (fetch->index_is_32_bits)
			ebpf_extend(code, BPF_REG_1, 4, fetch->index_is_signed);
		ebpf_mov_imm(code, BPF_REG_2, fetch->scale);
		ebpf_alu(code, BPF_MUL, BPF_REG_1, BPF_REG_2);
		ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
		break;
	case PROBE_FROM_IMAGE:
		if (!frame->site_in_r0)
			ebpf_load(code, 8, BPF_REG_0, frame->pt_regs, pt_regs_layout.pc);
		add_constant(code, fetch->constant);
		break;
	case PROBE_FROM_CALLER:
		break;
	}
}

/* Calls a helper that copies from the address in r0 to base + offset. */
static void copy_or_fault(struct ebpf *code, enum bpf_func_id helper,
			  const struct ebpf_fetch_frame *frame, int base, int offset, uint32_t size)
{
	ebpf_store(code, 8, EBPF_FP, frame->slots + 8, BPF_REG_0);
	ebpf_mov(code, BPF_REG_3, BPF_REG_0);
	ebpf_address(code, BPF_REG_1, base, offset);
	ebpf_mov_imm(code, BPF_REG_2, size);
	ebpf_call(code, helper);
	ebpf_jump_imm(code, BPF_JSLT, BPF_REG_0, 0, frame->on_fault);
}

void ebpf_fetch(struct ebpf *code, const struct probe_fetch *fetch,
		const struct ebpf_fetch_frame *frame)
{
	bool is_number = fetch->format != PROBE_AS_STRING;

	load_origin(code, fetch, frame);
	for (unsigned i = 0; i < fetch->load_count; i++) {
		unsigned size = is_number && i + 1 == fetch->load_count ? fetch->size : 8;

		add_constant(code, fetch->loads[i]);
		copy_or_fault(code,
			      fetch->user_memory ? BPF_FUNC_probe_read_user
						 : BPF_FUNC_probe_read_kernel,
			      frame, EBPF_FP, frame->slots, size);
		ebpf_load(code, (int)size, BPF_REG_0, EBPF_FP, frame->slots);
	}
	add_constant(code, fetch->addend);
	if (!is_number)
		return;
	if (fetch->bit_size == 0) {
		ebpf_extend(code, BPF_REG_0, (int)fetch->size, fetch->is_signed);
		return;
	}
	ebpf_alu_imm(code, BPF_LSH, BPF_REG_0, (int32_t)(64 - fetch->bit_offset - fetch->bit_size));
	ebpf_alu_imm(code, fetch->is_signed ? BPF_ARSH : BPF_RSH, BPF_REG_0,
		     (int32_t)(64 - fetch->bit_size));
}

void ebpf_fetch_string(struct ebpf *code, const struct probe_fetch *fetch,
		       const struct ebpf_fetch_frame *frame, int base, int offset, uint32_t size)
{
	if (fetch->string_limit != 0 && fetch->string_limit < size)
		size = (uint32_t)fetch->string_limit + 1;
	ebpf_fetch(code, fetch, frame);
	copy_or_fault(code,
		      fetch->user_memory ? BPF_FUNC_probe_read_user_str
					 : BPF_FUNC_probe_read_kernel_str,
		      frame, base, offset, size);
}

void ebpf_peek_kernel(struct ebpf *code, int size, int address, int32_t offset, int slot)
{
	ebpf_address(code, BPF_REG_3, address, offset);
	ebpf_address(code, BPF_REG_1, EBPF_FP, slot);
	ebpf_mov_imm(code, BPF_REG_2, size);
	ebpf_call(code, BPF_FUNC_probe_read_kernel);
	ebpf_load(code, size, BPF_REG_0, EBPF_FP, slot);
}
