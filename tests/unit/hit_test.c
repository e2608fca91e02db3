/* Probe specs, the formats of trace events, and the data of hits. */
#include "tests/unit/unit.h"

#include "events/hit/arguments.h"
#include "events/hit/fetch_text.h"
#include "events/hit/spec.h"
#include "lib/ring/record.h"

static void commas_and_blanks_part_specs_except_in_paths_and_cxx_names(void **state)
{
	static const char *const names[] = {
		"cpu-clock",
		"uprobe:/a b,c/d:Cart::add(int, char const*) const",
		"kprobe:fs/open.c:12",
		"uprobe:x:std::map<int, int>::at",
		"uprobe:x:Cart::operator<",
		"tracepoint:sched:sched_switch",
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };
	_cleanup_free_ char *text = xformat("%s,%s n=this->count,%s,%s key,%s other,%s", names[0],
					    names[1], names[2], names[3], names[4], names[5]);

	assert_succeeds(event_vec_parse(&events, text, EVENT_SAMPLED));
	assert_int_equal(events.count, ARRAY_SIZE(names));
	for (size_t i = 0; i < events.count; i++)
		assert_string_equal(events.items[i].name, names[i]);
	assert_fails_with(event_vec_parse(&events, "usdt:", EVENT_SAMPLED), "PATH:PROVIDER:NAME");
	assert_fails_with(event_vec_parse(&events, "kprobe:f a=", EVENT_SAMPLED),
			  "invalid argument");
	assert_fails_with(event_vec_parse(&events, "kprobe:f\n-:x", EVENT_SAMPLED), "control");
}

static void a_format_gives_each_kind_of_field(void **state)
{
	static const char text[] =
		"name: x\nID: 42\nformat:\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:char comm[TASK_COMM_LEN];\toffset:8;\tsize:16;\tsigned:0;\n"
		"\tfield:__u16 ports[3];\toffset:24;\tsize:6;\tsigned:0;\n"
		"\tfield:__data_loc char[] path;\toffset:32;\tsize:4;\tsigned:0;\n"
		"\tfield:__rel_loc u32[] ids;\toffset:36;\tsize:4;\tsigned:0;\n"
		"\tfield:const char * name;\toffset:40;\tsize:8;\tsigned:0;\n";
	_cleanup_(trace_format_free) struct trace_format format = { 0 };

	assert_succeeds(trace_format_parse(text, &format));
	assert_int_equal(format.id, 42);
	assert_int_equal(format.fields.count, 5);

	const struct trace_field *field = format.fields.items;
	assert_true(field[0].is_string && field[0].offset == 8 && field[0].size == 16);
	assert_true(!field[1].is_string && field[1].element_size == 2);
	assert_true(field[2].is_string && field[2].place == TRACE_FIELD_DATA_LOC);
	assert_true(field[3].element_size == 4 && field[3].place == TRACE_FIELD_REL_LOC);
	assert_true(field[4].is_pointer && !field[4].is_string && streq(field[4].name, "name"));
}

static void a_recipe_that_is_too_long_for_tracefs_needs_a_program(void **state)
{
	_cleanup_free_ struct hit_plan *plan = hit_plan_create(1, 0);
	struct probe_fetch fetch = { .origin = PROBE_FROM_REGISTERS,
				     .index = PROBE_NO_REGISTER,
				     .size = 8 };

	for (size_t i = 0; i < PROBE_MAX_LOADS; i++)
		fetch.loads[i] = 1000;
	fetch.load_count = 7;
	assert_true(fetch_text_suffices(plan, 0, &fetch));
	fetch.load_count = 8;
	assert_false(fetch_text_suffices(plan, 0, &fetch));
}

/* Under the sanitizers, this shows that no locator leads outside the data. */
static void any_data_gives_one_object(void **state)
{
	_cleanup_free_ struct hit_plan *plan = hit_plan_create(1, 4);
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		size_t size = next_random(&seed) % 64, length = 0;
		_cleanup_free_ uint8_t *data = xmalloc(size + !size);
		_cleanup_free_ char *json = NULL;
		FILE *out = open_memstream(&json, &length);

		for (size_t i = 0; i < size; i++)
			data[i] = i % 2 ? 0 : next_random(&seed) % 80;
		for (uint32_t i = 0; i < plan->argument_count; i++)
			hit_plan_values(plan, 0)[i] = (struct hit_value){
				.source = next_random(&seed) % HIT_FROM_PROGRAM,
				.fetch = { .format = next_random(&seed) % 4, .size = 1U << i },
				.field_at = next_random(&seed) % 70,
				.field_size = next_random(&seed) % 20,
				.field_place = next_random(&seed) % 3,
				.is_array = next_random(&seed) % 2,
				.number_at = next_random(&seed) % 70,
				.text_at = next_random(&seed) % 70,
			};
		hit_write_arguments(
			&(struct hit_data){ .plan = plan, .bytes = cursor_of(data, size) }, out);
		fclose(out);
		assert_true(json[0] == '{' && json[length - 1] == '}');
		for (size_t i = 0; i < length; i++)
			assert_true((unsigned char)json[i] >= ' ');
	}
}

static void a_stack_that_shares_its_end_comes_back_whole(void **state)
{
	enum {
		STACK = 4096,
		SIZE = sizeof(struct sample_record) + STACK
	};
	_cleanup_free_ char *buffer = xcalloc(2, SIZE), *room = xmalloc(RECORD_LARGEST);
	struct sample_record *second = (void *)(buffer + SIZE);
	uint64_t seed = 2;

	for (size_t differing = 0; differing < STACK / 8; differing += 7) {
		*second = (struct sample_record){ .head.size = SIZE, .stack_size = STACK };
		for (size_t i = 0; i < STACK / 8; i++)
			second->words[i] = next_random(&seed);
		memcpy(buffer, second, SIZE);
		second->words[differing]++;

		_cleanup_free_ struct sample_record *original = xmemdup0(second, SIZE);
		bool shared = record_share_stack(second, buffer + SIZE, STACK);
		assert_true(shared ? second->head.size < SIZE - STACK / 2 : differing > 200);
		memset((char *)second + second->head.size, 0, SIZE - second->head.size);
		assert_memory_equal(sample_stack(record_whole_sample(second, room)),
				    original->words, STACK);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commas_and_blanks_part_specs_except_in_paths_and_cxx_names),
		cmocka_unit_test(a_format_gives_each_kind_of_field),
		cmocka_unit_test(a_recipe_that_is_too_long_for_tracefs_needs_a_program),
		cmocka_unit_test(any_data_gives_one_object),
		cmocka_unit_test(a_stack_that_shares_its_end_comes_back_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
