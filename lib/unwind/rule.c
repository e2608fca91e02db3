#include "lib/unwind/rule.h"

#include <dwarf.h>

#include "lib/base/cleanup.h"

static bool narrow(Dwarf_Word wide, int32_t *ret)
{
	*ret = (int32_t)wide;
	return *ret == (int64_t)wide;
}

/* Whether op pushes a register's value plus an offset. */
static bool register_plus(const struct abi *abi, const Dwarf_Op *op, uint16_t *number,
			  int32_t *offset)
{
	bool extended = op->atom == DW_OP_bregx;
	Dwarf_Word base = extended ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;

	*number = (uint16_t)base;
	return base < abi->register_count && narrow(extended ? op->number2 : op->number, offset);
}

/* GNU ld's expression: sp + word + ((pc & 15) >= N ? word : 0). */
static bool is_plt_expression(const Dwarf_Op *ops, size_t count)
{
	return count == 9 && ops[2].atom == DW_OP_lit15 && ops[3].atom == DW_OP_and &&
	       ops[4].atom >= DW_OP_lit0 && ops[4].atom <= DW_OP_lit15 && ops[5].atom == DW_OP_ge &&
	       ops[7].atom == DW_OP_shl && ops[8].atom == DW_OP_plus;
}

static bool take_cfa(Dwarf_Frame *frame, const struct abi *abi, struct rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	uint16_t base;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count ||
	    !register_plus(abi, ops, &base, &rule->cfa_offset))
		return false;
	rule->cfa_register = (uint8_t)base;
	if (count == 1)
		return true;
	if (is_plt_expression(ops, count)) {
		rule->kind = RULE_CFA_PLT;
		rule->cfa_extra = ops[4].atom - DW_OP_lit0;
		return true;
	}
	rule->kind = RULE_CFA_LOAD;
	return ops[1].atom == DW_OP_deref &&
	       (count == 2 || (count == 3 && ops[2].atom == DW_OP_plus_uconst &&
			       narrow(ops[2].number, &rule->cfa_extra)));
}

/* libdw starts every place in memory with the CFA, even where the expression has no use for it. */
static bool take_place(const struct abi *abi, const Dwarf_Op *ops, size_t count,
		       struct saved_register *saved)
{
	if (count == 1 && ops[0].atom == DW_OP_regx) {
		saved->where = SAVED_AS_REGISTER;
		saved->base = (uint16_t)ops[0].number;
		return ops[0].number < abi->register_count;
	}

	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	count -= is_value;
	if (!count || count > 2 || ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	saved->where = is_value ? SAVED_AS_CFA : SAVED_AT_CFA;
	if (count == 1)
		return true;
	if (ops[1].atom == DW_OP_plus_uconst)
		return narrow(ops[1].number, &saved->offset);
	saved->where = is_value ? SAVED_AS_REGISTER : SAVED_AT_REGISTER;
	return register_plus(abi, &ops[1], &saved->base, &saved->offset);
}

/* A register that libdw calls undefined keeps its value: its defaults are wrong for rbx. */
static bool take_register(Dwarf_Frame *frame, const struct abi *abi, int column, unsigned number,
			  struct rule *rule)
{
	struct saved_register saved = { .number = (uint8_t)number };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, room, &ops, &count) != 0)
		return false;
	if (!count && column == (int)number)
		return true;
	if (!count) {
		saved.where = SAVED_AS_REGISTER;
		saved.base = (uint16_t)column;
	} else if (!take_place(abi, ops, count, &saved)) {
		return false;
	}
	if (number != abi->sp || saved.where != SAVED_AS_CFA || saved.offset)
		rule->saved[rule->saved_count++] = saved;
	return true;
}

static bool is_outermost(Dwarf_Frame *frame, int column)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return dwarf_frame_register(frame, column, room, &ops, &count) == 0 && !count && ops;
}

static const struct saved_register *find_saved(const struct rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number && rule->saved[i].where == SAVED_AT_CFA)
			return &rule->saved[i];
	return NULL;
}

/* With a link register, compilers describe the frame from sp even when they keep a record. */
static void note_frame_record(const struct abi *abi, struct rule *rule)
{
	const struct saved_register *fp = find_saved(rule, abi->fp),
				    *ra = find_saved(rule, abi->ra);

	if (rule->kind != RULE_CFA || !fp || !ra ||
	    ra->offset != (int64_t)fp->offset + abi->word_size)
		return;
	rule->frame_record = abi->link_register || rule->cfa_register == abi->fp;
	rule->record_offset = fp->offset;
}

bool rule_from_cfi(Dwarf_CFI *cfi, const struct abi *abi, uint64_t elf_addr, struct rule *ret)
{
	_cleanup_free_ Dwarf_Frame *frame = NULL;
	bool signal = false;

	if (!cfi || dwarf_cfi_addrframe(cfi, elf_addr, &frame) != 0)
		return false;

	int column = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (column < 0 || column >= abi->register_count)
		return false;
	if (is_outermost(frame, column)) {
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
		return true;
	}

	*ret = (struct rule){ .kind = RULE_CFA, .signal = signal };
	bool simple = take_cfa(frame, abi, ret);
	for (unsigned number = 0; simple && number < abi->register_count; number++)
		simple = take_register(frame, abi, number == abi->ra ? column : (int)number, number,
				       ret);
	if (simple)
		note_frame_record(abi, ret);
	else
		*ret = (struct rule){ .kind = RULE_LIBUNWIND, .signal = signal };
	return true;
}

struct rule rule_of_leaf(const struct abi *abi, int32_t pushed)
{
	struct rule rule = { .kind = RULE_CFA, .cfa_register = abi->sp, .cfa_offset = pushed };

	if (!abi->link_register) {
		rule.cfa_offset += abi->word_size;
		rule_save_at_cfa(&rule, abi->ra, -abi->word_size);
	}
	return rule;
}
