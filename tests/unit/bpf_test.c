/* The eBPF assembler and fetch code.  Programs run once, in this process, and are never attached.
 */
#include "lib/bpf/fetch.h"
#include "lib/bpf/map.h"
#include "lib/bpf/program.h"
#include "lib/bpf/registers.h"
#include "tests/unit/unit.h"

/* The programs' memory, in r6.  It starts like a pt_regs. */
struct shared {
	uint64_t registers[40];
	int64_t result;
	char text[16];
};

struct fixture {
	struct ebpf *code;
	struct ebpf_map map;
};

static int set_up(void **state)
{
	struct fixture *f = xcalloc(1, sizeof(*f));

	f->code = ebpf_create();
	*state = f;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	ebpf_destroy(f->code);
	ebpf_map_close(&f->map);
	free(f);
	return 0;
}

/* Starts a new program, and gives its memory. */
static struct shared *begin(struct fixture *f)
{
	if (geteuid() != 0) {
		print_message("loading eBPF programs needs root\n");
		skip();
	}
	if (!f->map.is_open)
		assert_succeeds(ebpf_map_create_shared("test", sizeof(struct shared), &f->map));
	ebpf_destroy(f->code);
	f->code = ebpf_create();
	ebpf_mov_map_value(f->code, BPF_REG_6, f->map.fd, 0);
	return f->map.memory;
}

/* Ends the program, runs it and gives its r0. */
static int64_t run(struct fixture *f)
{
	struct ebpf_program_spec spec = { .name = "test", .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	DECLARE_LIBBPF_OPTS(bpf_test_run_opts, options);
	int program = -1;

	ebpf_store(f->code, 8, BPF_REG_6, offsetof(struct shared, result), BPF_REG_0);
	ebpf_return(f->code, 0);
	assert_succeeds(ebpf_program_load(f->code, &spec, &program));
	assert_int_equal(bpf_prog_test_run_opts(program, &options), 0);
	close(program);
	return ((struct shared *)f->map.memory)->result;
}

static void unreachable_code_and_unused_functions_are_left_out(void **state)
{
	struct ebpf *code = ((struct fixture *)*state)->code;
	struct ebpf_linked linked = { 0 };
	int end = ebpf_label(code);

	ebpf_goto(code, end);
	ebpf_call_function(code, ebpf_function(code));
	ebpf_place(code, end);
	ebpf_return(code, 0);
	assert_succeeds(ebpf_link(code, &linked));
	assert_int_equal(linked.insns.count, 3);
	assert_int_equal(linked.insns.items[0].off, 0);
	assert_int_equal(linked.function_starts.count, 1);
	ebpf_linked_free(&linked);
}

static void a_jump_beyond_16_bits_is_an_error(void **state)
{
	struct ebpf *code = ((struct fixture *)*state)->code;
	struct ebpf_linked linked = { 0 };
	int end = ebpf_label(code);

	ebpf_jump_imm(code, BPF_JEQ, BPF_REG_1, 0, end);
	for (int i = 0; i <= INT16_MAX; i++)
		ebpf_mov_imm(code, BPF_REG_0, i);
	ebpf_place(code, end);
	ebpf_return(code, 0);
	assert_fails_with(ebpf_link(code, &linked), "a jump spans 32768 instructions");
	ebpf_linked_free(&linked);
}

static void a_loop_calls_its_callback(void **state)
{
	struct fixture *f = *state;
	struct shared *shared = begin(f);
	int callback = ebpf_function(f->code);

	ebpf_switch_to(f->code, callback);
	ebpf_mov_map_value(f->code, BPF_REG_2, f->map.fd, 0);
	ebpf_extend(f->code, BPF_REG_1, 4, false);
	ebpf_atomic(f->code, 8, BPF_ADD, BPF_REG_2, 0, BPF_REG_1);
	ebpf_return(f->code, 0);
	ebpf_switch_to(f->code, 0);
	ebpf_mov_imm(f->code, BPF_REG_1, 101);
	ebpf_mov_function(f->code, BPF_REG_2, callback);
	ebpf_mov_imm(f->code, BPF_REG_3, 0);
	ebpf_mov_imm(f->code, BPF_REG_4, 0);
	ebpf_call(f->code, BPF_FUNC_loop);
	assert_int_equal(run(f), 101);
	assert_int_equal(shared->registers[0], 5050);
}

static void a_refusal_has_its_reason(void **state)
{
	struct fixture *f = *state;
	bool refused = false;
	struct ebpf_program_spec spec = { .name = "test",
					  .type = BPF_PROG_TYPE_RAW_TRACEPOINT,
					  .refused = &refused };
	int program = -1;

	begin(f);
	ebpf_mov(f->code, BPF_REG_0, BPF_REG_9);
	ebpf_exit(f->code);
	assert_fails_with(ebpf_program_load(f->code, &spec, &program), "R9");
	assert_true(refused);
}

/* Follows a recipe with base in DWARF register 1 and -1 in 2.  A fault gives its address. */
static int64_t fetched(struct fixture *f, const void *base, struct probe_fetch recipe)
{
	struct shared *shared = begin(f);
	struct ebpf_fetch_frame frame = { BPF_REG_6, -16, ebpf_label(f->code), false };
	int done = ebpf_label(f->code);

	shared->registers[pt_regs_offset(1) / 8] = (uintptr_t)base;
	shared->registers[pt_regs_offset(2) / 8] = UINT32_MAX;
	recipe.origin = PROBE_FROM_REGISTERS;
	recipe.base = 1;
	recipe.index = recipe.scale ? 2 : PROBE_NO_REGISTER;
	recipe.user_memory = true;
	if (recipe.format == PROBE_AS_STRING)
		ebpf_fetch_string(f->code, &recipe, &frame, BPF_REG_6,
				  offsetof(struct shared, text), sizeof(shared->text));
	else
		ebpf_fetch(f->code, &recipe, &frame);
	ebpf_goto(f->code, done);
	ebpf_place(f->code, frame.on_fault);
	ebpf_load(f->code, 8, BPF_REG_0, EBPF_FP, frame.slots + 8);
	ebpf_place(f->code, done);
	return run(f);
}

#define RECIPE(...) ((struct probe_fetch){ __VA_ARGS__ })

static void recipes_give_numbers_bit_fields_strings_and_faults(void **state)
{
	struct fixture *f = *state;
	int16_t numbers[] = { 7, -2, 0x70 };
	char text[] = "unended";
	const void *pointers[] = { text, numbers };

	assert_int_equal(
		fetched(f, pointers,
			RECIPE(.load_count = 2, .loads = { 8, 2 }, .size = 2, .is_signed = true)),
		-2);
	assert_int_equal(fetched(f, numbers, RECIPE(.load_count = 1, .loads = { 2 }, .size = 2)),
			 65534);
	assert_int_equal(fetched(f, numbers,
				 RECIPE(.load_count = 1, .loads = { 4 }, .size = 2,
					.is_signed = true, .bit_offset = 3, .bit_size = 4)),
			 -2);
	assert_int_equal(fetched(f, numbers + 1,
				 RECIPE(.scale = 2, .index_is_32_bits = true,
					.index_is_signed = true, .load_count = 1, .size = 2)),
			 7);
	assert_int_equal(fetched(f, NULL, RECIPE(.load_count = 1, .loads = { 24 }, .size = 8)), 24);
	assert_int_equal(fetched(f, pointers,
				 RECIPE(.load_count = 1, .addend = 2, .format = PROBE_AS_STRING,
					.string_limit = 3)),
			 4);
	assert_string_equal(((struct shared *)f->map.memory)->text, "end");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unreachable_code_and_unused_functions_are_left_out),
		TEST(a_jump_beyond_16_bits_is_an_error),
		TEST(a_loop_calls_its_callback),
		TEST(a_refusal_has_its_reason),
		TEST(recipes_give_numbers_bit_fields_strings_and_faults),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
