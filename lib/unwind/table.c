#include "lib/unwind/table.h"

#include <dwarf.h>

#include "lib/base/strset.h"
#include "lib/image/go_table.h"
#include "lib/unwind/arch.h"
#include "lib/unwind/full_step.h"
#include "lib/unwind/rule_cache.h"

enum {
	/* The loader's entry code has no unwind data, and is shorter than this. */
	ENTRY_CODE_SIZE = 128,
};

struct unwind_table {
	struct rule_cache cache; /* by twice the file offset, plus one for an exact address */
	struct strset rules;
	unwind_open_fn *open_file;
	void *context;
	bool is_vdso, used_file;

	/* While the file is open. */
	const struct elf_file *file;
	Dwarf_CFI *eh_frame;
	struct go_table *go;
	Dwarf *dwarf;
	bool tried_dwarf;
	struct full_stepper *stepper;
};

struct unwind_table *unwind_table_create(unwind_open_fn *open_file, void *context, bool is_vdso)
{
	struct unwind_table *table = xcalloc(1, sizeof(*table));

	table->open_file = open_file;
	table->context = context;
	table->is_vdso = is_vdso;
	return table;
}

void unwind_table_close_file(struct unwind_table *table)
{
	full_stepper_destroy(take_ptr(table->stepper));
	if (table->eh_frame)
		dwarf_cfi_end(take_ptr(table->eh_frame));
	if (table->go)
		go_table_close(take_ptr(table->go));
	dwarf_end(take_ptr(table->dwarf));
	table->tried_dwarf = false;
	table->file = NULL;
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (!table)
		return;
	unwind_table_close_file(table);
	rule_cache_free(&table->cache);
	strset_free(&table->rules);
	free(table);
}

static bool use_file(struct unwind_table *table)
{
	table->used_file = true;
	if (table->file)
		return true;
	table->file = table->open_file(table->context);
	if (!table->file)
		return false;
	table->eh_frame = dwarf_getcfi_elf(table->file->elf);
	table->go = go_table_open(table->file);
	return true;
}

bool unwind_table_used_file(struct unwind_table *table)
{
	bool used = table->used_file;

	table->used_file = false;
	return used;
}

/* libdw reads all of a file's DWARF for this, so it comes last. */
static Dwarf_CFI *debug_frame(struct unwind_table *table)
{
	GElf_Shdr header;

	if (!table->tried_dwarf && (elf_file_section(table->file, ".debug_frame", &header) ||
				    elf_file_section(table->file, ".zdebug_frame", &header)))
		table->dwarf = dwarf_begin_elf(table->file->elf, DWARF_C_READ, NULL);
	table->tried_dwarf = true;
	return dwarf_getcfi(table->dwarf);
}

static bool first_entry_is_sound(const struct elf_file *file, Elf_Scn *section)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	return data && dwarf_next_cfi(file->header.e_ident, data, true, 0, &next, &entry) >= 0;
}

/* The index is searched by bisection, so one that is out of order hides sound entries. */
static bool index_is_sound(const struct elf_file *file)
{
	/* Its version and three encodings, where .eh_frame is, a count, then pairs of offsets. */
	enum {
		COUNT_AT = 8,
		PAIRS_AT = 12,
		PAIR_SIZE = 8,
		USUAL_TABLE = DW_EH_PE_datarel | DW_EH_PE_sdata4
	};
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame_hdr", &header);
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	const uint8_t *bytes = data ? data->d_buf : NULL;
	int32_t start, previous = INT32_MIN;
	uint32_t count;

	if (!bytes || data->d_size < PAIRS_AT)
		return true;
	if (bytes[0] != 1 || bytes[3] != USUAL_TABLE)
		return bytes[0] == 1;
	memcpy(&count, bytes + COUNT_AT, sizeof(count));
	if (count > (data->d_size - PAIRS_AT) / PAIR_SIZE)
		return false;
	for (size_t i = 0; i < count; i++, previous = start) {
		memcpy(&start, bytes + PAIRS_AT + i * PAIR_SIZE, sizeof(start));
		if (start < previous)
			return false;
	}
	return true;
}

const char *unwind_table_problem(struct unwind_table *table)
{
	GElf_Shdr header;

	if (!use_file(table))
		return NULL;

	Elf_Scn *section = elf_file_section(table->file, ".eh_frame", &header);
	if (section && header.sh_size &&
	    (!table->eh_frame || !first_entry_is_sound(table->file, section)))
		return "its unwind data (.eh_frame) is damaged";
	return index_is_sound(table->file) ? NULL : "its unwind data (.eh_frame_hdr) is damaged";
}

static bool rule_from_go(struct unwind_table *table, const struct abi *abi, uint64_t elf_addr,
			 struct rule *ret)
{
	struct go_frame frame;

	if (!table->go || !go_table_frame(table->go, elf_addr, &frame) ||
	    frame.sp_delta > INT32_MAX / 2)
		return false;
	if (frame.top_frame || frame.writes_sp) {
		*ret = (struct rule){ .kind = frame.top_frame ? RULE_OUTERMOST
							      : RULE_SWITCHES_STACK };
		return true;
	}
	*ret = rule_of_leaf(abi, (int32_t)frame.sp_delta);
	if (!frame.sp_delta || abi->word_size != 8)
		return true;
	ret->frame_record = true;
	if (abi->link_register) {
		/* The return address is at the bottom of the frame, and the record just below. */
		rule_save_at_cfa(ret, abi->ra, -ret->cfa_offset);
		ret->record_offset = -ret->cfa_offset - 8;
	} else {
		ret->record_offset = -16;
	}
	rule_save_at_cfa(ret, abi->fp, ret->record_offset);
	return true;
}

/* lld and mold give their stubs no unwind data. */
static bool is_in_plt(const struct elf_file *file, uint64_t elf_addr)
{
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (elf_file_section(file, names[i], &header) &&
		    elf_addr - header.sh_addr < header.sh_size)
			return true;
	return false;
}

/* Neither _init nor _fini has unwind data, and a library's first page fault is often there. */
static bool starts_init_or_fini(const struct elf_file *file, uint64_t elf_addr)
{
	GElf_Shdr header;

	return (elf_file_section(file, ".init", &header) && header.sh_addr == elf_addr) ||
	       (elf_file_section(file, ".fini", &header) && header.sh_addr == elf_addr);
}

/* Whether no function with unwind data lies between the file's entry point and the address. */
static bool is_in_entry_code(struct unwind_table *table, const struct abi *abi, uint64_t elf_addr)
{
	uint64_t entry = table->file->header.e_entry;
	struct rule rule;

	/* Without unwind data to bound it, the next function would pass for the entry code. */
	if (!entry || elf_addr - entry >= ENTRY_CODE_SIZE || !table->eh_frame)
		return false;
	for (uint64_t address = entry; address < elf_addr; address += 4)
		if (rule_from_cfi(table->eh_frame, abi, address, &rule))
			return false;
	return true;
}

/* The kernel and makecontext() make a function return into the start of another. */
static bool rule_for_planted_return(struct unwind_table *table, const struct abi *abi,
				    uint64_t return_address, struct rule *ret)
{
	if (arch_may_follow_call(table->file, return_address) ||
	    !rule_from_cfi(table->eh_frame, abi, return_address, ret))
		return false;
	if (!ret->signal)
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
	ret->to_code = 1;
	return true;
}

/* The signal trampoline ends with its system call, so a thread in that call is just beyond it. */
static bool rule_for_sigreturn(struct unwind_table *table, const struct abi *abi, uint64_t elf_addr,
			       struct rule *ret)
{
	struct rule before;

	if (!rule_from_cfi(table->eh_frame, abi, elf_addr - 1, &before) || !before.signal)
		return false;
	*ret = before;
	ret->to_code = -1;
	return true;
}

static bool rule_from_eh_frame(struct unwind_table *table, const struct abi *abi, uint64_t elf_addr,
			       bool exact, struct rule *ret)
{
	struct rule before;

	if (!rule_from_cfi(table->eh_frame, abi, elf_addr, ret))
		return exact && rule_for_sigreturn(table, abi, elf_addr, ret);
	/* The trampoline's data starts a byte before its code, for those who subtract one. */
	if (ret->signal && !exact)
		ret->to_code = !rule_from_cfi(table->eh_frame, abi, elf_addr - 1, &before) ||
			       !before.signal;
	return true;
}

static void work_out_rule(struct unwind_table *table, const struct abi *abi, uint64_t file_off,
			  bool exact, struct rule *ret)
{
	const struct elf_file *file = table->file;
	uint64_t elf_addr;

	*ret = (struct rule){ .kind = RULE_FRAME_POINTER };
	if (file->header.e_machine != abi->machine ||
	    !elf_file_addr_of_offset(file, file_off, &elf_addr))
		return;
	if ((table->is_vdso && arch_rule_for_vdso(file, elf_addr, exact, ret)) ||
	    rule_from_eh_frame(table, abi, elf_addr, exact, ret) ||
	    rule_from_go(table, abi, elf_addr, ret) ||
	    (!exact && rule_for_planted_return(table, abi, elf_addr + 1, ret)))
		return;
	if (is_in_plt(file, elf_addr) || starts_init_or_fini(file, elf_addr))
		ret->kind = RULE_STUB;
	else if (rule_from_cfi(debug_frame(table), abi, elf_addr, ret))
		return;
	else if (is_in_entry_code(table, abi, elf_addr))
		ret->kind = RULE_OUTERMOST;
	else
		arch_rule_for_bare_code(abi, file, elf_addr, exact, ret);
}

const struct rule *unwind_table_cached_rule(const struct unwind_table *table, uint64_t file_off,
					    bool exact)
{
	return rule_cache_find(&table->cache, file_off * 2 + exact);
}

const struct rule *unwind_table_rule(struct unwind_table *table, const struct abi *abi,
				     uint64_t file_off, bool exact)
{
	const struct rule *cached = unwind_table_cached_rule(table, file_off, exact);
	struct rule rule;

	if (cached)
		return cached;
	if (!use_file(table))
		return NULL;
	work_out_rule(table, abi, file_off, exact, &rule);

	const struct rule *shared = (const void *)strset_at(
		&table->rules, strset_add_bytes(&table->rules, &rule, rule_size(&rule)));
	rule_cache_add(&table->cache, file_off * 2 + exact, shared);
	return shared;
}

bool unwind_table_step_in_full(struct unwind_table *table, const struct abi *abi, uint64_t file_off,
			       uint64_t pc, struct stack_copy *stack, struct registers *registers)
{
	uint64_t elf_addr;

	if (abi != arch_abi(false) || !use_file(table) ||
	    !elf_file_addr_of_offset(table->file, file_off, &elf_addr))
		return false;
	if (!table->stepper)
		table->stepper = full_stepper_create(table->file);
	return full_step(table->stepper, abi, pc, pc - elf_addr, stack, registers);
}
