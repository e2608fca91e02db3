/* An ELF file's unwind data, and a walk by it from many places in its code. */
#include "tests/fuzz/fuzz.h"

#include "lib/unwind/arch.h"
#include "lib/unwind/unwinder.h"

enum {
	LOAD_ADDRESS = 0x400000,
	STACK_ADDRESS = 0x7000000,
	STACK_WORDS = 128,
	REGISTER_COUNT = 33,
	PLACES = 48,
};

struct mapped {
	const struct elf_file *file;
	struct unwind_table *table;
};

static const struct elf_file *open_file(void *context)
{
	return context;
}

static bool locate(void *context, uint64_t address, struct code_site *ret,
		   struct unwind_table **ret_table)
{
	struct mapped *mapped = context;

	*ret = (struct code_site){ mapped, .offset = address - LOAD_ADDRESS };
	*ret_table = mapped->table;
	return ret->offset < mapped->file->size;
}

/* Every register points into the stack, which has return addresses and pointers into itself. */
static void walk_from(struct mapped *mapped, uint64_t code, uint64_t pc)
{
	const struct unwinder unwinder = { .locate = locate, .context = mapped, .max_depth = 16 };
	_cleanup_free_ struct sample_record *sample =
		xcalloc(1, sizeof(*sample) + (REGISTER_COUNT + STACK_WORDS) * sizeof(uint64_t));
	_cleanup_vec_ site_vec frames = { 0 };

	sample->is_32_bit = mapped->file->header.e_ident[EI_CLASS] == ELFCLASS32;
	sample->register_count = REGISTER_COUNT;
	sample->stack_size = STACK_WORDS * sizeof(uint64_t);

	const struct abi *abi = arch_abi(sample->is_32_bit);
	if (!abi)
		return;
	for (uint64_t i = 0; i < REGISTER_COUNT; i++)
		sample->words[i] = STACK_ADDRESS + 64;
	for (uint64_t i = 0; i < STACK_WORDS; i++)
		sample->words[REGISTER_COUNT + i] = i % 3 ? code + i : STACK_ADDRESS + 8 * i + 48;
	sample->words[abi->sampled[abi->sp]] = STACK_ADDRESS;
	sample->ip = sample->words[abi->sampled_pc] = pc;
	unwind(&unwinder, sample, &frames);
	assert(frames.count <= unwinder.max_depth);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;

	if (!accepted(elf_file_from_fd(memory_file(data, size), ELF_ACCESS_COPY, &file)))
		return 0;

	struct mapped mapped = { file, unwind_table_create(open_file, file, false) };
	uint64_t code = 0;
	unwind_table_problem(mapped.table);
	elf_file_offset_of_addr(file, file->header.e_entry, &code);
	for (uint64_t place = 0; place < PLACES; place++)
		walk_from(&mapped, LOAD_ADDRESS + code, LOAD_ADDRESS + code + 3 * place);
	unwind_table_destroy(mapped.table);
	return 0;
}
