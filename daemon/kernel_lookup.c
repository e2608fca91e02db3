#include "daemon/kernel_lookup.h"

#include "daemon/message.h"
#include "lib/base/file.h"
#include "lib/bpf/program.h"

/* Fills in the answer's text for its address, or else its address for its text. */
static void emit_lookup(struct ebpf *code, const struct kernel_lookup *lookup)
{
	int by_name = ebpf_label(code);

	ebpf_mov_map_value(code, BPF_REG_4, lookup->exchange.fd, 0);
	ebpf_address(code, BPF_REG_1, BPF_REG_4, offsetof(struct kernel_symbol_answer, text));
	ebpf_mov_imm(code, BPF_REG_2, KERNEL_SYMBOL_TEXT_SIZE);
	ebpf_load(code, 8, BPF_REG_0, BPF_REG_4, 0);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, by_name);
	ebpf_mov_map_value(code, BPF_REG_3, lookup->format.fd, 0);
	ebpf_mov_imm(code, BPF_REG_5, sizeof(uint64_t));
	ebpf_call(code, BPF_FUNC_snprintf);
	ebpf_exit(code);

	ebpf_place(code, by_name);
	ebpf_mov_imm(code, BPF_REG_3, 0);
	ebpf_call(code, BPF_FUNC_kallsyms_lookup_name);
	ebpf_exit(code);
}

static bool run(struct kernel_lookup *lookup, uint64_t address, const char *name)
{
	struct kernel_symbol_answer *answer = lookup->exchange.memory;
	DECLARE_LIBBPF_OPTS(bpf_test_run_opts, options);

	*answer = (struct kernel_symbol_answer){ .address = address };
	memcpy(answer->text, name, strnlen(name, sizeof(answer->text) - 1));
	return bpf_prog_test_run_opts(lookup->program, &options) == 0 &&
	       (int32_t)options.retval >= 0;
}

static struct error *load(struct kernel_lookup *lookup)
{
	static const char format[8] = "%pS";
	const struct ebpf_map_spec constant = {
		"sonde_format", BPF_MAP_TYPE_ARRAY, 4, sizeof(format), 1, BPF_F_RDONLY_PROG
	};
	const struct ebpf_program_spec spec = { .name = "sonde_symbol",
						.type = BPF_PROG_TYPE_SYSCALL,
						.flags = BPF_F_SLEEPABLE };
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();

	struct error *err = ebpf_map_create(&constant, &lookup->format);
	if (!err)
		err = ebpf_map_create_shared("sonde_symbol", sizeof(struct kernel_symbol_answer),
					     &lookup->exchange);
	if (err)
		return err;
	if (bpf_map_update_elem(lookup->format.fd, &(uint32_t){ 0 }, format, BPF_ANY) != 0 ||
	    bpf_map_freeze(lookup->format.fd) != 0)
		return error_os(errno, "cannot fill an eBPF map");
	emit_lookup(code, lookup);
	return ebpf_program_load(code, &spec, &lookup->program);
}

int kernel_lookup_answer(struct kernel_lookup *lookup, const struct host_request *request)
{
	if (!lookup->has_tried) {
		lookup->has_tried = true;
		lookup->program = -1;
		error_free(load(lookup));
		/* Only a look-up by name heeds kptr_restrict. */
		lookup->works = lookup->program >= 0 && run(lookup, 0, "_stext");
	}
	if (lookup->works && run(lookup, request->start, request->text))
		return memory_file(lookup->exchange.memory, sizeof(struct kernel_symbol_answer));
	errno = ENOENT;
	return -1;
}

void kernel_lookup_free(struct kernel_lookup *lookup)
{
	if (lookup->has_tried)
		closep(&lookup->program);
	ebpf_map_close(&lookup->exchange);
	ebpf_map_close(&lookup->format);
}
