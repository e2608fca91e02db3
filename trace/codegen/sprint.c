/* sprintf() and its like, which must format in the kernel.  They follow format_write(). */
#include "trace/codegen/machine.h"

enum {
	DIGITS_END = 23 /* 64 bits take 22 octal digits */
};

/* The caller frees the result. */
struct operand *gen_print_arguments(struct gen *g, const struct expr *expr, bool names_later)
{
	struct operand *values = xcalloc(expr->arg_count + 1, sizeof(*values));

	for (unsigned i = 0; i < expr->arg_count; i++) {
		const struct expr *arg = expr->args[i];

		values[i] = gen_value(g, names_later && is_named_later(arg) ? arg->args[0] : arg);
	}
	return values;
}

/* A width or a precision.  A star takes the next of values. */
struct operand piece_setting(struct gen *g, int setting, const struct operand **values)
{
	if (setting != FORMAT_STAR)
		return NUMBER(setting);

	struct operand held = new_copy(g, *(*values)++);
	move_if(g, held, BPF_JSLT, NUMBER(0), held, NUMBER(0));
	move_if(g, held, BPF_JSGT, NUMBER(FORMAT_MAX_WIDTH), held, NUMBER(FORMAT_MAX_WIDTH));
	return held;
}

struct operand read_piece_memory(struct gen *g, const struct format_piece *piece,
				 struct operand address, struct operand precision,
				 struct place place, struct operand *ret_size)
{
	uint32_t mask = mask_for(format_memory_size(piece, FORMAT_MAX_WIDTH));
	struct operand bytes = new_bytes(g, mask + 1);
	int done = new_label(g);

	*ret_size = piece->precision == FORMAT_ABSENT ? NUMBER(1) : precision;
	address_of(g, R1, bytes);
	load(g, R2, *ret_size);
	ebpf_alu_imm(g->code, BPF_AND, R2, (int32_t)mask);
	ebpf_jump_imm(g->code, BPF_JEQ, R2, 0, done);
	load(g, R3, address);
	ebpf_call(g->code,
		  piece->alternate ? BPF_FUNC_probe_read_user : BPF_FUNC_probe_read_kernel);
	ebpf_jump32_imm(g->code, BPF_JEQ, R0, 0, done);
	raise_fault(g, FAULT_READ, place);
	place_label(g, done);
	return bytes;
}

/* How far length falls short of width, if there is one. */
static struct operand shortfall(struct gen *g, struct operand width, struct operand length)
{
	if (!width.base && width.at <= 0)
		return NUMBER(0);

	struct operand missing = new_number(g);
	compute(g, missing, width, BPF_SUB, length);
	move_if(g, missing, BPF_JSLT, NUMBER(0), missing, NUMBER(0));
	return missing;
}

static void fill(struct gen *g, struct builder to, char byte, struct operand count)
{
	char run[FORMAT_MAX_WIDTH + 1] = { 0 };

	if (!count.base && count.at == 0)
		return;
	memset(run, byte, FORMAT_MAX_WIDTH);
	append_part(g, to, constant_text(g, run), NUMBER(0), count);
}

/* Writes backwards from DIGITS_END, and returns where the digits start. */
static struct operand write_digits(struct gen *g, char conversion, struct operand rest,
				   struct operand digits)
{
	int base = conversion == 'o' ? 8 : conversion == 'x' || conversion == 'X' ? 16 : 10;
	struct operand start = new_copy(g, NUMBER(DIGITS_END));
	int decimal = new_label(g), done = new_label(g);

	move(g, beyond(digits, DIGITS_END + 1 - 8), NUMBER(0));

	unsigned again = state_here(g);
	update(g, start, BPF_SUB, NUMBER(1));
	load(g, R2, rest);
	ebpf_alu_imm(g->code, BPF_MOD, R2, base);
	if (base > 10) {
		ebpf_jump_imm(g->code, BPF_JLT, R2, 10, decimal);
		ebpf_alu_imm(g->code, BPF_ADD, R2, (conversion == 'x' ? 'a' : 'A') - '0' - 10);
	}
	place_label(g, decimal);
	ebpf_alu_imm(g->code, BPF_ADD, R2, '0');
	address_at(g, R3, digits, start, DIGITS_END, 1);
	ebpf_store(g->code, 1, R3, 0, R2);
	update(g, rest, BPF_DIV, NUMBER(base));
	jump_if(g, rest, BPF_JEQ, NUMBER(0), done);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	return start;
}

/* A text of at most two bytes, held as a number.  magnitude loses its sign. */
static struct operand number_prefix(struct gen *g, const struct format_piece *piece,
				    struct operand magnitude)
{
	struct operand prefix = new_copy(g, NUMBER(0));

	if (piece->conversion == 'd') {
		int positive = new_label(g);

		move(g, prefix, NUMBER(piece->plus ? '+' : piece->space ? ' ' : 0));
		jump_if(g, magnitude, BPF_JSGE, NUMBER(0), positive);
		move(g, prefix, NUMBER('-'));
		compute(g, magnitude, NUMBER(0), BPF_SUB, magnitude);
		place_label(g, positive);
	} else if (piece->alternate && piece->conversion == 'o') {
		move_if(g, magnitude, BPF_JNE, NUMBER(0), prefix, NUMBER('0'));
	} else if (piece->alternate && piece->conversion != 'u') {
		move(g, prefix, NUMBER('0' | piece->conversion << 8));
	}
	return prefix;
}

void append_number(struct gen *g, struct builder to, const struct format_piece *piece,
		   struct operand value, struct operand width, struct operand precision)
{
	struct operand rest = new_copy(g, value), prefix = number_prefix(g, piece, rest);
	struct operand digits = new_bytes(g, DIGITS_END + 1);
	struct operand start = write_digits(g, piece->conversion, rest, digits);
	struct operand zeros = NUMBER(0), padding = NUMBER(0);

	if (piece->width != FORMAT_ABSENT || piece->precision != FORMAT_ABSENT) {
		struct operand length = new_number(g);

		compute(g, length, NUMBER(DIGITS_END), BPF_SUB, start);
		zeros = shortfall(g, precision, length);
		update(g, length, BPF_ADD, zeros);
		update(g, length, BPF_ADD, text_length(g, prefix));
		padding = shortfall(g, width, length);
	}
	if (!piece->left && !piece->zero)
		fill(g, to, ' ', padding);
	append(g, to, prefix);
	if (!piece->left && piece->zero)
		fill(g, to, '0', padding);
	fill(g, to, '0', zeros);
	append_part(g, to, digits, start, WHOLE);
	if (piece->left)
		fill(g, to, ' ', padding);
}

/* Asks format_write() what the piece makes of each byte. */
static void spell_bytes(const struct format_piece *piece, struct spellings *ret)
{
	struct format_piece bare = { .conversion = piece->conversion,
				     .alternate = piece->alternate,
				     .width = FORMAT_ABSENT,
				     .precision = FORMAT_ABSENT };
	struct format format = { .pieces = &bare, .piece_count = 1 };

	memset(ret, 0, sizeof(*ret));
	for (int i = 0; i < 256; i++) {
		_cleanup_fclose_ FILE *out = fmemopen(ret->of[i], sizeof(ret->of[i]), "w");
		char text[] = { (char)i, 0 };

		if (out)
			format_write(out, &format, &(struct format_value){ i, text });
	}
}

/* spellings is NULL for the bytes themselves, among which a NUL ends the whole result. */
static void append_bytes(struct gen *g, struct builder to, struct operand bytes,
			 struct operand count, const struct spellings *spellings)
{
	struct operand index = new_copy(g, NUMBER(0)), byte = new_number(g);
	int done = new_label(g);
	unsigned again = state_here(g);

	jump_if(g, index, BPF_JGE, count, done);
	load_byte(g, byte, bytes, index);
	if (spellings)
		append_spelled(g, to, spellings, byte);
	else
		append_byte(g, to, byte);
	update(g, index, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

static void append_padded(struct gen *g, struct builder to, const struct format_piece *piece,
			  struct operand bytes, struct operand count, struct operand width)
{
	bool is_text = piece->conversion == 's';

	if (piece->conversion == 'M' || (piece->alternate && piece->conversion != 'm')) {
		struct builder spelled = builder_empty(g, new_value(g, TYPE_STRING));
		struct spellings spellings;

		spell_bytes(piece, &spellings);
		append_bytes(g, spelled, bytes, count, &spellings);
		bytes = spelled.text;
		count = spelled.length;
		is_text = true;
	}

	struct operand padding = shortfall(g, width, count);
	if (!piece->left)
		fill(g, to, ' ', padding);
	if (is_text)
		append_part(g, to, bytes, NUMBER(0), count);
	else
		append_bytes(g, to, bytes, count, NULL);
	if (piece->left)
		fill(g, to, ' ', padding);
}

static void append_text_piece(struct gen *g, struct builder to, const struct format_piece *piece,
			      struct operand text, struct operand width, struct operand precision)
{
	if (piece->width == FORMAT_ABSENT && !piece->alternate) {
		append_part(g, to, text, NUMBER(0), precision);
		return;
	}

	struct operand count = text_length(g, text);
	move_if(g, count, BPF_JGT, precision, count, precision);
	append_padded(g, to, piece, text, count, width);
}

static void append_raw(struct gen *g, struct builder to, struct operand value, struct operand width,
		       struct operand precision)
{
	struct operand asked = new_copy(g, width), count = new_copy(g, NUMBER(8));

	move_if(g, precision, BPF_JSGT, NUMBER(0), asked, precision);
	for (int size = 1; size < 8; size *= 2)
		move_if(g, asked, BPF_JEQ, NUMBER(size), count, asked);
	append_bytes(g, to, new_copy(g, value), count, NULL);
}

static void append_piece(struct gen *g, struct builder to, const struct format_piece *piece,
			 const struct operand **values, struct place place)
{
	struct operand width = piece_setting(g, piece->width, values);
	struct operand precision = piece_setting(g, piece->precision, values);
	struct operand value = *(*values)++, count;

	switch (piece->conversion) {
	case 's':
		append_text_piece(g, to, piece, value, width, precision);
		break;
	case 'c':
		append_padded(g, to, piece, new_copy(g, value), NUMBER(1), width);
		break;
	case 'b':
		append_raw(g, to, value, width, precision);
		break;
	case 'm':
	case 'M':
		value = read_piece_memory(g, piece, value, precision, place, &count);
		append_padded(g, to, piece, value, count, width);
		break;
	default:
		append_number(g, to, piece, value, width, precision);
	}
}

void gen_sprint(struct gen *g, const struct expr *expr, struct operand to)
{
	_cleanup_free_ struct operand *values = gen_print_arguments(g, expr, false);
	const struct operand *next = values;
	struct builder result = builder_empty(g, to);

	for (unsigned i = 0; i < expr->format->piece_count; i++) {
		const struct format_piece *piece = &expr->format->pieces[i];
		struct extent used = g->used;

		if (piece->conversion)
			append_piece(g, result, piece, &next, expr->place);
		else
			append(g, result, constant_text(g, piece->text));
		g->used = used;
	}
}
