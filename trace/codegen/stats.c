/* Statistics and histograms. */
#include "trace/codegen/machine.h"

static void log_bucket(struct gen *g, struct operand bucket, struct operand sample)
{
	struct operand rest = new_copy(g, sample);
	int positive = new_label(g), done = new_label(g), finished = new_label(g);

	move(g, bucket, NUMBER(0));
	jump_if(g, sample, BPF_JEQ, NUMBER(0), done);
	jump_if(g, sample, BPF_JSGT, NUMBER(0), positive);
	compute(g, rest, NUMBER(0), BPF_SUB, sample);
	place_label(g, positive);
	move(g, bucket, NUMBER(1));
	for (int bits = 32; bits > 0; bits /= 2) {
		int smaller = new_label(g);

		jump_if(g, rest, BPF_JLT, NUMBER(UINT64_C(1) << bits), smaller);
		update(g, rest, BPF_RSH, NUMBER(bits));
		update(g, bucket, BPF_ADD, NUMBER(bits));
		place_label(g, smaller);
	}
	place_label(g, done);
	jump_if(g, sample, BPF_JSGE, NUMBER(0), finished);
	compute(g, bucket, NUMBER(0), BPF_SUB, bucket);
	place_label(g, finished);
	update(g, bucket, BPF_ADD, NUMBER(LOG_BUCKETS / 2));
}

static void linear_bucket(struct gen *g, const struct histogram_shape *shape, struct operand bucket,
			  struct operand sample)
{
	struct operand last_but_one = NUMBER(shape->bucket_count - 2);
	int done = new_label(g);

	move(g, bucket, NUMBER(0));
	jump_if(g, sample, BPF_JSLT, NUMBER(shape->low), done);
	compute(g, bucket, sample, BPF_SUB, NUMBER(shape->low));
	update(g, bucket, BPF_DIV, NUMBER(shape->step));
	move_if(g, bucket, BPF_JGT, last_but_one, bucket, last_but_one);
	update(g, bucket, BPF_ADD, NUMBER(1));
	place_label(g, done);
}

/* Returns the place of that bucket of CELL, by way of r4. */
static struct operand bucket_of_cell(struct gen *g, const struct variable *variable,
				     struct operand bucket, int if_outside)
{
	load(g, R4, bucket);
	ebpf_jump_imm(g->code, BPF_JGE, R4, (int32_t)variable->histogram.bucket_count, if_outside);
	ebpf_alu_imm(g->code, BPF_LSH, R4, 3);
	ebpf_alu(g->code, BPF_ADD, R4, CELL);
	return (struct operand){ R4, offsetof(struct cell, buckets) };
}

static void raise_extreme(struct gen *g, struct operand extreme, struct operand sample,
			  int64_t code, unsigned again)
{
	int done = new_label(g);

	load(g, R1, sample);
	load(g, R2, NUMBER(code));
	ebpf_alu(g->code, BPF_XOR, R1, R2);
	load(g, R0, extreme);
	ebpf_jump(g->code, BPF_JLE, R1, R0, done);
	ebpf_mov(g->code, R2, R0);
	ebpf_atomic(g->code, 8, BPF_CMPXCHG, CELL, (int)extreme.at, R1);
	ebpf_jump(g->code, BPF_JEQ, R0, R2, done);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

static void add_square(struct gen *g, struct operand sample)
{
	struct wide square = gen_square(g, sample);
	int no_carry = new_label(g);

	add_atomically(g, IN_CELL(squares_low), square.low);
	load(g, R2, square.low);
	ebpf_alu(g->code, BPF_ADD, R1, R2);
	ebpf_jump(g->code, BPF_JGE, R1, R2, no_carry);
	update(g, square.high, BPF_ADD, NUMBER(1));
	place_label(g, no_carry);
	add_atomically(g, IN_CELL(squares_high), square.high);
}

/* The extremes come first, since they may have to be tried again. */
void gen_sample(struct gen *g, const struct expr *variable, struct operand key,
		struct operand sample)
{
	const struct histogram_shape *shape = &variable->variable->histogram;
	struct operand bucket = new_number(g);

	if (shape->kind == HISTOGRAM_LOG)
		log_bucket(g, bucket, sample);
	else if (shape->kind == HISTOGRAM_LINEAR)
		linear_bucket(g, shape, bucket, sample);

	unsigned again = make_cell(g, variable, key);
	raise_extreme(g, IN_CELL(min), sample, CELL_MIN_CODE, again);
	raise_extreme(g, IN_CELL(max), sample, CELL_MAX_CODE, again);
	add_atomically(g, IN_CELL(sum), sample);
	if (variable->variable->needs_variance)
		add_square(g, sample);
	if (shape->kind != HISTOGRAM_NONE)
		add_atomically(g, bucket_of_cell(g, variable->variable, bucket, g->give_up),
			       NUMBER(1));
	add_atomically(g, IN_CELL(count), NUMBER(1));
}

static void variance_of_cell(struct gen *g, struct operand to)
{
	struct wide squares = { new_copy(g, IN_CELL(squares_low)),
				new_copy(g, IN_CELL(squares_high)) };
	struct operand count = new_copy(g, IN_CELL(count));
	struct wide part = gen_square(g, IN_CELL(sum));
	int no_borrow = new_label(g), done = new_label(g);

	move(g, to, NUMBER(0));
	jump_if(g, count, BPF_JSLT, NUMBER(2), done);
	gen_divide_wide(g, part, count);
	jump_if(g, squares.low, BPF_JGE, part.low, no_borrow);
	update(g, squares.high, BPF_SUB, NUMBER(1));
	place_label(g, no_borrow);
	update(g, squares.low, BPF_SUB, part.low);
	update(g, squares.high, BPF_SUB, part.high);
	update(g, count, BPF_SUB, NUMBER(1));
	gen_divide_wide(g, squares, count);
	move(g, to, squares.low);
	place_label(g, done);
}

/* Only a variance takes more than one step. */
void statistic_of_cell(struct gen *g, enum statistic statistic, struct operand to)
{
	switch (statistic) {
	case STAT_COUNT:
		move(g, to, IN_CELL(count));
		break;
	case STAT_SUM:
		move(g, to, IN_CELL(sum));
		break;
	case STAT_MIN:
		compute(g, to, IN_CELL(min), BPF_XOR, NUMBER(CELL_MIN_CODE));
		break;
	case STAT_MAX:
		compute(g, to, IN_CELL(max), BPF_XOR, NUMBER(CELL_MAX_CODE));
		break;
	case STAT_AVG:
		gen_divide(g, to, IN_CELL(sum), BPF_DIV, IN_CELL(count));
		break;
	case STAT_VARIANCE:
		variance_of_cell(g, to);
		break;
	}
}

/* Sets CELL, or raises the fault of an empty aggregate. */
void find_samples(struct gen *g, const struct expr *variable, struct operand key,
		  struct place place)
{
	int empty = new_label(g), done = new_label(g);

	find_cell(g, variable->variable, key, empty);
	jump_if(g, IN_CELL(count), BPF_JNE, NUMBER(0), done);
	place_label(g, empty);
	raise_fault(g, FAULT_EMPTY_AGGREGATE, place);
	place_label(g, done);
}

void gen_statistic(struct gen *g, const struct expr *expr, struct operand to)
{
	struct operand key = gen_key(g, expr->a->variable, expr->a->args);
	int missing = new_label(g);

	move(g, to, NUMBER(0));
	if (expr->statistic == STAT_COUNT || expr->statistic == STAT_SUM)
		find_cell(g, expr->a->variable, key, missing);
	else
		find_samples(g, expr->a, key, expr->place);
	statistic_of_cell(g, expr->statistic, to);
	place_label(g, missing);
}

void gen_bucket(struct gen *g, const struct expr *expr, struct operand to)
{
	struct operand key = gen_key(g, expr->a->variable, expr->a->args);
	struct operand bucket = gen_value(g, expr->b);
	int outside = new_label(g), done = new_label(g);

	find_samples(g, expr->a, key, expr->a->place);
	move(g, to, bucket_of_cell(g, expr->a->variable, bucket, outside));
	jump(g, done);
	place_label(g, outside);
	raise_fault(g, FAULT_BUCKET, expr->place);
	place_label(g, done);
}
