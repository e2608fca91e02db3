#include "lib/unwind/full_step.h"

#include <dwarf.h>
#include <libunwind.h>

/* libunwind exports this for those who bring their own accessors, but does not declare it. */
#define dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int dwarf_search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
			      unw_proc_info_t *ret, int need_unwind_info, void *context);

struct section_bytes {
	const uint8_t *bytes;
	uint64_t elf_addr, size;
};

struct full_stepper {
	const struct elf_file *file;
	unw_addr_space_t space;
	struct section_bytes index, frames; /* .eh_frame_hdr and .eh_frame */

	/* During a step. */
	const struct abi *abi;
	uint64_t pc, bias;
	struct stack_copy *stack;
	const struct registers *registers;
};

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *ret,
			  int need_unwind_info, void *context)
{
	/* The one form that linkers write: a count, then pairs of 32-bit offsets. */
	static const uint8_t form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	static const size_t count_at = 8, pairs_at = 12;
	const struct full_stepper *stepper = context;
	const struct section_bytes *index = &stepper->index;
	uint32_t count;

	/* With UNW_ENOINFO, libunwind would go on to guess. */
	if (index->size < pairs_at || memcmp(index->bytes, form, sizeof(form)) != 0)
		return -UNW_EINVAL;
	memcpy(&count, index->bytes + count_at, sizeof(count));

	unw_dyn_info_t table = {
		.start_ip = pc,
		.end_ip = pc + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti.segbase = stepper->bias + index->elf_addr,
		.u.rti.table_data = stepper->bias + index->elf_addr + pairs_at,
		.u.rti.table_len = count,
	};
	int status = dwarf_search_unwind_table(space, pc, &table, ret, need_unwind_info, context);
	return status == -UNW_ENOINFO ? -UNW_EINVAL : status;
}

/* libunwind reads whole aligned words, so one may stick out at either end of a section. */
static bool read_section(const struct section_bytes *section, uint64_t elf_addr, uint8_t *word)
{
	bool found = false;

	for (size_t i = 0; i < sizeof(unw_word_t); i++) {
		uint64_t at = elf_addr + i - section->elf_addr;

		if (at < section->size) {
			word[i] = section->bytes[at];
			found = true;
		}
	}
	return found;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		       void *context)
{
	const struct full_stepper *stepper = context;
	uint64_t elf_addr = address - stepper->bias, missed = stepper->stack->missed;

	if (write)
		return -UNW_EINVAL;
	if (stack_copy_read(stepper->stack, address, value))
		return 0;
	*value = 0;

	bool in_index = read_section(&stepper->index, elf_addr, (uint8_t *)value);
	bool in_frames = read_section(&stepper->frames, elf_addr, (uint8_t *)value);
	/* Elsewhere in the file are code and the pointers to personality routines. */
	if (!in_index && !in_frames &&
	    !elf_file_read(stepper->file, elf_addr, value, sizeof(*value)))
		return -UNW_EINVAL;
	stepper->stack->missed = missed;
	return 0;
}

/* libunwind's register numbers are DWARF's. */
static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
			 void *context)
{
	const struct full_stepper *stepper = context;
	/* The one after the last that is tracked is the program counter. */
	int pc_number =
		stepper->abi->link_register ? stepper->abi->register_count : stepper->abi->ra;

	if (write)
		return -UNW_EREADONLYREG;
	if (number == pc_number)
		*value = stepper->pc;
	else if (number >= 0 && number < stepper->abi->register_count &&
		 stepper->registers->known >> number & 1)
		*value = stepper->registers->values[number];
	else
		return -UNW_EBADREG;
	return 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
}

static int no_dynamic_code(unw_addr_space_t space, unw_word_t *ret, void *context)
{
	return -UNW_ENOINFO;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
			     int write, void *context)
{
	return -UNW_EBADREG;
}

static struct section_bytes load_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return (struct section_bytes){ 0 };
	return (struct section_bytes){ data->d_buf, header.sh_addr, data->d_size };
}

struct full_stepper *full_stepper_create(const struct elf_file *file)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = release_procedure,
		.get_dyn_info_list_addr = no_dynamic_code,
		.access_mem = read_memory,
		.access_reg = read_register,
		.access_fpreg = no_float_register,
	};
	struct full_stepper *stepper = xcalloc(1, sizeof(*stepper));

	stepper->file = file;
	stepper->index = load_section(file, ".eh_frame_hdr");
	stepper->frames = load_section(file, ".eh_frame");
	/* Its cache stays off, since the file lies at another address in each process. */
	stepper->space = unw_create_addr_space(&accessors, 0);
	return stepper;
}

void full_stepper_destroy(struct full_stepper *stepper)
{
	if (stepper && stepper->space)
		unw_destroy_addr_space(stepper->space);
	free(stepper);
}

bool full_step(struct full_stepper *stepper, const struct abi *abi, uint64_t pc, uint64_t bias,
	       struct stack_copy *stack, struct registers *registers)
{
	struct registers caller = { .sp_is_exact = true };
	unw_cursor_t cursor;

	stepper->abi = abi;
	stepper->pc = pc;
	stepper->bias = bias;
	stepper->stack = stack;
	stepper->registers = registers;
	if (!stepper->space || unw_init_remote(&cursor, stepper->space, stepper) < 0)
		return false;

	int status = unw_step(&cursor);
	if (status < 0 || (status > 0 && unw_get_reg(&cursor, UNW_REG_IP, &caller.pc) < 0))
		return false;
	for (int number = 0; number < abi->register_count; number++) {
		if (unw_get_reg(&cursor, number, &caller.values[number]) == 0) {
			caller.known |= 1U << number;
		} else if (stack->missed < stack->start) {
			/* An epilogue has popped it already, but the rule has not caught up. */
			caller.values[number] = registers->values[number];
			caller.known |= registers->known & 1U << number;
		}
	}
	*registers = caller;
	return true;
}
