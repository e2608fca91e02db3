#include "lib/unwind/unwinder.h"

#include "lib/unwind/arch.h"

/* No stack is larger, so an address further than this from the copy is not on the same one. */
#define LARGEST_STACK MIB(64)
#define LARGEST_SEARCHED_FRAME KIB(4)

/* The result of a step that found the caller. */
#define STEPPED ((enum stack_end)0)

struct walk {
	const struct unwinder *unwinder;
	const struct sample_record *sample;
	const struct abi *abi;
	site_vec *frames;
	struct stack_copy stack;
	struct registers registers;

	/* The current frame. */
	struct code_site site;
	struct unwind_table *table;
	const struct rule *rule; /* NULL if its file is gone */
	bool left_stack;	 /* a signal or Go's runtime has switched stacks on the way here */
};

static const struct rule by_frame_pointer = { .kind = RULE_FRAME_POINTER };

static uint64_t address_to_look_up(const struct registers *registers)
{
	return registers->pc - !registers->pc_is_exact;
}

static bool is_known(const struct registers *registers, unsigned number)
{
	return registers->known >> number & 1;
}

static void set_register(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1U << number;
}

static bool is_return_address(const struct walk *walk, uint64_t value)
{
	struct unwind_table *table;
	struct code_site site;

	return value && walk->unwinder->locate(walk->unwinder->context,
					       arch_plain_address(value) - 1, &site, &table);
}

static const struct rule *find_rule(const struct walk *walk)
{
	bool exact = walk->registers.pc_is_exact;

	if (!walk->table)
		return &by_frame_pointer;
	if (!walk->unwinder->needs_new_rule)
		return unwind_table_rule(walk->table, walk->abi, walk->site.offset, exact);

	const struct rule *rule = unwind_table_cached_rule(walk->table, walk->site.offset, exact);
	if (rule && rule->kind != RULE_LIBUNWIND)
		return rule;
	*walk->unwinder->needs_new_rule = true;
	return NULL;
}

/* Makes the registers' frame the current one, and adds it to the list. */
static enum stack_end enter_frame(struct walk *walk)
{
	if (!walk->unwinder->locate(walk->unwinder->context, address_to_look_up(&walk->registers),
				    &walk->site, &walk->table))
		return STACK_NO_MAPPING;
	if (walk->frames->count >= walk->unwinder->max_depth)
		return STACK_TOO_DEEP;
	walk->rule = find_rule(walk);
	walk->site.offset += walk->rule ? (uint64_t)walk->rule->to_code : 0;
	walk->site.sp = walk->registers.values[walk->abi->sp];
	vec_push(walk->frames, walk->site);
	return STEPPED;
}

static bool is_above_copy(const struct walk *walk, uint64_t address)
{
	return address - walk->stack.start < LARGEST_STACK;
}

/* Why the word that was last asked for is not in the copy. */
static enum stack_end explain_miss(const struct walk *walk)
{
	if (walk->left_stack)
		return STACK_OTHER_STACK;
	if (!is_above_copy(walk, walk->stack.missed))
		return STACK_BAD_FRAME;
	switch (walk->sample->stack_limit) {
	case STACK_LIMIT_SIZE:
		return STACK_COPY_EXHAUSTED;
	case STACK_LIMIT_LOAD:
		return STACK_SHORTENED;
	default:
		return STACK_UNREADABLE;
	}
}

/*
 * OpenSSL's SHA-2 code keeps its caller's stack pointer just below sp, which the kernel does not
 * copy.  Its frame holds that value too: the first word there that points at a return address.
 */
static bool find_saved_sp(struct walk *walk, const struct rule *rule, uint64_t *ret)
{
	uint64_t sp = walk->registers.values[walk->abi->sp], word_size = walk->abi->word_size;

	if (rule->cfa_register != walk->abi->sp || rule->cfa_offset >= 0 ||
	    (uint64_t)rule->cfa_extra != word_size)
		return false;
	for (uint64_t at = sp, pc;
	     at < sp + LARGEST_SEARCHED_FRAME && stack_copy_read(&walk->stack, at, ret);
	     at += word_size)
		if (*ret > at && *ret - at < LARGEST_SEARCHED_FRAME &&
		    stack_copy_read(&walk->stack, *ret, &pc) && is_return_address(walk, pc))
			return true;
	return false;
}

static enum stack_end find_cfa(struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
	const struct registers *registers = &walk->registers;

	if (!registers->sp_is_exact && rule->frame_record && is_known(registers, walk->abi->fp)) {
		*cfa = registers->values[walk->abi->fp] - (uint64_t)rule->record_offset;
		return STEPPED;
	}
	if (!is_known(registers, rule->cfa_register))
		return explain_miss(walk);
	*cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	if (rule->kind == RULE_CFA_PLT && (int32_t)(registers->pc & 15) >= rule->cfa_extra)
		*cfa += walk->abi->word_size;
	if (rule->kind == RULE_CFA_LOAD) {
		if (!stack_copy_read(&walk->stack, *cfa, cfa) && !find_saved_sp(walk, rule, cfa))
			return explain_miss(walk);
		*cfa += (uint64_t)rule->cfa_extra;
	}
	return STEPPED;
}

/* The caller's value of one register.  False if it is not to be had. */
static bool restore(struct walk *walk, const struct saved_register *saved, uint64_t cfa,
		    uint64_t *ret)
{
	const struct registers *registers = &walk->registers;
	bool from_cfa = saved->where == SAVED_AT_CFA || saved->where == SAVED_AS_CFA;

	if (!from_cfa && !is_known(registers, saved->base))
		return false;
	*ret = (from_cfa ? cfa : registers->values[saved->base]) + (uint64_t)saved->offset;
	if (saved->where == SAVED_AS_CFA || saved->where == SAVED_AS_REGISTER ||
	    stack_copy_read(&walk->stack, *ret, ret))
		return true;

	/* In an epilogue, the rule may still point at a slot that has been popped. */
	bool popped = *ret < registers->values[walk->abi->sp] && registers->pc_is_exact &&
		      (saved->number != walk->abi->ra || walk->abi->link_register);
	*ret = registers->values[saved->number];
	return popped && is_known(registers, saved->number);
}

static enum stack_end step_by_rule(struct walk *walk, const struct rule *rule)
{
	struct registers *registers = &walk->registers;
	const struct abi *abi = walk->abi;
	uint64_t cfa, values[UNWIND_MOST_REGISTERS], pc = 0;
	uint32_t known = registers->known | 1U << abi->sp;

	enum stack_end end = find_cfa(walk, rule, &cfa);
	if (end)
		return end;
	/* Only an interrupted frame can still have its return address in the link register. */
	if (!abi->link_register || !registers->pc_is_exact)
		known &= ~(1U << abi->ra);
	walk->stack.missed = 0;
	for (size_t i = 0; i < rule->saved_count; i++) {
		uint32_t bit = 1U << rule->saved[i].number;

		known = restore(walk, &rule->saved[i], cfa, &values[i]) ? known | bit
									: known & ~bit;
	}
	if (rule->pc_offset ? !stack_copy_read(&walk->stack, cfa + rule->pc_offset, &pc)
			    : !(known >> abi->ra & 1))
		return explain_miss(walk);

	registers->values[abi->sp] = cfa;
	for (size_t i = 0; i < rule->saved_count; i++)
		registers->values[rule->saved[i].number] = values[i];
	registers->known = known;
	registers->pc = rule->pc_offset ? pc : registers->values[abi->ra];
	registers->sp_is_exact = true;
	return STEPPED;
}

static enum stack_end step_by_libunwind(struct walk *walk)
{
	walk->stack.missed = 0;
	if (unwind_table_step_in_full(walk->table, walk->abi, walk->site.offset,
				      address_to_look_up(&walk->registers), &walk->stack,
				      &walk->registers))
		return STEPPED;
	return walk->stack.missed ? explain_miss(walk) : STACK_NO_RULE;
}

/* The register may hold anything, so the record must lie up the stack and lead to code. */
static enum stack_end step_by_frame_pointer(struct walk *walk)
{
	struct registers *registers = &walk->registers;
	const struct abi *abi = walk->abi;
	uint64_t record = registers->values[abi->fp], caller_record, pc;

	if (!is_known(registers, abi->fp))
		return explain_miss(walk);
	if (record < registers->values[abi->sp] || record % abi->word_size ||
	    !is_above_copy(walk, record))
		return walk->left_stack ? STACK_OTHER_STACK : STACK_NO_RULE;
	if (!stack_copy_read(&walk->stack, record, &caller_record) ||
	    !stack_copy_read(&walk->stack, record + abi->word_size, &pc))
		return explain_miss(walk);
	if (!is_return_address(walk, pc))
		return STACK_NO_RULE;
	set_register(registers, abi->fp, caller_record);
	set_register(registers, abi->sp, record + 2 * abi->word_size);
	registers->pc = pc;
	registers->sp_is_exact = !abi->link_register;
	return STEPPED;
}

static enum stack_end step_from_stub(struct walk *walk)
{
	const struct abi *abi = walk->abi;
	int32_t pushed = 0;

	for (uint64_t word; !abi->link_register; pushed += abi->word_size) {
		if (pushed > 2 * abi->word_size)
			return STACK_NO_RULE;
		if (!stack_copy_read(&walk->stack, walk->registers.values[abi->sp] + pushed, &word))
			return explain_miss(walk);
		if (is_return_address(walk, word))
			break;
	}

	struct rule rule = rule_of_leaf(abi, pushed);
	return step_by_rule(walk, &rule);
}

static enum stack_end step(struct walk *walk)
{
	if (!walk->rule)
		return STACK_NO_RULE;
	switch ((enum rule_kind)walk->rule->kind) {
	case RULE_CFA:
	case RULE_CFA_LOAD:
	case RULE_CFA_PLT:
		if (!walk->unwinder->libunwind_only)
			return step_by_rule(walk, walk->rule);
		return step_by_libunwind(walk);
	case RULE_LIBUNWIND:
		return step_by_libunwind(walk);
	case RULE_OUTERMOST:
		return STACK_WHOLE;
	case RULE_FRAME_POINTER:
		return step_by_frame_pointer(walk);
	case RULE_AFTER_CLONE:
		return walk->registers.values[0] ? step_from_stub(walk) : STACK_WHOLE;
	case RULE_STUB:
		return step_from_stub(walk);
	case RULE_SWITCHES_STACK:
		walk->left_stack = true;
		return step_by_frame_pointer(walk);
	}
	return STACK_NO_RULE;
}

/* The kernel's trampoline starts a page that belongs to no file. */
static void undo_return_probe(struct walk *walk)
{
	const struct unwinder *unwinder = walk->unwinder;
	struct registers *registers = &walk->registers;
	uint64_t noted = unwinder->recall(unwinder->context, registers->values[walk->abi->sp]);
	struct unwind_table *table = NULL;
	struct code_site site;

	if (noted && registers->pc % KIB(4) == 0 &&
	    (!unwinder->locate(unwinder->context, registers->pc, &site, &table) || !table))
		registers->pc = noted;
}

/* A step that is checked: each must go up the stack, except out of a signal handler. */
static enum stack_end advance(struct walk *walk)
{
	struct registers *registers = &walk->registers;
	uint64_t sp = registers->values[walk->abi->sp];
	bool may_keep_sp = registers->pc_is_exact;

	enum stack_end end = step(walk);
	if (end)
		return end;
	registers->pc = arch_plain_address(registers->pc);
	registers->pc_is_exact = walk->rule->signal;
	if (!registers->pc)
		return walk->rule->signal ? STACK_NO_MAPPING : STACK_WHOLE;

	uint64_t caller_sp = registers->values[walk->abi->sp];
	if (walk->unwinder->recall && !walk->rule->signal)
		undo_return_probe(walk);
	if (walk->rule->signal)
		walk->left_stack |= caller_sp - walk->stack.start >= walk->stack.size &&
				    caller_sp - sp > KIB(32);
	else if (caller_sp < sp || (caller_sp == sp && !may_keep_sp))
		return STACK_BAD_FRAME;
	return enter_frame(walk);
}

static bool keeps_frame_record(const struct rule *rule)
{
	return rule && (rule->frame_record || rule->kind == RULE_FRAME_POINTER ||
			rule->kind == RULE_SWITCHES_STACK);
}

/* The place in the kernel's chain of the current frame's return address, or 0. */
static size_t find_in_chain(struct walk *walk)
{
	const struct sample_record *sample = walk->sample;
	uint64_t record = sample_registers(sample)[walk->abi->sampled[walk->abi->fp]];
	size_t index = 0;

	if (!is_known(&walk->registers, walk->abi->fp))
		return 0;
	while (index < sample->chain_length && sample->words[index] != PERF_CONTEXT_USER)
		index++;
	/* After the mark comes the sampled address, then one return address for each record. */
	for (index += 2; index < sample->chain_length; index++) {
		if (record == walk->registers.values[walk->abi->fp])
			return index;
		if (!stack_copy_read(&walk->stack, record, &record))
			break;
	}
	return 0;
}

/*
 * The kernel followed frame pointers through memory that it did not copy.  Its chain holds for as
 * long as each function is known to keep a frame record.  end is why the copy was of no more use.
 */
static enum stack_end follow_kernel_chain(struct walk *walk, enum stack_end end)
{
	const struct sample_record *sample = walk->sample;

	for (size_t index = find_in_chain(walk); index && index < sample->chain_length; index++) {
		if (!keeps_frame_record(walk->rule))
			break;
		walk->registers.pc = arch_plain_address(sample->words[index]);
		walk->registers.pc_is_exact = false;

		enum stack_end refusal = enter_frame(walk);
		if (refusal)
			return refusal == STACK_TOO_DEEP ? refusal : end;
		if (walk->rule && walk->rule->kind == RULE_OUTERMOST)
			return STACK_WHOLE;
	}
	return end;
}

uint64_t unwind_user_pc(const struct sample_record *sample)
{
	return sample_registers(sample)[arch_abi(false)->sampled_pc];
}

uint64_t unwind_call_at_entry(const struct sample_record *sample, uint64_t *ret_caller_sp)
{
	const struct abi *abi = arch_abi(sample->is_32_bit);
	uint64_t address = 0;

	if (!abi || !sample->register_count)
		return 0;
	*ret_caller_sp = sample_registers(sample)[abi->sampled[abi->sp]];
	if (abi->link_register)
		return arch_plain_address(sample_registers(sample)[abi->sampled[abi->ra]]);
	*ret_caller_sp += abi->word_size;
	if (sample->stack_size >= abi->word_size)
		memcpy(&address, sample_stack(sample), abi->word_size);
	return address;
}

enum stack_end unwind(const struct unwinder *unwinder, const struct sample_record *sample,
		      site_vec *frames)
{
	const struct abi *abi = arch_abi(sample->is_32_bit);
	struct walk walk = {
		.unwinder = unwinder,
		.sample = sample,
		.abi = abi ? abi : arch_abi(false),
		.frames = frames,
		.registers = { .pc = unwind_user_pc(sample),
			       .pc_is_exact = true,
			       .sp_is_exact = true },
	};

	for (unsigned number = 0; number < walk.abi->register_count; number++) {
		uint64_t value = sample_registers(sample)[walk.abi->sampled[number]];

		set_register(&walk.registers, number, sample->is_32_bit ? (uint32_t)value : value);
	}
	walk.stack = (struct stack_copy){ sample_stack(sample), walk.registers.values[walk.abi->sp],
					  sample->stack_size, walk.abi->word_size, 0 };

	enum stack_end end = enter_frame(&walk);
	if (!end && !abi)
		return STACK_NO_RULE;
	while (!end)
		end = advance(&walk);
	if (end == STACK_COPY_EXHAUSTED || end == STACK_SHORTENED || end == STACK_UNREADABLE ||
	    end == STACK_OTHER_STACK)
		return follow_kernel_chain(&walk, end);
	return end;
}
