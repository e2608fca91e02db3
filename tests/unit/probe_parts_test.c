/* USDT operands of both processors, patterns, and files that are damaged. */
#include "events/probe/instructions.h"
#include "events/probe/listing.h"
#include "events/probe/operand.h"
#include "events/probe/pattern.h"
#include "tests/unit/symbol_fixture.h"

#define NONE PROBE_NO_REGISTER

struct operand_case {
	const char *text;
	int size; /* negative if signed */
	bool in_memory;
	int base, index;
	int64_t scale, offset;
	const char *symbol;
};

static void check_operands(unsigned machine, const struct operand_case *cases, size_t count)
{
	for (const struct operand_case *wanted = cases; wanted < cases + count; wanted++) {
		struct operand got;
		const char *problem = operand_parse(wanted->text, machine, &got);

		if (problem || (int)got.size * (got.is_signed ? -1 : 1) != wanted->size ||
		    got.in_memory != wanted->in_memory || got.recipe.base != wanted->base ||
		    got.recipe.index != wanted->index || got.recipe.scale != wanted->scale ||
		    got.recipe.constant + got.recipe.addend != wanted->offset ||
		    !streq(got.symbol, wanted->symbol))
			fail_msg("%s %s", wanted->text, problem ? problem : "is misread");
	}
}

static void x86_operands_are_read(void **state)
{
	static const struct operand_case cases[] = {
		{ "-4@%edi", -4, false, 5, NONE, 0, 0, "" },
		{ "1@%sil", 1, false, 4, NONE, 0, 0, "" },
		{ "2@%r13w", 2, false, 13, NONE, 0, 0, "" },
		{ "%rax", -8, false, 0, NONE, 0, 0, "" },
		{ "-4@$-5", -4, false, NONE, NONE, 0, -5, "" },
		{ "8@$table+16", 8, false, NONE, NONE, 0, 16, "table" },
		{ "8@-24(%rbp)", 8, true, 6, NONE, 0, -24, "" },
		{ "8@(%rsp)", 8, true, 7, NONE, 0, 0, "" },
		{ "4@0x10(%rbx,%r8,4)", 4, true, 3, 8, 4, 16, "" },
		{ "1@(%rax,%rdx)", 1, true, 0, 1, 1, 0, "" },
		{ "8@table(,%rcx,8)", 8, true, NONE, 2, 8, 0, "table" },
		{ "4@8+count.0(%rip)", 4, true, NONE, NONE, 0, 8, "count.0" },
		{ "4@total-4(%rip)", 4, true, NONE, NONE, 0, -4, "total" },
	};
	struct operand operand;

	check_operands(EM_X86_64, cases, ARRAY_SIZE(cases));
	assert_null(operand_parse("1@%ch", EM_X86_64, &operand));
	assert_int_equal(operand.bit_offset, 8);
	assert_non_null(strstr(operand_parse("8f@%xmm0", EM_X86_64, &operand), "floating-point"));
	assert_non_null(
		strstr(operand_parse("4@%fs:x@tpoff", EM_X86_64, &operand), "thread-local"));
}

static void arm64_operands_are_read(void **state)
{
	static const struct operand_case cases[] = {
		{ "-4@x0", -4, false, 0, NONE, 0, 0, "" },
		{ "4@w30", 4, false, 30, NONE, 0, 0, "" },
		{ "8@xzr", 8, false, NONE, NONE, 0, 0, "" },
		{ "-4@-7", -4, false, NONE, NONE, 0, -7, "" },
		{ "8@[sp]", 8, true, 31, NONE, 0, 0, "" },
		{ "8@[sp, 24]", 8, true, 31, NONE, 0, 24, "" },
		{ "-2@[x29, #-12]", -2, true, 29, NONE, 0, -12, "" },
		{ "1@[x1, x2]", 1, true, 1, 2, 1, 0, "" },
		{ "8@[x1, x2, lsl 3]", 8, true, 1, 2, 8, 0, "" },
		{ "4@[x1, w2, sxtw #2]", 4, true, 1, 2, 4, 0, "" },
		{ "4@[x0, #:lo12:total+4]", 4, true, 0, NONE, 0, 4, "total" },
	};
	_cleanup_(string_vec_free) string_vec parts = { 0 };
	struct operand operand;

	check_operands(EM_AARCH64, cases, ARRAY_SIZE(cases));
	assert_non_null(strstr(operand_parse("8f@v0", EM_AARCH64, &operand), "floating-point"));
	operands_split(" 8@[x1, x2, lsl 3]  -4@5", &parts);
	assert_int_equal(parts.count, 2);
	assert_string_equal(parts.items[0], "8@[x1, x2, lsl 3]");
}

static void malformed_operands_are_refused(void **state)
{
	static const char *const texts[] = {
		"",	     "8@",	"3@%eax",	    "8@%",   "8@%r16",
		"8@8(%rip)", "8@(%rax", "8@(%rax,%rbx,3)",  "8@a+b", "8@$",
		"8@[x31]",   "8@[x0, ", "8@[x0, x1, ror 2]"
	};
	struct operand operand;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (!operand_parse(texts[i], EM_X86_64, &operand) ||
		    !operand_parse(texts[i], EM_AARCH64, &operand))
			fail_msg("'%s' was accepted", texts[i]);
}

static bool matches(const char *text, const char *symbol)
{
	_cleanup_(site_pattern_free) struct site_pattern pattern = { 0 };

	assert_succeeds(site_pattern_parse(text, &pattern));
	return pattern_matches_name(&pattern, symbol);
}

static void patterns_match_names_as_their_authors_wrote_them(void **state)
{
	assert_true(matches("settle", "settle.constprop.0.isra.0"));
	assert_false(matches("settle", "settle_all"));
	assert_true(matches("main.(*Cart).Add", "main.(*Cart).Add"));
	assert_false(matches("main", "main.main"));
	assert_true(matches("shop::*", "_ZN4shop4Cart3addEi"));
	assert_true(matches("add(int)", "_ZN4shop4Cart3addEi.isra.0"));
	assert_false(matches("add(long)", "_ZN4shop4Cart3addEi"));
	assert_false(matches("art::add", "_ZN4shop4Cart3addEi"));
	assert_true(matches("Cart::operator()", "_ZN4shop4CartclEi"));
	assert_false(matches("Cart::operator*", "_ZN4shop4CartclEi"));
	assert_true(matches("operator new", "_Znwm"));
	assert_true(matches("std::vector::size", "_ZNKSt6vectorIiSaIiEE4sizeEv"));
	assert_true(matches("shop::pay", "_ZN4shop3pay17h0123456789abcdefE"));
}

static void arm64_code_is_searched_for_addresses_and_loops(void **state)
{
	/* adrp x0, 0x3000; add x0, x0, #0x120; nop; b.ne 0x1008 */
	static const uint32_t words[] = { 0xd0000000, 0x91048000, 0xd503201f, 0x54ffffe1 };
	struct code_bytes code = { (const uint8_t *)words, sizeof(words), 0x1000, EM_AARCH64 };
	_cleanup_vec_ address_vec addresses = { 0 };

	code_taken_addresses(&code, &addresses);
	assert_int_equal(addresses.count, 1);
	assert_int_equal(addresses.items[0], 0x3120);
	assert_true(code_loops_to(&code, 0x1008));
	assert_false(code_loops_to(&code, 0x1004));
}

static size_t count_listings(FILE *out)
{
	static const char *const patterns[] = { "uprobe:./ledger", "uretprobe:./ledger",
						"uprobe:./ledger:ledger.c:*", "usdt:./ledger" };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		_cleanup_(error_freep) struct error *err = probe_list(out, patterns[i], true);

		count += !err;
	}
	return count;
}

static void damaged_files_give_lists_or_errors(void **state)
{
	static const char *const sections[] = { ".debug_info",	   ".debug_info", ".debug_abbrev",
						".debug_loclists", ".debug_line", ".note.stapsdt",
						".symtab" };
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	_cleanup_fclose_ FILE *out = fopen("/dev/null", "w");
	const char *asked = getenv("SONDE_MUTATIONS");
	uint64_t seed = 6, rounds = asked ? strtoull(asked, NULL, 10) : 200;
	GElf_Shdr header;

	shell("gcc -O2 -gdwarf-5 -o ledger %s/ledger.c", TEST_PROGRAMS);
	assert_succeeds(elf_file_open("ledger", &file));

	_cleanup_close_ int fd = open("ledger", O_RDWR | O_CLOEXEC);
	for (uint64_t i = 0; i < rounds; i++) {
		assert_non_null(
			elf_file_section(file, sections[i % ARRAY_SIZE(sections)], &header));

		off_t at = (off_t)(header.sh_offset + next_random(&seed) % header.sh_size);
		uint8_t sound, damaged = (uint8_t)next_random(&seed);
		assert_int_equal(pread(fd, &sound, 1, at), 1);
		assert_int_equal(pwrite(fd, &damaged, 1, at), 1);
		assert_true(count_listings(out) > 0);
		assert_int_equal(pwrite(fd, &sound, 1, at), 1);
	}
	assert_int_equal(count_listings(out), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_operands_are_read),
		cmocka_unit_test(arm64_operands_are_read),
		cmocka_unit_test(malformed_operands_are_refused),
		cmocka_unit_test(patterns_match_names_as_their_authors_wrote_them),
		cmocka_unit_test(arm64_code_is_searched_for_addresses_and_loops),
		scratch_test(damaged_files_give_lists_or_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
