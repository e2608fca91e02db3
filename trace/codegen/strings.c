/* The built-in functions on strings. */
#include "trace/codegen/machine.h"

static void gen_substr(struct gen *g, const struct operand *args, struct operand to)
{
	struct builder result = builder_empty(g, to);
	int done = new_label(g);

	jump_if(g, args[1], BPF_JGE, text_length(g, args[0]), done);
	jump_if(g, args[2], BPF_JSLT, NUMBER(1), done);
	append_part(g, result, args[0], args[1], args[2]);
	place_label(g, done);
}

/* Moves position on to where part is found. */
static void search(struct gen *g, struct operand text, struct operand part, struct operand position,
		   int if_absent)
{
	struct operand matched = new_copy(g, NUMBER(0));
	struct operand wanted = new_number(g), got = new_number(g);
	int found = new_label(g), differs = new_label(g);
	unsigned again = state_here(g);

	load_byte(g, wanted, part, matched);
	jump_if(g, wanted, BPF_JEQ, NUMBER(0), found);
	compute(g, got, position, BPF_ADD, matched);
	load_byte(g, got, text, got);
	jump_if(g, got, BPF_JEQ, NUMBER(0), if_absent);
	jump_if(g, got, BPF_JNE, wanted, differs);
	update(g, matched, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, differs);
	move(g, matched, NUMBER(0));
	update(g, position, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, found);
}

static void gen_strpos(struct gen *g, const struct operand *args, struct operand to)
{
	struct operand position = new_copy(g, NUMBER(0));
	int absent = new_label(g);

	move(g, to, NUMBER(-1));
	search(g, args[0], args[1], position, absent);
	move(g, to, position);
	place_label(g, absent);
}

static void gen_replace(struct gen *g, const struct operand *args, struct operand to)
{
	struct builder result = builder_empty(g, to);
	struct operand start = new_copy(g, NUMBER(0)), position = new_copy(g, NUMBER(0));
	struct operand old_length = text_length(g, args[1]), kept = new_number(g);
	int rest = new_label(g);

	jump_if(g, old_length, BPF_JEQ, NUMBER(0), rest);

	unsigned again = state_here(g);
	search(g, args[0], args[1], position, rest);
	compute(g, kept, position, BPF_SUB, start);
	append_part(g, result, args[0], start, kept);
	append(g, result, args[2]);
	update(g, position, BPF_ADD, old_length);
	move(g, start, position);
	go_to_state(g, NUMBER(again));
	place_label(g, rest);
	append_part(g, result, args[0], start, WHOLE);
}

static void gen_strtol(struct gen *g, const struct expr *call, const struct operand *args,
		       struct operand to)
{
	struct operand index = new_copy(g, NUMBER(0)), sign = new_copy(g, NUMBER(1));
	struct operand digit = new_number(g), base = args[1];
	int has_sign = new_label(g), is_digit = new_label(g), done = new_label(g);

	compute(g, digit, base, BPF_SUB, NUMBER(2));
	raise_if(g, digit, BPF_JGT, NUMBER(36 - 2), FAULT_RANGE, call->place);
	move(g, to, NUMBER(0));
	load_byte(g, digit, args[0], index);
	jump_if(g, digit, BPF_JNE, NUMBER('-'), has_sign);
	move(g, sign, NUMBER(-1));
	move(g, index, NUMBER(1));
	place_label(g, has_sign);

	unsigned again = state_here(g);
	load_byte(g, digit, args[0], index);
	update(g, digit, BPF_SUB, NUMBER('0'));
	jump_if(g, digit, BPF_JLE, NUMBER(9), is_digit);
	update(g, digit, BPF_ADD, NUMBER('0'));
	update(g, digit, BPF_OR, NUMBER('a' ^ 'A'));
	jump_if(g, digit, BPF_JLT, NUMBER('a'), done);
	update(g, digit, BPF_SUB, NUMBER('a' - 10));
	place_label(g, is_digit);
	jump_if(g, digit, BPF_JGE, base, done);
	update(g, to, BPF_MUL, base);
	update(g, to, BPF_ADD, digit);
	update(g, index, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	update(g, to, BPF_MUL, sign);
}

/* Delimiters before a token are passed over, and the one after it ends it. */
static void gen_tokenize(struct gen *g, const struct operand *args, struct operand to)
{
	struct builder token = builder_empty(g, to);
	struct operand byte = new_number(g), position = new_number(g);
	int goes_on = new_label(g), is_part = new_label(g), done = new_label(g);

	load_byte(g, byte, args[0], NUMBER(0));
	jump_if(g, byte, BPF_JEQ, NUMBER(0), goes_on);
	copy_text(g, g->token_text, args[0]);
	move(g, IN_AREA(token_at), NUMBER(0));
	place_label(g, goes_on);

	unsigned again = state_here(g);
	load_byte(g, byte, g->token_text, IN_AREA(token_at));
	jump_if(g, byte, BPF_JEQ, NUMBER(0), done);
	update(g, IN_AREA(token_at), BPF_ADD, NUMBER(1));
	move(g, position, NUMBER(0));
	search(g, args[1], byte, position, is_part); /* a byte's number is also a text of it */
	jump_if(g, token.length, BPF_JNE, NUMBER(0), done);
	go_to_state(g, NUMBER(again));
	place_label(g, is_part);
	append_byte(g, token, byte);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

static void cut_to(struct gen *g, struct builder text, struct operand length)
{
	move(g, text.length, length);
	append(g, text, constant_text(g, ""));
}

/* As text_escaped(). */
static void gen_text_strn(struct gen *g, const struct operand *args, struct operand to)
{
	struct builder result = builder_empty(g, to);
	struct operand room = new_copy(g, args[1]), quoted = new_copy(g, NUMBER(0));
	struct operand index = new_copy(g, NUMBER(0)), byte = new_number(g), needed = new_number(g);
	struct operand before = new_number(g), fits_with_dots = new_number(g);
	int cut = new_label(g), whole = new_label(g), done = new_label(g);
	struct spellings escapes = { 0 };

	for (int i = 1; i < 256; i++) {
		_cleanup_free_ char *escape = text_escaped((char[]){ (char)i, 0 }, 0, false);

		snprintf(escapes.of[i], sizeof(escapes.of[i]), "%s", escape);
	}
	move_if(g, room, BPF_JSLE, NUMBER(0), room, NUMBER(INT64_MAX));
	move_if(g, args[2], BPF_JNE, NUMBER(0), quoted, NUMBER(1));
	append_part(g, result, constant_text(g, "\""), NUMBER(0), quoted);
	move(g, fits_with_dots, result.length);

	unsigned again = state_here(g);
	load_byte(g, byte, args[0], index);
	jump_if(g, byte, BPF_JEQ, NUMBER(0), whole);
	move(g, before, result.length);
	append_spelled(g, result, &escapes, byte);
	compute(g, needed, result.length, BPF_ADD, quoted);
	jump_if(g, needed, BPF_JSGT, room, cut);
	compute(g, needed, result.length, BPF_ADD, NUMBER(strlen("\"...")));
	move_if(g, needed, BPF_JSLE, room, fits_with_dots, result.length);
	update(g, index, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));

	place_label(g, cut);
	cut_to(g, result, before);
	jump_if(g, quoted, BPF_JEQ, NUMBER(0), done);
	cut_to(g, result, fits_with_dots);
	append(g, result, constant_text(g, "\"..."));
	jump(g, done);
	place_label(g, whole);
	append_part(g, result, constant_text(g, "\""), NUMBER(0), quoted);
	place_label(g, done);
}

/* The kernel names its own addresses. */
static void gen_kernel_symbol(struct gen *g, struct operand address, struct operand to)
{
	struct operand argument = new_copy(g, address);

	g->build->names_symbols = true;
	clear_value(g, TYPE_STRING, to);
	address_of(g, R1, to);
	load(g, R2, NUMBER(g->build->script->limits.string_size));
	ebpf_mov_map_value(g->code, R3, g->build->symbol_format, 0);
	address_of(g, R4, argument);
	load(g, R5, NUMBER(8));
	ebpf_call(g->code, BPF_FUNC_snprintf);
}

static void gen_symname(struct gen *g, struct operand address, struct operand to)
{
	struct operand symbol = new_value(g, TYPE_STRING), length = new_copy(g, NUMBER(0));
	int whole = new_label(g);

	gen_kernel_symbol(g, address, symbol);
	copy_text(g, to, symbol);
	search(g, symbol, constant_text(g, "+"), length, whole);
	append_part(g, builder_empty(g, to), symbol, NUMBER(0), length);
	place_label(g, whole);
}

void gen_string_builtin(struct gen *g, const struct expr *call, const struct operand *args,
			struct operand to)
{
	switch (call->builtin->id) {
	case BUILTIN_STRLEN:
		move(g, to, text_length(g, args[0]));
		break;
	case BUILTIN_SUBSTR:
		gen_substr(g, args, to);
		break;
	case BUILTIN_STRINGAT:
		raise_if(g, args[1], BPF_JGE, text_length(g, args[0]), FAULT_STRING_INDEX,
			 call->place);
		load_byte(g, to, args[0], args[1]);
		break;
	case BUILTIN_STRPOS:
		gen_strpos(g, args, to);
		break;
	case BUILTIN_STRTOL:
		gen_strtol(g, call, args, to);
		break;
	case BUILTIN_STR_REPLACE:
		gen_replace(g, args, to);
		break;
	case BUILTIN_TOKENIZE:
		gen_tokenize(g, args, to);
		break;
	case BUILTIN_TEXT_STRN:
		gen_text_strn(g, args, to);
		break;
	case BUILTIN_KERNEL_SYMBOL:
		gen_kernel_symbol(g, args[0], to);
		break;
	case BUILTIN_SYMNAME:
		gen_symname(g, args[0], to);
		break;
	case BUILTIN_MATCHED:
		gen_matched(g, args[0], call->place, to);
		break;
	case BUILTIN_NGROUPS:
		raise_if(g, IN_AREA(group_count), BPF_JEQ, NUMBER(0), FAULT_NO_GROUP, call->place);
		move(g, to, IN_AREA(group_count));
		break;
	default:
		refuse(g, error_hint(error_at(call->place, "%s() cannot run in the kernel",
					      call->builtin->name),
				     "keep the string in a global, and do this in a timer or end "
				     "probe"));
	}
}
