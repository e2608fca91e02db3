/* The resolver against real compilers: every value is read from the running program. */
#include "tests/unit/probe_runner.h"

#define LEDGER TEST_PROGRAMS "/ledger.c"

static struct probe_target *target;

static void build(const char *command, const char *source)
{
	probe_target_close(take_ptr(target));
	shell("%s -o ledger %s", command, source);
	assert_succeeds(probe_target_open("./ledger", &target));
}

static int finish(void **state)
{
	probe_target_close(take_ptr(target));
	return leave_scratch(state);
}

static void expect_hits(const char *pattern, unsigned flags, const char *expressions,
			const char *wanted)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };
	const char *usdt = skip_prefix(pattern, "usdt:");

	assert_succeeds(usdt ? probe_find_usdt(target, "ledger", usdt, &sites)
			     : probe_find_sites(target, pattern, flags, &sites));

	_cleanup_free_ char *values = values_at(&sites, flags & PROBE_FIND_RETURNS, expressions);
	if (!streq(values, wanted))
		fail_msg("%s %s gave '%s', not '%s'", pattern, expressions, values, wanted);
}

static void expect(const char *pattern, const char *expressions, const char *wanted)
{
	expect_hits(pattern, 0, expressions, wanted);
}

static struct error *try_reading(const char *pattern, unsigned flags, const char *expression)
{
	_cleanup_vec_ probe_site_vec sites = { 0 };
	struct probe_fetch fetch;
	struct error *err = probe_find_sites(target, pattern, flags, &sites);

	return err ? err
		   : probe_expression(sites.items[0], flags & PROBE_FIND_RETURNS, expression,
				      &fetch, NULL);
}

/* "ledger.c:N" for the line that has these words.  Valid until the next call. */
static const char *line_with(const char *words)
{
	static char pattern[32];
	_cleanup_free_ char *text = NULL;
	unsigned line = 1;

	assert_succeeds(file_read(LEDGER, MIB(1), &text, NULL));
	for (const char *at = strstr(text, words); at > text; at--)
		line += at[-1] == '\n';
	snprintf(pattern, sizeof(pattern), "ledger.c:%u", line);
	return pattern;
}

static void check_ledger(void)
{
	expect("settle", "qty note order->id order->next->id order->next->customer",
	       "-3 rush 7 42 Ada;");
	expect("settle",
	       "order->code order->code[1] order->corners[2].y order->grid[1][2] (*order).id",
	       "AB-12 66 -6 -9 7;");
	expect("settle",
	       "order->urgent order->balance order->serial:x64 order->state order->low_byte",
	       "1 -20 0x123456789a -2 52;");
	expect("settle", "total origin.y table[3] *note qty:u8 arg2:s32 &order->code[3]",
	       "-77 12 103 114 253 -3 12;");
	expect("sizes", "a b c d e f g h i",
	       "-1 255 -300 65535 -70000 4000000000 -5000000000 1 9;");
	expect("by_value", "point.x point.y pair.first pair.second whole.next->id last",
	       "1 -2 3 4 42 5;");
	expect("make_order", "id", "31;");
	expect("weigh", "count", "8;");
	expect("tick", "step", "3;7;");
	expect(line_with("in tick"), "step", "3;7;");
	expect("cloned", "factor", "2;3;");
	expect("checked", "amount", "1;");
	expect("twice", "value", "21;");
	expect("se?tl*@*/programs/ledger.c", "qty", "-3;");
	expect_hits("settle", PROBE_FIND_RETURNS, "retval total", "-21 -77;");
	expect_hits("make_pair", PROBE_FIND_RETURNS, "retval.first retval.second", "32 33;");
	expect_hits(line_with("in the loop"), PROBE_FIND_ENCLOSING, "count", "3;");
	expect("usdt:entry-made", "arg1 arg2:string arg3", "-3 memo 101;-77 memo 102;");
	expect("usdt:ratio", "arg2", "1;");
}

/* What optimisation may take away. */
static void check_unoptimised_ledger(void)
{
	check_ledger();
	expect("weigh", "grams arg1", "0x3ff8000000000000 8;");
	expect("count_down", "rounds", "4;");
	expect(line_with("in the loop"), "i square sum count", "0 0 0 3;1 1 0 3;2 4 1 3;");
	expect("cloned@ledger.c+2", "order->id", "7;42;");
}

static void values_are_right_with_gcc(void **state)
{
	build("gcc -O0 -g", LEDGER);
	check_unoptimised_ledger();
	build("gcc -O0 -gdwarf-4 -no-pie -fno-pie -fstack-protector-all", LEDGER);
	check_unoptimised_ledger();
	build("gcc -O2 -gdwarf-4 -no-pie -fno-pie", LEDGER);
	check_ledger();
	build("gcc -O2 -gdwarf-5", LEDGER);
	check_ledger();
	expect(line_with("in the loop"), "i", "0;1;2;");
}

static void values_are_right_with_clang(void **state)
{
	need("clang");
	build("clang -O0 -gdwarf-5", LEDGER);
	check_unoptimised_ledger();
	build("clang -O2 -gdwarf-4", LEDGER);
	check_ledger();
	build("clang -O2 -gdwarf-5", LEDGER);
	check_ledger();
}

static void values_are_right_with_debug_data_in_other_files(void **state)
{
	build("gcc -O2 -g -gsplit-dwarf", LEDGER);
	check_ledger();
	need("dwz");
	build("gcc -O2 -g",
	      LEDGER " && cp ledger twin && dwz -m shared ledger twin && "
		     "objcopy --only-keep-debug --compress-debug-sections ledger ledger.debug && "
		     "objcopy -S --add-gnu-debuglink=ledger.debug ledger");
	check_ledger();
}

static void cplusplus_names_and_members_are_found(void **state)
{
	static const char *const compilers[] = { "g++ -O0 -g", "g++ -O2 -g",
						 "clang++ -O0 -g -fstandalone-debug" };

	need("g++");
	need("clang++");
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		build(compilers[i], TEST_PROGRAMS "/ledger.cc");
		expect("shop::Cart::add(int)", "count this->serial shop::opened", "2 17 3;");
		expect("Cart::add(char const*, long)", "price", "250;");
		expect("shop::Cart::add", "shop::opened", "3;3;");
		expect("shop::Cart::operator[]", "index", "1;");
		expect("shop::largest", "a b", "1 5;9 1;");
		expect("largest<long>", "a", "9;");
		expect("shop::stamp", "day", "25;");
		expect("_ZN4shop7inspectERKNS_4CartE", "cart.items", "2;");
		expect("shop::lab*", "copies text._M_dataplus._M_p", "6 fragile;");
	}
}

static void what_cannot_be_read_is_explained(void **state)
{
	build("gcc -O2 -g", LEDGER);
	assert_fails_with(try_reading("cloned", 0, "spare"), "'spare' is optimised out");
	assert_fails_with(try_reading("cloned", 0, "spare"), "available here: factor");
	assert_fails_with(try_reading("settle", 0, "ordr"), "did you mean 'order'");
	assert_fails_with(try_reading("settle", 0, "order->nxt"),
			  "its members are id, next, customer");
	assert_fails_with(try_reading("settle", 0, "qty->id"), "int is not a struct");
	assert_fails_with(try_reading("settle", 0, "order->corners[3].x"),
			  "outside struct point[3]");
	assert_fails_with(try_reading("settle", 0, "*order"), "name a member");
	assert_fails_with(try_reading("settle", 0, "&qty"), "has no address");
	assert_fails_with(try_reading("settle", 0, "qty:string"), "not the address of a string");
	assert_fails_with(try_reading("settle", 0, "per_thread"), "thread-local");
	assert_fails_with(try_reading("settle", 0, "order->"), "expected a member");
	assert_fails_with(
		try_reading(
			"settle", 0,
			"order->next->next->next->next->next->next->next->next->next->next->next->next->id"),
		"at most 12 pointers");
	assert_fails_with(try_reading("weigh", 0, "grams"), "floating-point register");
	assert_fails_with(try_reading("settle", PROBE_FIND_RETURNS, "qty"), "is gone when");
	assert_fails_with(try_reading("weigh", PROBE_FIND_RETURNS, "retval"), "returns no value");
	assert_fails_with(try_reading("tick", PROBE_FIND_RETURNS, "retval"), "inlined wherever");
	assert_fails_with(try_reading("settle", PROBE_FIND_INLINED, "qty"), "inlined nowhere");
	assert_fails_with(try_reading("setle", 0, "qty"), "did you mean 'settle'");
	assert_fails_with(try_reading("settle+9999", 0, "qty"), "has only");
	assert_fails_with(try_reading("ledger.c:2", 0, "qty"), "the nearest line");
	assert_fails_with(try_reading("edger.c:50", 0, "qty"), "no code from a source file");
	assert_fails_with(try_reading("0x1", 0, "qty"), "no code at the address");
	assert_fails_with(try_reading("ledger.c:x", 0, "qty"), "names no function");
}

static void without_debug_data_arguments_go_by_number(void **state)
{
	build("gcc -O2", LEDGER);
	expect("settle", "arg2:s32 arg3:string total", "-3 rush -77;");
	expect("sizes", "arg7 arg9:s32", "-5000000000 9;");
	expect_hits("settle", PROBE_FIND_RETURNS, "retval", "-21;");
	assert_fails_with(try_reading("settle", 0, "qty"), "build it with -g");
	assert_fails_with(try_reading("ledger.c:50", 0, "qty"), "has no debug data");
}

static void a_function_that_gcc_splits_counts_each_call_once(void **state)
{
	write_text(
		"split.c",
		"#include <stdio.h>\n"
		"int level;\n"
		"void note(int n) { if (__builtin_expect(n < level, 1)) return;\n"
		"	for (int i = 0; i < n; i++) { fflush(stdin); fflush(stdout); fflush(stderr); }\n"
		"	fflush(stdin); fflush(stdout); fflush(stderr); fflush(NULL); }\n"
		"void (*volatile indirect)(int) = note;\n"
		"int main(int argc, char **argv) { note(argc); note(argc + 1); indirect(3); }\n");
	build("gcc -O2 -g", "split.c && nm ledger | grep -q note.part");
	expect("note", "level", "0;0;0;");
}

static void types_are_found_by_name(void **state)
{
	const struct probe_member *members;
	const struct probe_type *type;
	struct probe_fetch fetch;

	build("gcc -O2 -g", LEDGER);
	assert_succeeds(probe_type_find(target, "enum state", &type));
	assert_int_equal(probe_type_members(type, &members), 2);
	assert_int_equal(members[1].value, -2);
	assert_fails_with(probe_type_find(target, "union order", &type), "has no type");
	assert_succeeds(probe_type_find(target, "order", &type));

	struct probe_value value = probe_value_at(type);
	assert_succeeds(probe_value_member(&value, "next"));
	assert_succeeds(probe_value_member(&value, "grid"));
	assert_string_equal(value.type->name, "short int[2][3]");
	assert_succeeds(probe_value_number(&value, &fetch));

	_cleanup_free_ char *text = probe_fetch_text(&fetch);
	assert_string_equal(text, "x64 [given+8]+56");
}

#define ledger_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ledger_test(values_are_right_with_gcc),
		ledger_test(values_are_right_with_clang),
		ledger_test(values_are_right_with_debug_data_in_other_files),
		ledger_test(cplusplus_names_and_members_are_found),
		ledger_test(what_cannot_be_read_is_explained),
		ledger_test(without_debug_data_arguments_go_by_number),
		ledger_test(a_function_that_gcc_splits_counts_each_call_once),
		ledger_test(types_are_found_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
