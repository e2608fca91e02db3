/*
 * The simple machine that handlers are compiled for, and the parts of the compiler.
 *
 * A hit runs as a series of steps, each one call of the same bpf_loop callback.  A step only jumps
 * forward.  To go back, or to return from a function, it stores the number of a state and ends,
 * and the next step starts there.  No register outlives a step and the verifier knows nothing of
 * the work area's contents, so it examines each instruction about once, whatever the script does.
 */
#ifndef SONDE_TRACE_MACHINE_H
#define SONDE_TRACE_MACHINE_H

#include "trace/codegen/codegen.h"
#include "trace/tree/regex.h"

enum {
	R0 = BPF_REG_0,
	R1,
	R2,
	R3,
	R4,
	R5,
	CONTEXT, /* what the kernel passed to the program */
	AREA,
	SHARED,
	CELL, /* the global that is being worked on */
};

enum {
	NUMBERS_END =
		16384, /* numbers lie below this in an area, within reach of one instruction */
};

/* A number itself, or the place of a number or a text. */
struct operand {
	int base; /* AREA, SHARED or CELL; 0 if at is the number */
	int64_t at;
};

#define NUMBER(value) ((struct operand){ 0, (int64_t)(value) })
#define IN_AREA(member) ((struct operand){ AREA, offsetof(struct area, member) })
#define IN_CONTROL(member) ((struct operand){ SHARED, offsetof(struct control, member) })
#define IN_CELL(member) ((struct operand){ CELL, offsetof(struct cell, member) })

static inline struct operand beyond(struct operand place, int64_t bytes)
{
	return (struct operand){ place.base, place.at + bytes };
}

/* How much of an area is taken.  Temporaries are released by putting back an earlier copy. */
struct extent {
	uint32_t numbers, texts;
};

struct callee {
	int label; /* 0 until it is first called */
	unsigned state;
	bool is_made;
};

struct gen {
	struct build *build;
	const struct program *program;
	struct ebpf *code;
	struct error *err; /* the first refusal */
	VEC(int) states;   /* the label of each */
	struct extent used, most;
	uint32_t saved_size;
	uint32_t text_mask;
	struct callee *callees; /* one for each function of the script */

	/* The same places in every program. */
	struct operand blank; /* a cell of zeros, but for its order */
	struct operand spare_text, result_text, message, token_text;
	struct operand matched_text, group_bounds;
	struct operand number_arguments, text_arguments;

	int end_of_handler, exhausted, give_up;

	/* The routine that is being made. */
	const struct probe *probe;	 /* NULL in a function */
	const struct function *function; /* NULL in a handler */
	struct extent frame;		 /* where it starts */
	struct operand *locals;
	int on_fault, on_return, on_break, on_continue;
	bool copies_locals; /* the expression may change a local that it has read */
};

/* machine.c.  These use r0 to r5 freely. */

struct operand new_number(struct gen *g);
struct operand new_bytes(struct gen *g, size_t size);
struct operand new_value(struct gen *g, enum type type);
struct operand new_copy(struct gen *g, struct operand number);
struct operand constant_bytes(struct gen *g, const void *data, size_t size);
struct operand constant_text(struct gen *g, const char *text);

/* The least mask that keeps every number up to most. */
uint32_t mask_for(uint64_t most);

void load(struct gen *g, int reg, struct operand number);
void store(struct gen *g, struct operand place, int reg); /* keeps all but r5 */
void address_of(struct gen *g, int reg, struct operand place);

/* reg = place + index, where index is at most most, and size bytes are then used.  Only reg
 * changes. */
void address_at(struct gen *g, int reg, struct operand place, struct operand index, uint64_t most,
		size_t size);

void move(struct gen *g, struct operand to, struct operand from);
void compute(struct gen *g, struct operand to, struct operand a, int op, struct operand b);
void update(struct gen *g, struct operand place, int op, struct operand b);
void add_atomically(struct gen *g, struct operand place,
		    struct operand amount); /* old value in r1 */
void copy_bytes(struct gen *g, struct operand to, struct operand from, size_t size);
void clear_bytes(struct gen *g, struct operand place, size_t size);

/* to = the size bytes at address + offset in the kernel, or 0 if they cannot be read. */
void peek(struct gen *g, struct operand to, struct operand address, int offset, int size);

int new_label(struct gen *g);
void place_label(struct gen *g, int label);
void jump(struct gen *g, int label);
void jump_if(struct gen *g, struct operand a, int op, struct operand b, int label);
int opposite(int jump_op);

/* if (a op b) place = value */
void move_if(struct gen *g, struct operand a, int op, struct operand b, struct operand place,
	     struct operand value);

unsigned state_at(struct gen *g, int label);
unsigned state_here(struct gen *g);
void go_to_state(struct gen *g, struct operand state);

unsigned add_note(struct gen *g, struct note note);
int32_t fault_code(struct gen *g, enum fault fault, struct place place);
void raise_fault(struct gen *g, enum fault fault, struct place place);
void raise_if(struct gen *g, struct operand a, int op, struct operand b, enum fault fault,
	      struct place place);
void count_action(struct gen *g, struct place place);

/* Takes err over.  The code that follows is never run. */
void refuse(struct gen *g, struct error *err);

/* arithmetic.c */
void gen_arithmetic(struct gen *g, struct operand to, struct operand a, enum operation op,
		    struct operand b, struct place place);
void gen_divide(struct gen *g, struct operand to, struct operand a, int op, struct operand b);

struct wide {
	struct operand low, high;
};

struct wide gen_square(struct gen *g, struct operand number);
void gen_divide_wide(struct gen *g, struct wide number, struct operand divisor);

/* expr.c.  The result of gen_value() is only to be read. */
struct operand gen_value(struct gen *g, const struct expr *expr);
void gen_into(struct gen *g, const struct expr *expr, struct operand to);
void gen_effect(struct gen *g, const struct expr *expr);
void gen_unless(struct gen *g, const struct expr *condition, int label);
void start_expression(struct gen *g, const struct expr *expr);
void move_value(struct gen *g, enum type type, struct operand to, struct operand from);
void clear_value(struct gen *g, enum type type, struct operand place);
void gen_store(struct gen *g, const struct expr *variable, struct operand value);

/* stmt.c */
void gen_statement(struct gen *g, const struct stmt *stmt);
void gen_round(struct gen *g, const struct stmt *loop, int on_break);

/* call.c */
void gen_call(struct gen *g, const struct expr *call, struct operand to);
void gen_handler(struct gen *g, const struct probe *probe);
void gen_called_functions(struct gen *g);

/* global.c */
const struct home *home_of(const struct gen *g, const struct variable *variable);
struct operand gen_key(struct gen *g, const struct variable *variable, struct expr *const *keys);
void find_cell(struct gen *g, const struct variable *variable, struct operand key, int if_missing);
void delete_stand_in(struct gen *g, const struct home *home); /* the one in CELL */
void gen_global_read(struct gen *g, const struct expr *expr, struct operand to);
void gen_global_assign(struct gen *g, const struct expr *assignment, struct operand value,
		       struct operand to);
void gen_global_delete(struct gen *g, const struct expr *expr);
void gen_membership(struct gen *g, const struct expr *expr, struct operand to);

/* Sets CELL, making the element if need be.  Returns the state that does so again. */
unsigned make_cell(struct gen *g, const struct expr *variable, struct operand key);

/* stats.c */
void gen_sample(struct gen *g, const struct expr *variable, struct operand key,
		struct operand sample);
void gen_statistic(struct gen *g, const struct expr *expr, struct operand to);
void statistic_of_cell(struct gen *g, enum statistic statistic, struct operand to);
void find_samples(struct gen *g, const struct expr *variable, struct operand key,
		  struct place place);
void gen_bucket(struct gen *g, const struct expr *expr, struct operand to);

/* walk.c.  keys says which parts of key count; it may be NULL for none. */
void gen_delete_matching(struct gen *g, const struct variable *array, struct expr *const *keys,
			 struct operand key);
void gen_any_matching(struct gen *g, const struct variable *array, struct expr *const *keys,
		      struct operand key, struct operand to);
void gen_evict_oldest(struct gen *g, const struct variable *array);
void gen_foreach(struct gen *g, const struct stmt *stmt);

/* text.c */

/* A text that is being put together, and is cut where it would outgrow MAXSTRINGLEN. */
struct builder {
	struct operand text, length;
};

#define WHOLE NUMBER(-1)

struct builder builder_empty(struct gen *g, struct operand text);
struct builder builder_extending(struct gen *g, struct operand text);
void append(struct gen *g, struct builder to, struct operand text);
void append_part(struct gen *g, struct builder to, struct operand text, struct operand start,
		 struct operand most);
void append_byte(struct gen *g, struct builder to, struct operand byte);

/* What stands for each byte, such as its escape. */
struct spellings {
	char of[256][8];
};

void append_spelled(struct gen *g, struct builder to, const struct spellings *spellings,
		    struct operand byte);
void copy_text(struct gen *g, struct operand to, struct operand from); /* length + 1 in r0 */
void copy_foreign_text(struct gen *g, struct operand to, struct operand address);
struct operand text_length(struct gen *g, struct operand text);
void load_byte(struct gen *g, struct operand to, struct operand text, struct operand index);
void compare_texts(struct gen *g, struct operand order, struct operand a, struct operand b);
void jump_unless_text_is(struct gen *g, struct operand text, const char *literal, int label);
void gen_match(struct gen *g, const struct expr *expr, struct operand to);

/* groups.c */
#define GROUP_BOUNDS_SIZE (2 * sizeof(uint64_t) * MAX_GROUPS)

void gen_find_groups(struct gen *g, const struct regex *regex, struct operand text,
		     struct operand matches);
void gen_matched(struct gen *g, struct operand group, struct place place, struct operand to);

/* strings.c */
void gen_string_builtin(struct gen *g, const struct expr *call, const struct operand *args,
			struct operand to);

/* sprint.c */
void gen_sprint(struct gen *g, const struct expr *expr, struct operand to);
void append_number(struct gen *g, struct builder to, const struct format_piece *piece,
		   struct operand value, struct operand width, struct operand precision);
struct operand piece_setting(struct gen *g, int setting, const struct operand **values);
struct operand *gen_print_arguments(struct gen *g, const struct expr *expr, bool names_later);
struct operand read_piece_memory(struct gen *g, const struct format_piece *piece,
				 struct operand address, struct operand precision,
				 struct place place, struct operand *ret_size);

/* output.c */
void gen_clock(struct gen *g, struct operand to);
void gen_print(struct gen *g, const struct expr *expr);
void gen_histogram(struct gen *g, const struct expr *expr, struct operand to);
void gen_send_text(struct gen *g, enum note_kind kind, struct operand text);
void gen_send_fault(struct gen *g);
void gen_print_kernel_stack(struct gen *g);
void gen_print_user_stack(struct gen *g, const struct expr *call);
void gen_print_listed_stack(struct gen *g, const struct expr *call, struct operand text);
void gen_handle(struct gen *g, const struct expr *call, struct operand argument, struct operand to);
void gen_user_registers(struct gen *g, struct operand to);
struct operand gen_kernel_stack(struct gen *g, struct operand to); /* returns its size */

/* handles.c */
bool builtin_gives_handle(const struct builtin *builtin);

/* context.c */
void gen_builtin(struct gen *g, const struct expr *call, struct operand to);
void gen_execname(struct gen *g, struct operand to);
void gen_caller_filter(struct gen *g, int if_other); /* for callee probes */
void gen_target_data(struct gen *g, const struct expr *expr, struct operand to);

/* syscall.c */
void gen_syscall_site(struct gen *g, int if_none); /* sets the selector */
void gen_syscall_register(struct gen *g, int64_t number, struct place place, struct operand to);

/* process.c */
void gen_current_ids(struct gen *g, struct operand pid, struct operand tid);
void gen_process_filter(struct gen *g, int if_foreign);
void gen_handler_filter(struct gen *g, const struct probe *probe, int if_foreign);
void gen_uprobe_site(struct gen *g);
void gen_probed_calls(struct gen *g, struct operand to);

#endif
