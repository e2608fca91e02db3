/* The containers, parsers and quoting that everything else rests on. */
#include "tests/unit/unit.h"

#include "lib/base/clock.h"
#include "lib/base/cpuset.h"
#include "lib/base/parse.h"
#include "lib/base/quote.h"
#include "lib/base/strset.h"
#include "lib/base/suggest.h"

static void table_agrees_with_an_array_through_random_changes(void **state)
{
	struct entry {
		uint32_t key;
		uint32_t value;
	};
	struct table table = TABLE_OF(struct entry);
	uint32_t expected[500] = { 0 };
	uint64_t seed = 1;

	for (uint32_t step = 1; step < 50000; step++) {
		uint32_t key = next_random(&seed) % ARRAY_SIZE(expected);
		const struct entry *found = table_find(&table, &key);

		assert_int_equal(found ? found->value : 0, expected[key]);
		if (next_random(&seed) % 2) {
			((struct entry *)table_insert(&table, &key, NULL))->value = step;
			expected[key] = step;
		} else {
			table_remove(&table, &key);
			expected[key] = 0;
		}
	}
	table_free(&table);
}

static void children_get_the_places_that_plain_insertion_gives(void **state)
{
	struct node {
		struct {
			uint32_t parent, label;
		} key;
	};
	_cleanup_(table_free) struct table plain = TABLE_OF(struct node);
	_cleanup_(table_free) struct table tree = TABLE_OF(struct node);
	uint32_t parent = UINT32_MAX;
	uint64_t seed = 1;

	for (int step = 0; step < 50000; step++) {
		struct node node = { { parent, next_random(&seed) % 3 } };
		bool is_new, added;
		size_t place = table_index_of(&plain, table_insert(&plain, &node.key, &is_new));

		parent =
			table_index_of(&tree, table_insert_child(&tree, parent, &node.key, &added));
		assert_int_equal(parent, place);
		assert_int_equal(added, is_new);
		if (next_random(&seed) % 8 == 0)
			parent = UINT32_MAX;
	}
}

static void equal_strings_share_one_number(void **state)
{
	struct strset set = { 0 };

	assert_int_equal(strset_add(&set, "one"), 0);
	assert_int_equal(strset_add(&set, ""), 1);
	assert_int_equal(strset_add(&set, "one"), 0);
	assert_string_equal(strset_at(&set, 0), "one");
	assert_int_equal(strset_count(&set), 2);
	strset_free(&set);
}

static void numbers_are_taken_whole_or_refused(void **state)
{
	static const char *const refused[] = {
		"", "-1", " 1", "1 ", "1x", "0x", "18446744073709551616"
	};
	uint64_t number;
	int64_t ns;

	assert_true(parse_u64("0xc0", &number));
	assert_int_equal(number, 192);
	assert_true(parse_u64("010", &number));
	assert_int_equal(number, 10);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_false(parse_u64(refused[i], &number));
	assert_true(parse_size("1.5KiB", &number));
	assert_int_equal(number, 1536);
	assert_true(parse_duration("1.5m", &ns));
	assert_int_equal(ns, 90 * NS_PER_SECOND);
	assert_false(parse_duration("10 parsecs", &ns));
}

static void cpu_lists_may_have_gaps(void **state)
{
	struct cpuset set;

	assert_true(cpuset_parse("1,64-65\n", &set));
	assert_int_equal(cpuset_count(&set), 3);
	assert_int_equal(cpuset_next(&set, -1), 1);
	assert_int_equal(cpuset_next(&set, 1), 64);
	assert_int_equal(cpuset_next(&set, 65), -1);
	assert_false(cpuset_parse("3-1", &set));
	assert_false(cpuset_parse("99999", &set));
}

static void assert_quoted(void (*quote)(FILE *, const char *), const char *text,
			  const char *expected)
{
	char *written;
	size_t size;
	FILE *out = open_memstream(&written, &size);

	quote(out, text);
	fclose(out);
	assert_string_equal(written, expected);
	free(written);
}

static void text_stays_text(void **state)
{
	assert_quoted(quote_terminal, "é\033[2J\n\xff", "é\\x1b[2J\\x0a\\xff");
	assert_quoted(quote_xml, "<a&\">", "&lt;a&amp;&quot;&gt;");
	assert_quoted(quote_json, "</script>\"", "\"\\u003c/script>\\\"\"");
	assert_quoted(quote_csv, "=1,\"2\"", "\"'=1,\"\"2\"\"\"");
}

static void only_a_near_name_is_suggested(void **state)
{
	struct suggestion near = { .typed = "reprot" }, far = { .typed = "xyzzy" };

	suggestion_offer(&near, "record");
	suggestion_offer(&near, "report");
	suggestion_offer(&far, "report");
	assert_string_equal(near.best, "report");
	assert_null(far.best);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_an_array_through_random_changes),
		cmocka_unit_test(children_get_the_places_that_plain_insertion_gives),
		cmocka_unit_test(equal_strings_share_one_number),
		cmocka_unit_test(numbers_are_taken_whole_or_refused),
		cmocka_unit_test(cpu_lists_may_have_gaps),
		cmocka_unit_test(text_stays_text),
		cmocka_unit_test(only_a_near_name_is_suggested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
