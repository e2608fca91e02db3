/* What visits every element of an array: wildcards, eviction and foreach. */
#include "trace/codegen/machine.h"

enum {
	KEY = CONTEXT, /* within a visit */
	AREA_ON_STACK = -8,
	MOST_LISTED = 16384,
};

struct visit {
	int function, outer, done;
};

/*
 * What is emitted until end_visit() runs for each element whose key matches, with KEY and CELL
 * set.  It is a function of its own, so it must stay within one step and raise nothing.
 */
static struct visit start_visit(struct gen *g, const struct variable *array,
				struct expr *const *keys, struct operand key)
{
	const struct home *home = home_of(g, array);
	struct visit visit = { .function = ebpf_function(g->code) };

	visit.outer = ebpf_switch_to(g->code, visit.function);
	visit.done = new_label(g);
	ebpf_mov(g->code, KEY, R2);
	ebpf_mov(g->code, CELL, R3);
	ebpf_load(g->code, 8, AREA, R4, 0);
	for (unsigned i = 0; keys && i < array->key_count; i++) {
		uint32_t size = array->key_types[i] == TYPE_STRING ? g->build->text_size : 8;

		for (int64_t at = home->key_offsets[i]; keys[i] && at < home->key_offsets[i] + size;
		     at += 8)
			jump_if(g, (struct operand){ KEY, at }, BPF_JNE, beyond(key, at),
				visit.done);
	}
	return visit;
}

static void end_visit(struct gen *g, int map, struct visit visit)
{
	place_label(g, visit.done);
	ebpf_return(g->code, 0);
	ebpf_switch_to(g->code, visit.outer);
	ebpf_store(g->code, 8, EBPF_FP, AREA_ON_STACK, AREA);
	ebpf_mov_map(g->code, R1, map);
	ebpf_mov_function(g->code, R2, visit.function);
	ebpf_address(g->code, R3, EBPF_FP, AREA_ON_STACK);
	load(g, R4, NUMBER(0));
	ebpf_call(g->code, BPF_FUNC_for_each_map_elem);
}

static void delete_key(struct gen *g, int map, struct operand key)
{
	ebpf_mov_map(g->code, R1, map);
	address_of(g, R2, key);
	ebpf_call(g->code, BPF_FUNC_map_delete_elem);
}

void gen_delete_matching(struct gen *g, const struct variable *array, struct expr *const *keys,
			 struct operand key)
{
	const struct home *home = home_of(g, array);
	int originals = new_label(g);
	struct visit visit;

	if (home->has_stand_ins) {
		jump_if(g, IN_AREA(diversion), BPF_JEQ, NUMBER(DIVERSION_OFF), originals);
		visit = start_visit(g, array, keys, key);
		delete_stand_in(g, home);
		end_visit(g, home->maps[1], visit);
	}
	place_label(g, originals);
	visit = start_visit(g, array, keys, key);
	delete_key(g, home->maps[0], (struct operand){ KEY, 0 });
	end_visit(g, home->maps[0], visit);
}

void gen_any_matching(struct gen *g, const struct variable *array, struct expr *const *keys,
		      struct operand key, struct operand to)
{
	struct visit visit = start_visit(g, array, keys, key);

	move(g, to, NUMBER(1));
	ebpf_return(g->code, 1);
	end_visit(g, home_of(g, array)->maps[0], visit);
}

static void fetch(struct gen *g, struct operand to, struct operand address, size_t size)
{
	load(g, R3, address);
	copy_bytes(g, to, (struct operand){ R3, 0 }, size);
}

static void evict_from(struct gen *g, const struct variable *array, int map)
{
	struct operand least = new_copy(g, NUMBER(-1)), oldest = new_copy(g, NUMBER(0));
	struct operand key = new_bytes(g, home_of(g, array)->key_size);
	struct visit visit = start_visit(g, array, NULL, key);

	jump_if(g, IN_CELL(order), BPF_JGE, least, visit.done);
	move(g, least, IN_CELL(order));
	store(g, oldest, KEY);
	end_visit(g, map, visit);
	fetch(g, key, oldest, home_of(g, array)->key_size);
	delete_key(g, map, key);
	ebpf_jump32_imm(g->code, BPF_JEQ, R0, -EBUSY, g->give_up);
}

void gen_evict_oldest(struct gen *g, const struct variable *array)
{
	const struct home *home = home_of(g, array);
	int first = new_label(g), done = new_label(g);

	if (home->is_drained) {
		jump_if(g, IN_AREA(epoch), BPF_JEQ, NUMBER(0), first);
		evict_from(g, array, home->maps[1]);
		jump(g, done);
	}
	place_label(g, first);
	evict_from(g, array, home->maps[0]);
	place_label(g, done);
}

/*
 * A foreach first lists the elements, and then picks the next from the list in each round.  The
 * list has their addresses: a map's memory is set aside when it is made, and never given back.
 */
struct listed {
	uint64_t key, value, order;
	int64_t rank; /* what is sorted by: a number, or the address of a text */
};

struct listing {
	const struct foreach *loop;
	struct operand items, size; /* in bytes */
	uint64_t room;
	bool by_text;
};

#define LISTED(item, member) beyond(item, offsetof(struct listed, member))

static void copy_item(struct gen *g, struct operand to, struct operand from)
{
	for (unsigned at = 0; at < sizeof(struct listed); at += 8)
		move(g, beyond(to, at), beyond(from, at));
}

/* By way of r4. */
static struct operand item_at(struct gen *g, const struct listing *list, struct operand offset)
{
	address_at(g, R4, list->items, offset, list->room - 1, sizeof(struct listed));
	return (struct operand){ R4, 0 };
}

static void rank_element(struct gen *g, const struct listing *list, struct operand rank)
{
	const struct foreach *loop = list->loop;
	struct operand subject = { CELL, CELL_VALUE };

	if (loop->sort_key)
		subject = (struct operand){
			KEY, home_of(g, loop->array)->key_offsets[loop->sort_key - 1]
		};
	if (loop->direction == 0) {
		move(g, rank, NUMBER(0));
	} else if (list->by_text) {
		address_of(g, R1, subject);
		store(g, rank, R1);
	} else if (!loop->sort_key && loop->array->type == TYPE_STATS) {
		statistic_of_cell(g, loop->sort_statistic, rank);
	} else {
		move(g, rank, subject);
	}
}

static void raise_if_too_many(struct gen *g, const struct listing *list, struct place place)
{
	_cleanup_free_ char *message =
		xformat("more than %d elements to walk in the kernel; use a timer or end probe",
			MOST_LISTED);
	int fine = new_label(g);

	jump_if(g, list->size, BPF_JLE, NUMBER(list->room), fine);
	copy_text(g, g->message, constant_text(g, message));
	raise_fault(g, FAULT_USER, place);
	place_label(g, fine);
}

static struct listing list_elements(struct gen *g, const struct stmt *stmt, struct operand slice)
{
	const struct foreach *loop = stmt->foreach;
	const struct variable *array = loop->array;
	enum type sorted = loop->sort_key ? array->key_types[loop->sort_key - 1] : array->type;
	struct listing list = { .loop = loop,
				.room = MIN(array->capacity, MOST_LISTED) * sizeof(struct listed),
				.by_text = loop->direction && sorted == TYPE_STRING };
	struct operand rank = new_number(g);

	list.items = new_bytes(g, list.room);
	list.size = new_copy(g, NUMBER(0));

	struct visit visit = start_visit(g, array, loop->slice, slice);
	int full = new_label(g);
	jump_if(g, list.size, BPF_JGE, NUMBER(list.room), full);
	rank_element(g, &list, rank);

	struct operand item = item_at(g, &list, list.size);
	store(g, LISTED(item, key), KEY);
	store(g, LISTED(item, value), CELL);
	move(g, LISTED(item, order), IN_CELL(order));
	move(g, LISTED(item, rank), rank);
	place_label(g, full);
	update(g, list.size, BPF_ADD, NUMBER(sizeof(struct listed)));
	end_visit(g, home_of(g, array)->maps[0], visit);
	if (array->capacity > MOST_LISTED)
		raise_if_too_many(g, &list, stmt->place);
	else /* Elements that came and went meanwhile may have been seen twice. */
		move_if(g, list.size, BPF_JGT, NUMBER(list.room), list.size, NUMBER(list.room));
	return list;
}

static void jump_unless_before(struct gen *g, const struct listing *list, struct operand a,
			       struct operand b, int label)
{
	struct operand left = LISTED(a, rank), right = LISTED(b, rank);
	int before = new_label(g);

	if (list->by_text) {
		struct operand first = new_value(g, TYPE_STRING),
			       second = new_value(g, TYPE_STRING);

		copy_foreign_text(g, first, left);
		copy_foreign_text(g, second, right);
		left = new_number(g);
		right = NUMBER(0);
		compare_texts(g, left, first, second);
	}
	jump_if(g, left, list->loop->direction < 0 ? BPF_JSGT : BPF_JSLT, right, before);
	jump_if(g, left, BPF_JNE, right, label);
	jump_if(g, LISTED(a, order), BPF_JGE, LISTED(b, order), label);
	place_label(g, before);
}

/* Starts with the last item as the best, and swaps it with each one that comes before it. */
static void take_next(struct gen *g, const struct listing *list, struct operand best)
{
	struct extent used = g->used;
	struct operand other = new_bytes(g, sizeof(struct listed)), at = new_copy(g, NUMBER(0));
	int keep = new_label(g), done = new_label(g);

	update(g, list->size, BPF_SUB, NUMBER(sizeof(struct listed)));
	copy_item(g, best, item_at(g, list, list->size));

	unsigned again = state_here(g);
	jump_if(g, at, BPF_JGE, list->size, done);
	copy_item(g, other, item_at(g, list, at));
	jump_unless_before(g, list, other, best, keep);
	copy_item(g, item_at(g, list, at), best);
	copy_item(g, best, other);
	place_label(g, keep);
	update(g, at, BPF_ADD, NUMBER(sizeof(struct listed)));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
	g->used = used;
}

static void hand_over(struct gen *g, const struct expr *variable, struct operand address,
		      uint32_t offset)
{
	struct extent used = g->used;
	enum type type = variable->variable->type;
	struct operand value = new_value(g, type), from = new_number(g);

	compute(g, from, address, BPF_ADD, NUMBER(offset));
	if (type == TYPE_STRING)
		copy_foreign_text(g, value, from);
	else
		peek(g, value, from, 0, 8);
	gen_store(g, variable, value);
	g->used = used;
}

static struct operand gen_limit(struct gen *g, const struct foreach *loop)
{
	return new_copy(g, loop->limit ? gen_value(g, loop->limit) : NUMBER(INT32_MAX));
}

static void walk_buckets(struct gen *g, const struct stmt *stmt)
{
	const struct foreach *loop = stmt->foreach;
	const struct variable *variable = loop->histogram->variable;
	struct operand key = gen_key(g, variable, loop->histogram->args);
	struct operand limit = gen_limit(g, loop), bucket = new_copy(g, NUMBER(0));
	size_t size = 8 * (size_t)variable->histogram.bucket_count;
	struct operand counts = new_bytes(g, size), count = new_number(g);
	int done = new_label(g);

	find_samples(g, loop->histogram, key, loop->histogram->place);
	copy_bytes(g, counts, IN_CELL(buckets), size);

	unsigned again = state_here(g);
	jump_if(g, bucket, BPF_JSGE, limit, done);
	jump_if(g, bucket, BPF_JGE, NUMBER(variable->histogram.bucket_count), done);
	gen_store(g, loop->keys[0], bucket);
	if (loop->value) {
		compute(g, count, bucket, BPF_MUL, NUMBER(8));
		address_at(g, R4, counts, count, size, 8);
		move(g, count, (struct operand){ R4, 0 });
		gen_store(g, loop->value, count);
	}
	gen_round(g, stmt, done);
	update(g, bucket, BPF_ADD, NUMBER(1));
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}

void gen_foreach(struct gen *g, const struct stmt *stmt)
{
	const struct foreach *loop = stmt->foreach;

	g->copies_locals = true;
	if (loop->histogram) {
		walk_buckets(g, stmt);
		return;
	}
	if (loop->direction && !loop->sort_key && loop->sort_statistic == STAT_VARIANCE) {
		refuse(g, error_at(stmt->place,
				   "only a begin, end or timer probe can sort by variance"));
		return;
	}

	struct operand slice = gen_key(g, loop->array, loop->slice), limit = gen_limit(g, loop);
	struct listing list = list_elements(g, stmt, slice);
	struct operand item = new_bytes(g, sizeof(struct listed));
	int done = new_label(g);
	unsigned again = state_here(g);

	jump_if(g, list.size, BPF_JEQ, NUMBER(0), done);
	jump_if(g, limit, BPF_JSLE, NUMBER(0), done);
	update(g, limit, BPF_SUB, NUMBER(1));
	take_next(g, &list, item);
	for (unsigned i = 0; i < loop->key_count; i++)
		if (loop->keys[i])
			hand_over(g, loop->keys[i], LISTED(item, key),
				  home_of(g, loop->array)->key_offsets[i]);
	if (loop->value)
		hand_over(g, loop->value, LISTED(item, value), CELL_VALUE);
	gen_round(g, stmt, done);
	go_to_state(g, NUMBER(again));
	place_label(g, done);
}
