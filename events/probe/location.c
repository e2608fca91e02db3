/* Runs DWARF's expressions on recipes in place of numbers. */
#include "events/probe/location.h"

#include "events/probe/dwarf_walk.h"
#include "events/probe/recipe.h"

#define TOO_COMPLEX "is computed in a way that probes cannot follow"

enum {
	DEEPEST_STACK = 8,
	MOST_PIECES = 32,
};

struct machine {
	const struct location_context *context;
	Dwarf_Die *variable;
	Dwarf_Attribute *attribute;
	uint64_t size; /* of the value, in bytes */
	bool is_frame_base;
	struct probe_fetch stack[DEEPEST_STACK];
	size_t depth;
	bool is_value; /* the top of the stack is the value, and not its address */
};

static const char *run(struct machine *machine, const Dwarf_Op *operations, size_t count);

static const char *push(struct machine *machine, struct probe_fetch recipe)
{
	if (machine->depth == DEEPEST_STACK)
		return TOO_COMPLEX;
	machine->stack[machine->depth++] = recipe;
	return NULL;
}

static const char *push_constant(struct machine *machine, uint64_t value)
{
	return push(machine, recipe_from(PROBE_FROM_CONSTANT, (int64_t)value));
}

static const char *push_register(struct machine *machine, uint64_t number, uint64_t addend)
{
	if (number > INT16_MAX || !probe_register_name((int)number))
		return IN_VECTOR_REGISTER;
	return push(machine, recipe_register((int)number, (int64_t)addend));
}

struct probe_fetch location_of_address(const struct location_context *context, uint64_t address)
{
	if (context->target->kernel)
		return recipe_from(PROBE_FROM_CONSTANT, (int64_t)address);
	return recipe_from(PROBE_FROM_IMAGE, (int64_t)(address - context->address));
}

static const char *push_address(struct machine *machine, uint64_t address)
{
	struct probe_target *target = machine->context->target;

	if (target->module) {
		/* A module's DWARF does not say in which section its data is. */
		const char *name = dwarf_diename(machine->variable);
		const struct target_symbol *symbol =
			name && dwarf_tag(machine->variable) == DW_TAG_variable
				? target_symbol_named(target, name)
				: NULL;

		if (!symbol)
			return "has no address in /proc/kallsyms";
		address = symbol->address;
	} else if (!target_address_of_debug(target, address, &address)) {
		return "has a copy for each CPU, which probes cannot find";
	} else if (!address) {
		return OPTIMISED_OUT;
	}
	return push(machine, location_of_address(machine->context, address));
}

static const char *push_indexed_address(struct machine *machine, const Dwarf_Op *operation)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	if (!machine->attribute ||
	    dwarf_getlocation_attr(machine->attribute, operation, &attribute) != 0 ||
	    dwarf_formaddr(&attribute, &address) != 0)
		return TOO_COMPLEX;
	return push_address(machine, address);
}

static Dwarf_Frame *unwind_row(struct probe_target *target, uint64_t address)
{
	Dwarf_Frame *row;

	if (!target->eh_frame && !target->kernel)
		target->eh_frame = dwarf_getcfi_elf(target->own.file->elf);
	if (dwarf_cfi_addrframe(target->eh_frame, address, &row) == 0 ||
	    dwarf_cfi_addrframe(dwarf_getcfi(target->dwarf->file->dwarf), address, &row) == 0)
		return row;
	return NULL;
}

static const char *push_result_of(struct machine *machine, const Dwarf_Op *operations, size_t count)
{
	struct machine inner = { .context = machine->context,
				 .variable = machine->variable,
				 .is_frame_base = true };
	const char *problem = run(&inner, operations, count);

	return problem ? problem : push(machine, inner.stack[inner.depth - 1]);
}

static const char *push_frame_address(struct machine *machine)
{
	const struct location_context *context = machine->context;
	Dwarf_Op *operations;
	size_t count;

	if (context->site && context->site->details->at_entry)
		return push(machine, convention_frame_address());

	_cleanup_free_ Dwarf_Frame *row = unwind_row(
		context->target, target_debug_address(context->target, context->address));
	if (!row || dwarf_frame_cfa(row, &operations, &count) != 0)
		return "is on the stack, and there is no unwind data to say where";
	for (size_t i = 0; i < count; i++)
		if (operations[i].atom == DW_OP_call_frame_cfa)
			return TOO_COMPLEX;
	return push_result_of(machine, operations, count);
}

/*
 * An entry of a list whose range is empty holds just before the instruction.  At the start of a
 * function that is the one with the argument as it was passed, and the next may have it changed.
 */
static bool find_expression(const struct location_context *context, Dwarf_Attribute *attribute,
			    Dwarf_Op **ret, size_t *ret_count)
{
	uint64_t address = target_debug_address(context->target, context->address);
	bool at_start = context->site && context->site->kind != PROBE_SITE_STATEMENT;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0;
	     (next = dwarf_getlocations(attribute, next, &base, &start, &end, ret, ret_count)) > 0;)
		if (end == (Dwarf_Addr)-1 || (start <= address && address < end) ||
		    (at_start && start == address))
			return *ret_count > 0;
	return false;
}

static const char *push_frame_base(struct machine *machine, uint64_t offset)
{
	const struct probe_site *site = machine->context->site;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	if (machine->is_frame_base || !site ||
	    !dwarf_attr(&site->details->frame, DW_AT_frame_base, &attribute) ||
	    !find_expression(machine->context, &attribute, &operations, &count))
		return TOO_COMPLEX;
	if (site->details->at_entry && operations->atom != DW_OP_call_frame_cfa)
		return NOT_YET_STORED;

	const char *problem = push_result_of(machine, operations, count);
	if (!problem)
		recipe_add(&machine->stack[machine->depth - 1], offset);
	return problem;
}

static const char *push_entry_value(struct machine *machine, const Dwarf_Op *operation)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *inner;
	size_t count;

	if (!machine->context->site || !machine->context->site->details->at_entry ||
	    !machine->attribute ||
	    dwarf_getlocation_attr(machine->attribute, operation, &attribute) != 0 ||
	    dwarf_getlocation(&attribute, &inner, &count) != 0)
		return OPTIMISED_OUT;
	return push_result_of(machine, inner, count);
}

static const char *push_block(struct machine *machine, const Dwarf_Block *block)
{
	uint64_t value = 0;

	if (block->length > sizeof(value))
		return TOO_COMPLEX;
	memcpy(&value, block->data, block->length);
	machine->is_value = true;
	return push_constant(machine, value);
}

/* A single register, times something, plus something. */
static bool is_linear(const struct probe_fetch *recipe)
{
	return recipe->origin == PROBE_FROM_REGISTERS && !recipe->load_count &&
	       (recipe->base == PROBE_NO_REGISTER || recipe->index == PROBE_NO_REGISTER);
}

static bool multiply(struct probe_fetch *recipe, uint64_t factor)
{
	if (recipe_is_constant(recipe)) {
		recipe->constant = (int64_t)((uint64_t)recipe->constant * factor);
		return true;
	}
	if (!is_linear(recipe))
		return false;
	if (recipe->index == PROBE_NO_REGISTER) {
		recipe->index = recipe->base;
		recipe->base = PROBE_NO_REGISTER;
		recipe->scale = 1;
	}
	recipe->scale = (int64_t)((uint64_t)recipe->scale * factor);
	recipe->addend = (int64_t)((uint64_t)recipe->addend * factor);
	return true;
}

static bool add(struct probe_fetch *sum, struct probe_fetch other)
{
	if (!recipe_is_constant(&other) &&
	    (recipe_is_constant(sum) || sum->index != PROBE_NO_REGISTER)) {
		struct probe_fetch first = *sum;

		*sum = other;
		other = first;
	}
	if (recipe_is_constant(&other)) {
		recipe_add(sum, (uint64_t)other.constant);
		return true;
	}
	if (!is_linear(sum) || sum->index != PROBE_NO_REGISTER || !multiply(&other, 1))
		return false;
	sum->index = other.index;
	sum->scale = other.scale;
	recipe_add(sum, (uint64_t)other.addend);
	return true;
}

static bool combine(struct machine *machine, unsigned operation)
{
	if (machine->depth < 2)
		return false;

	struct probe_fetch right = machine->stack[--machine->depth],
			   *left = &machine->stack[machine->depth - 1];
	switch (operation) {
	case DW_OP_plus:
		return add(left, right);
	case DW_OP_minus:
		return multiply(&right, UINT64_MAX) && add(left, right);
	case DW_OP_mul:
		return recipe_is_constant(&right) && multiply(left, (uint64_t)right.constant);
	default:
		return recipe_is_constant(&right) && (uint64_t)right.constant < 64 &&
		       multiply(left, 1ULL << right.constant);
	}
}

static bool change_top(struct machine *machine, const Dwarf_Op *operation, bool is_last)
{
	if (!machine->depth)
		return false;

	struct probe_fetch *top = &machine->stack[machine->depth - 1];
	switch (operation->atom) {
	case DW_OP_plus_uconst:
		recipe_add(top, operation->number);
		return true;
	case DW_OP_neg:
		return multiply(top, UINT64_MAX);
	case DW_OP_deref:
		return recipe_load(top);
	case DW_OP_deref_size:
		/* Only a recipe's last load can be narrow. */
		return (operation->number == 8 ||
			(is_last && operation->number == machine->size)) &&
		       recipe_load(top);
	case DW_OP_and:
		/* A last mask that keeps all of the value's bytes changes nothing. */
		return is_last && machine->depth-- > 1 && recipe_is_constant(top) &&
		       machine->size && machine->size < 8 &&
		       !(~(uint64_t)top->constant << (64 - machine->size * 8));
	case DW_OP_stack_value:
		machine->is_value = true;
		return true;
	default:
		return false;
	}
}

static const char *step(struct machine *machine, const Dwarf_Op *operation, bool is_last)
{
	unsigned atom = operation->atom;
	Dwarf_Block block;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return push_constant(machine, atom - DW_OP_lit0);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return push_constant(machine, operation->number);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return push_register(machine, atom - DW_OP_breg0, operation->number);
	if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
		machine->is_value = true;
		return push_register(machine,
				     atom == DW_OP_regx ? operation->number : atom - DW_OP_reg0, 0);
	}
	switch (atom) {
	case DW_OP_bregx:
		return push_register(machine, operation->number, operation->number2);
	case DW_OP_addr:
		return push_address(machine, operation->number);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_indexed_address(machine, operation);
	case DW_OP_fbreg:
		return push_frame_base(machine, operation->number);
	case DW_OP_call_frame_cfa:
		return push_frame_address(machine);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(machine, operation);
	case DW_OP_implicit_value:
		if (!machine->attribute ||
		    dwarf_getlocation_implicit_value(machine->attribute, operation, &block) != 0)
			return TOO_COMPLEX;
		return push_block(machine, &block);
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_mul:
	case DW_OP_shl:
		return combine(machine, atom) ? NULL : TOO_COMPLEX;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return "is thread-local, which probes cannot read";
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
	case DW_OP_GNU_parameter_ref:
		return OPTIMISED_OUT;
	case DW_OP_nop:
	case DW_OP_GNU_uninit:
		return NULL;
	default:
		return change_top(machine, operation, is_last) ? NULL : TOO_COMPLEX;
	}
}

/* Without a problem, the stack has at least one recipe. */
static const char *run(struct machine *machine, const Dwarf_Op *operations, size_t count)
{
	machine->depth = 0;
	machine->is_value = false;
	for (size_t i = 0; i < count; i++) {
		const char *problem =
			step(machine, &operations[i],
			     i + 2 == count && operations[i + 1].atom == DW_OP_stack_value);

		if (problem)
			return problem;
	}
	return machine->depth ? NULL : OPTIMISED_OUT;
}

static struct value_piece run_piece(struct machine *machine, const Dwarf_Op *operations,
				    size_t count)
{
	struct value_piece piece = { .problem = run(machine, operations, count) };

	if (!piece.problem) {
		piece.recipe = machine->stack[machine->depth - 1];
		piece.in_memory = !machine->is_value;
	}
	return piece;
}

static const char *run_pieces(struct machine *machine, const Dwarf_Op *operations, size_t count,
			      struct probe_value *value)
{
	struct value_piece pieces[MOST_PIECES];
	size_t piece_count = 0, start = 0;
	uint64_t bit_offset = 0;

	for (size_t i = 0; i < count && piece_count < MOST_PIECES; i++) {
		if (operations[i].atom != DW_OP_piece && operations[i].atom != DW_OP_bit_piece)
			continue;

		uint64_t bits = operations[i].number * (operations[i].atom == DW_OP_piece ? 8 : 1);
		struct value_piece *piece = &pieces[piece_count++];
		machine->size = bits / 8;
		*piece = run_piece(machine, operations + start, i - start);
		if (operations[i].atom == DW_OP_bit_piece && operations[i].number2)
			piece->problem = TOO_COMPLEX;
		piece->bit_offset = bit_offset;
		piece->bit_size = bits;
		bit_offset += bits;
		start = i + 1;
	}
	if (!piece_count)
		pieces[0] = run_piece(machine, operations, count);
	if (!piece_count || pieces[0].bit_size >= value->type->size * 8) {
		value->recipe = pieces[0].recipe;
		value->in_memory = pieces[0].in_memory;
		return pieces[0].problem;
	}
	value->pieces =
		arena_copy(&machine->context->target->arena, pieces, piece_count * sizeof(*pieces));
	value->piece_count = piece_count;
	for (size_t i = 0; i < piece_count; i++)
		if (!pieces[i].problem)
			return NULL;
	return pieces[0].problem;
}

static const char *place_constant(struct machine *machine, Dwarf_Attribute *attribute,
				  struct probe_value *value)
{
	const char *problem = TOO_COMPLEX;
	Dwarf_Block block;
	Dwarf_Word number;

	if (dwarf_formudata(attribute, &number) == 0)
		problem = push_constant(machine, number);
	else if (dwarf_formblock(attribute, &block) == 0)
		problem = push_block(machine, &block);
	value->recipe = machine->stack[0];
	return problem;
}

const char *location_of_entry(const struct location_context *context, Dwarf_Die *variable,
			      struct probe_value *value)
{
	Dwarf_Attribute attribute;
	struct machine machine = { .context = context,
				   .variable = variable,
				   .attribute = &attribute,
				   .size = value->type->size };
	Dwarf_Op *operations;
	size_t count;

	if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		return dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)
			       ? place_constant(&machine, &attribute, value)
			       : OPTIMISED_OUT;
	if (!find_expression(context, &attribute, &operations, &count))
		return OPTIMISED_OUT;
	return run_pieces(&machine, operations, count, value);
}

static bool is_argument_register(int number)
{
	for (unsigned i = 0; probe_argument_register(i) != PROBE_NO_REGISTER; i++)
		if (probe_argument_register(i) == number)
			return true;
	return false;
}

/* How many operations the variable's one expression has; 0 if it has a list of them, or none. */
static size_t only_expression(Dwarf_Die *variable, Dwarf_Op **ret)
{
	Dwarf_Attribute attribute;
	size_t count;

	return dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &attribute), ret, &count) == 0
		       ? count
		       : 0;
}

bool location_counts_from_frame_base(Dwarf_Die *variable)
{
	Dwarf_Op *first;

	return only_expression(variable, &first) && first->atom == DW_OP_fbreg;
}

bool location_is_home(Dwarf_Die *variable)
{
	Dwarf_Op *first;
	size_t count = only_expression(variable, &first);

	if (!count)
		return false;
	if (first->atom >= DW_OP_reg0 && first->atom <= DW_OP_reg31)
		return probe_register_name(first->atom - DW_OP_reg0) &&
		       !is_argument_register(first->atom - DW_OP_reg0);
	return first->atom == DW_OP_fbreg ||
	       (first->atom >= DW_OP_breg0 && first->atom <= DW_OP_breg31 &&
		!is_argument_register(first->atom - DW_OP_breg0) &&
		first[count - 1].atom != DW_OP_stack_value);
}
