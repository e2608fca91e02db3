/* How counts are scaled and shown, with made-up readings: most machines share no counters. */
#include "events/count_output.h"
#include "tests/unit/unit.h"

struct reading {
	uint64_t raw, enabled, running;
};

/* specs has an event for each reading.  The caller frees the text. */
static char *printed_on(const char *cpu_type, const char *specs, const struct reading *readings,
			enum count_format format)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };
	struct count_report report = { .target = "kiln", .length = 2000000000, .end = 2000000000 };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_succeeds(event_vec_parse_for(&(struct event_machine){ .cpu_type = cpu_type },
					    &events, specs, EVENT_COUNTED));
	vec_for_each(event, &events) {
		vec_push(&report.counts, (struct count){ .event = event, .place = -1 });
		count_add(vec_last(&report.counts), readings->raw, readings->enabled,
			  readings->running);
		readings++;
	}
	count_report_print(out, &report, format);
	fclose(out);
	vec_free(&report.counts);
	return text;
}

static char *printed(const char *specs, const struct reading *readings, enum count_format format)
{
	return printed_on(NULL, specs, readings, format);
}

static void each_part_is_scaled_by_its_own_times(void **state)
{
	struct count count = { 0 };

	count_add(&count, 1000, 100, 100);
	assert_false(count_is_estimate(&count));
	count_add(&count, 10, 100, 25);
	assert_true(count_is_estimate(&count));
	assert_int_equal(count_value(&count), 1040);
}

static void a_part_that_never_ran_is_not_taken_for_zero(void **state)
{
	struct count count = { 0 };

	count_add(&count, 0, 100, 0);
	assert_true(count_is_unknown(&count));
	count_add(&count, 500, 100, 50);
	assert_int_equal(count_value(&count), 2000);
}

static void estimates_and_unknown_counts_are_marked_in_every_format(void **state)
{
	static const struct reading readings[] = {
		{ 2000, 100, 100 }, { 1500, 100, 50 }, { 0, 100, 0 }, { 0, 100, 100 }
	};
	static const char *const expected[] = {
		[COUNT_FORMAT_TEXT] =
			"Counts for kiln, over 2.000 seconds:\n"
			"             2,000  cycles\n"
			"            ~3,000  instructions  ~1.50 instructions per cycle"
			"  (estimate: counted 50.0% of the time)\n"
			"       not counted  branches      (it never got a counter)\n"
			"                 0  r3\n",
		[COUNT_FORMAT_CSV] = "2.000000,,,instructions,3000,events,1,50.00,1.5000,"
				     "instructions per cycle\n"
				     "2.000000,,,branches,,events,0,0.00,,\n"
				     "2.000000,,,r3,0,events,0,100.00,,\n",
		[COUNT_FORMAT_JSON] = "\"estimate\":true}},{\"event\":\"branches\",\"count\":null,",
		[COUNT_FORMAT_OCOUNT] =
			"\nEvents were actively counted for 2.0 seconds.\n"
			"Event counts (scaled) for kiln:\n"
			"\tEvent                Count                    % time counted\n"
			"\tcycles               2,000                    100.00\n"
			"\tinstructions         3,000                    50.00\n"
			"\tbranches             0                        Event not counted\n",
		[COUNT_FORMAT_BRIEF] = "instructions,3000,50.00\nbranches,0,Event not counted\n",
	};

	for (size_t format = 0; format < ARRAY_SIZE(expected); format++) {
		_cleanup_free_ char *text =
			printed("cycles,instructions,branches,r3", readings, format);

		if (!strstr(text, expected[format]))
			fail_msg("format %zu is:\n%s", format, text);
	}
}

static void ratios_pair_events_with_the_same_flags(void **state)
{
	static const struct reading readings[] = { { 200, 1, 1 }, { 50, 1, 1 }, { 10, 1, 1 },
						   { 5, 1, 1 },	  { 80, 1, 1 }, { 20, 1, 1 },
						   { 7, 1, 1 } };
	_cleanup_free_ char *text = printed("branches,branches:u,branch-misses:u,branch-misses:k,"
					    "LLC-loads,LLC-load-misses,LLC-store-misses",
					    readings, COUNT_FORMAT_TEXT);

	assert_non_null(strstr(text, "branch-misses:u   20.00% of branches\n"));
	assert_non_null(strstr(text, "branch-misses:k\n"));
	assert_non_null(strstr(text, "LLC-load-misses   25.00% of accesses\n"));
	assert_non_null(strstr(text, "LLC-store-misses\n"));
}

static void ratios_know_a_models_names_and_its_settings(void **state)
{
#ifndef __x86_64__
	skip();
#endif
	static const struct reading readings[] = { { 100, 1, 1 }, { 200, 1, 1 }, { 30, 1, 1 } };
	_cleanup_free_ char *text = printed_on(
		"skl", "cpu_clk_unhalted.thread,inst_retired.any,INST_RETIRED::any_p+c=2", readings,
		COUNT_FORMAT_CSV);

	assert_non_null(strstr(text, ",200,events,0,100.00,2.0000,instructions per cycle\n"));
	assert_non_null(strstr(text, ",30,events,0,100.00,,\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_part_is_scaled_by_its_own_times),
		cmocka_unit_test(a_part_that_never_ran_is_not_taken_for_zero),
		cmocka_unit_test(estimates_and_unknown_counts_are_marked_in_every_format),
		cmocka_unit_test(ratios_pair_events_with_the_same_flags),
		cmocka_unit_test(ratios_know_a_models_names_and_its_settings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
