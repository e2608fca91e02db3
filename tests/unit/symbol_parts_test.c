#include "lib/image/go_table.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/packages.h"
#include "lib/symbol/saved_symbols.h"
#include "lib/symbol/source_path.h"
#include "tests/unit/symbol_fixture.h"

/* Frees made. */
static void assert_made(char *made, const char *expected)
{
	assert_non_null(made);
	assert_string_equal(made, expected);
	free(made);
}

static void cxx_names_are_demangled_with_their_suffixes(void **state)
{
	const char *push =
		"_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE"
		"9push_backERKS5_";

	assert_made(demangle("_ZN4shop4Cart3addEi", DEMANGLE_NORMAL), "shop::Cart::add(int)");
	assert_made(demangle("_ZN4shop4Cart3addEi", DEMANGLE_NONE), "_ZN4shop4Cart3addEi");
	assert_made(demangle("_Znwm@plt", DEMANGLE_NORMAL), "operator new(unsigned long)@plt");
	assert_made(demangle("_Z1fv.cold", DEMANGLE_NORMAL), "f() [clone .cold]");
	assert_made(demangle(push, DEMANGLE_SMART),
		    "std::vector<std::string>::push_back(std::string const&)");
	assert_made(demangle("_Z1fI3BoxIiSaIiEEEvv", DEMANGLE_SMART),
		    "void f<Box<int, std::allocator<int> > >()");
}

static void rust_names_lose_their_hashes(void **state)
{
	assert_made(demangle("_ZN4core3fmt5write17h0123456789abcdefE", DEMANGLE_NORMAL),
		    "core::fmt::write");
	assert_made(
		demangle("_ZN4mill4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.42",
			 DEMANGLE_NORMAL),
		"mill::main::{{closure}}");
	assert_made(demangle("_RINvNtCs1234_4mill5stone5grindmEB4_", DEMANGLE_NORMAL),
		    "mill::stone::grind::<u32>");
}

static void other_names_stay_as_they_are(void **state)
{
	static const char *const names[] = {
		"", "_", "main", "i", "_Z", "_ZN3abc", "_R", "_Reset"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_made(demangle(names[i], DEMANGLE_SMART), names[i]);
}

static void a_name_of_kilobytes_is_demangled_whole(void **state)
{
	_cleanup_free_ char *cxx = xstrdup("_ZN"), *plain = NULL;

	for (int i = 0; i < 300; i++) {
		append_format(&cxx, "9level_%03d", i);
		append_format(&plain, "%slevel_%03d", i ? "::" : "", i);
	}

	_cleanup_free_ char *rust = xformat("%s17h0123456789abcdefE", cxx);
	assert_made(demangle(rust, DEMANGLE_NORMAL), plain);
	append_format(&cxx, "Ev");
	append_format(&plain, "()");
	assert_made(demangle(cxx, DEMANGLE_NORMAL), plain);
}

static void a_name_made_to_exhaust_memory_or_stack_stays_mangled(void **state)
{
	_cleanup_free_ char *doubling = xstrdup("_Z1f1AIiE"), *deep = xstrdup("_Z1f");

	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
		append_format(&doubling, "S_IS%c_S%c_E", *digit, *digit);
	assert_made(demangle(doubling, DEMANGLE_SMART), doubling);
	for (int i = 0; i < 16000; i++)
		append_format(&deep, "P");
	append_format(&deep, "i");
	assert_made(demangle(deep, DEMANGLE_SMART), deep);
}

static void ranges_agree_with_a_plain_search(void **state)
{
	_cleanup_vec_ range_vec ranges = { 0 };
	uint64_t seed = 1, base = UINT64_MAX - 40000;

	for (int i = 0; i < 500; i++)
		ranges_add(&ranges, base + next_random(&seed) % 20000,
			   next_random(&seed) % (i % 50 ? 30 : 3000), i);
	ranges_sort(&ranges);
	for (uint64_t address = base - 1; address < base + 24000; address += 7) {
		uint64_t expected = 0, found = 0;

		vec_for_each(range, &ranges)
			expected += range_holds(range, address) ? range->value + 1 : 0;
		ranges_for_each_holding(range, &ranges, address) found += range->value + 1;
		assert_int_equal(found, expected);
	}
}

static void replaced_code_has_the_name_of_its_time(void **state)
{
	const struct image_symbol symbols[] = {
		{ 0x100, 0x40, "first", 10, NULL },
		{ 0x120, 0x40, "second", 20, NULL },
		{ 0x110, 0x20, "third", 20, NULL },
	};
	const struct {
		uint64_t offset;
		int64_t time;
		const char *name;
	} cases[] = {
		{ 0x128, 5, "first" },	 { 0x128, 19, "first" },  { 0x128, 20, "third" },
		{ 0x130, 20, "second" }, { 0x150, 10, "second" }, { 0x100, 99, "first" },
	};
	_cleanup_(saved_symbols_free) struct saved_symbols saved;
	struct function function;

	saved_symbols_init(&saved, symbols, ARRAY_SIZE(symbols));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(saved_symbols_find(&saved, cases[i].offset, cases[i].time, &function));
		assert_string_equal(function.name, cases[i].name);
	}
	assert_false(saved_symbols_find(&saved, 0x160, 20, &function));
}

static void a_source_file_has_one_path(void **state)
{
	const struct scratch *scratch = *state;
	_cleanup_free_ char *through_link = xformat("%s/link/../file.c", scratch->folder);

	assert_made(source_path("/gone/build", "../src/./a.c"), "/gone/src/a.c");
	assert_made(source_path("/gone", "/other/a.c"), "/other/a.c");
	assert_made(source_path("./libio", "./libio/a.c"), "libio/a.c");
	assert_made(source_path("./libio", "../libio/a.c"), "libio/a.c");
	assert_made(source_path(NULL, "../../a.c"), "../../a.c");
	shell("mkdir -p real/deep && ln -s real/deep link && touch real/file.c");
	assert_made(source_path(scratch->folder, "link/../file.c"), through_link);
}

static void the_debug_package_follows_from_the_owner(void **state)
{
	write_text("libc6:amd64.list", "/.\n/lib/libc.so.6\n");
	write_text("python3.11-minimal.list", "/.\n/usr/bin/python3.11\n");
	write_text("libpython3.11-stdlib:amd64.list", "/.\n/usr/lib/_json.so\n");
	write_text("sqlite3.list", "/.\n/usr/bin/sqlite3\n");
	assert_made(debug_package_for(".", "/usr/lib/libc.so.6"), "libc6-dbg");
	assert_made(debug_package_for(".", "/usr/bin/python3.11"), "python3.11-dbg");
	assert_made(debug_package_for(".", "/usr/lib/_json.so"), "python3.11-dbg");
	assert_made(debug_package_for(".", "/usr/bin/sqlite3"), "sqlite3-dbgsym");
	assert_null(debug_package_for(".", "/usr/bin/sqlite"));
}

static struct go_frame go_frame_at(const struct go_table *table, uint64_t address)
{
	struct go_frame frame = { 0 };

	assert_true(go_table_frame(table, address, &frame));
	return frame;
}

static void go_frames_tell_the_stack_pointers_place(void **state)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL, *other = NULL;
	struct go_function function;

	need("go");
	write_text("main.go", "package main\n//go:noinline\nfunc at(i int) byte {\n"
			      "var big [1000]byte; big[i] = 1; return big[i/2] }\n"
			      "func main() { println(at(3)) }\n");
	shell("GOCACHE=$PWD/cache GOPATH=$PWD/go go build -o full main.go && strip full -o bare");
	assert_succeeds(elf_file_from_fd(open("bare", O_RDONLY), ELF_ACCESS_COPY, &file));

	_cleanup_(go_table_closep) struct go_table *table = go_table_open(file);
	uint64_t start = address_of("full", "main.at"), deepest = 0;
	assert_true(table && go_table_function(table, start, &function));
	assert_string_equal(go_frame_at(table, start).function, "main.at");
	assert_int_equal(go_frame_at(table, start).sp_delta, 0);
	for (struct go_frame frame;
	     go_table_frame(table, start, &frame) && start < function.elf_addr + function.size;
	     start++)
		deepest = MAX(deepest, frame.sp_delta);
	assert_in_range(deepest, 1000, 1100);
	assert_false(go_frame_at(table, function.elf_addr).top_frame);
	assert_true(go_frame_at(table, address_of("full", "runtime.goexit.abi0")).top_frame);
	assert_true(go_frame_at(table, address_of("full", "runtime.systemstack.abi0")).writes_sp);

	assert_succeeds(elf_file_open("/bin/sh", &other));
	assert_null(go_table_open(other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cxx_names_are_demangled_with_their_suffixes),
		cmocka_unit_test(rust_names_lose_their_hashes),
		cmocka_unit_test(other_names_stay_as_they_are),
		cmocka_unit_test(a_name_of_kilobytes_is_demangled_whole),
		cmocka_unit_test(a_name_made_to_exhaust_memory_or_stack_stays_mangled),
		cmocka_unit_test(ranges_agree_with_a_plain_search),
		cmocka_unit_test(replaced_code_has_the_name_of_its_time),
		scratch_test(a_source_file_has_one_path),
		scratch_test(the_debug_package_follows_from_the_owner),
		scratch_test(go_frames_tell_the_stack_pointers_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
