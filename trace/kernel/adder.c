#include "trace/kernel/adder.h"

#include "lib/bpf/program.h"

struct addition {
	uint64_t word;	      /* which one of the cell */
	uint64_t swaps;	      /* amount replaces the word if that equals old, and is not added */
	uint64_t amount, old; /* afterwards, old is what the word held */
	char key[];
};

struct error *adder_open(struct adder *adder, const struct home *home)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	struct ebpf_program_spec spec = { .name = "sonde_add",
					  .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct error *err = ebpf_map_create_shared(
		"sonde_add", sizeof(struct addition) + home->key_size, &adder->request);
	int missing = ebpf_label(code), swap = ebpf_label(code);

	if (err)
		return err;
	adder->program = -1;
	adder->key_size = home->key_size;
	ebpf_mov_map_value(code, BPF_REG_6, adder->request.fd, 0);
	ebpf_mov_map(code, BPF_REG_1, home->maps[0]);
	ebpf_address(code, BPF_REG_2, BPF_REG_6, offsetof(struct addition, key));
	ebpf_call(code, BPF_FUNC_map_lookup_elem);
	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_0, 0, missing);
	ebpf_load(code, 8, BPF_REG_2, BPF_REG_6, offsetof(struct addition, word));
	ebpf_jump_imm(code, BPF_JGE, BPF_REG_2, (int32_t)home->cell_size / 8, missing);
	ebpf_alu_imm(code, BPF_LSH, BPF_REG_2, 3);
	ebpf_alu(code, BPF_ADD, BPF_REG_2, BPF_REG_0);
	ebpf_load(code, 8, BPF_REG_1, BPF_REG_6, offsetof(struct addition, amount));
	ebpf_load(code, 8, BPF_REG_3, BPF_REG_6, offsetof(struct addition, swaps));
	ebpf_jump_imm(code, BPF_JNE, BPF_REG_3, 0, swap);
	ebpf_atomic(code, 8, BPF_ADD | BPF_FETCH, BPF_REG_2, 0, BPF_REG_1);
	ebpf_store(code, 8, BPF_REG_6, offsetof(struct addition, old), BPF_REG_1);
	ebpf_return(code, true);
	ebpf_place(code, swap);
	ebpf_load(code, 8, BPF_REG_0, BPF_REG_6, offsetof(struct addition, old));
	ebpf_atomic(code, 8, BPF_CMPXCHG, BPF_REG_2, 0, BPF_REG_1);
	ebpf_store(code, 8, BPF_REG_6, offsetof(struct addition, old), BPF_REG_0);
	ebpf_return(code, true);
	ebpf_place(code, missing);
	ebpf_return(code, false);
	return ebpf_program_load(code, &spec, &adder->program);
}

void adder_close(struct adder *adder)
{
	if (adder->request.is_open)
		closep(&adder->program);
	ebpf_map_close(&adder->request);
}

static bool change_word(struct adder *adder, size_t offset, bool swaps, uint64_t amount)
{
	struct addition *addition = adder->request.memory;
	struct bpf_test_run_opts run = { .sz = sizeof(run) };

	addition->word = offset / 8;
	addition->swaps = swaps;
	addition->amount = amount;
	return bpf_prog_test_run_opts(adder->program, &run) == 0 && run.retval;
}

static void add_word(struct adder *adder, size_t offset, uint64_t amount)
{
	if (amount)
		change_word(adder, offset, false, amount);
}

static void raise_word(struct adder *adder, size_t offset, uint64_t least)
{
	struct addition *addition = adder->request.memory;

	for (addition->old = 0; addition->old < least;)
		if (!change_word(adder, offset, true, least))
			return;
}

void adder_merge(struct adder *adder, const struct variable *array, const void *key,
		 const struct cell *cell)
{
	struct addition *addition = adder->request.memory;

	memcpy(addition->key, key, adder->key_size);
	if (array->type == TYPE_STATS) {
		bool carries = cell->squares_low &&
			       change_word(adder, offsetof(struct cell, squares_low), false,
					   cell->squares_low) &&
			       addition->old + cell->squares_low < cell->squares_low;

		add_word(adder, offsetof(struct cell, squares_high), cell->squares_high + carries);
		raise_word(adder, offsetof(struct cell, min), cell->min);
		raise_word(adder, offsetof(struct cell, max), cell->max);
		add_word(adder, offsetof(struct cell, sum), cell->sum);
		for (size_t i = 0; i < array->histogram.bucket_count; i++)
			add_word(adder, offsetof(struct cell, buckets) + 8 * i, cell->buckets[i]);
	}
	add_word(adder, CELL_VALUE, cell->count);
}
