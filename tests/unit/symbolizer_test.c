#include <sys/resource.h>

#include "lib/symbol/vmlinux.h"
#include "tests/unit/symbol_fixture.h"

#define _cleanup_symbolizer_ _cleanup_(symbolizer_destroyp)

static const struct symbol_search nowhere_else;

static void assert_found(const struct symbol_search *search, const struct recorded *recorded,
			 uint64_t offset, enum symbol_detail detail, const char *expected)
{
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(search);

	assert_frames(symbolizer_add_image(symbolizer, &recorded->image, NULL, 0), offset, detail,
		      expected);
}

static void each_detail_adds_to_the_one_before(void **state)
{
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(&nowhere_else);
	struct recorded program;
	struct code_place place;

	shell("gcc -O1 -g -no-pie nested.c -o nested");
	record_file("nested", &program);

	struct symbol_image *image = symbolizer_add_image(symbolizer, &program.image, NULL, 0);
	uint64_t here = offset_of("nested", "here");
	assert_frames(image, here, SYMBOL_NAMES, "outer");
	assert_frames(image, here, SYMBOL_INLINES, "outer;middle;inner");
	assert_frames(image, here, SYMBOL_LINES, NESTED_LINES);

	symbol_image_look_up(image, here, 0, SYMBOL_LINES, &place);
	symbol_image_release(image);
	assert_int_equal(place.address, address_of("nested", "here"));
	assert_int_equal(place.function_address, address_of("nested", "outer"));
	assert_int_equal(place.frames[1].function_line, 5);
	assert_string_equal(place.frames[2].function, "inner");
	assert_true(symbol_image_sources(image)->has_lines);
	assert_null(symbol_image_sources(image)->lack);
}

static void stripped_code_has_bounds_and_not_its_neighbours_name(void **state)
{
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(&nowhere_else);
	struct recorded program;
	struct code_place place;

	shell("gcc -O0 -Wl,--export-dynamic-symbol=before nested.c -o full && strip full -o nested");
	record_file("nested", &program);

	struct symbol_image *image = symbolizer_add_image(symbolizer, &program.image, NULL, 0);
	assert_frames(image, offset_of("full", "before"), SYMBOL_LINES, "before");
	symbol_image_look_up(image, offset_of("full", "here"), 0, SYMBOL_LINES, &place);
	assert_null(place.frames[0].function);
	assert_int_equal(place.function_address, address_of("full", "outer"));
	assert_int_equal(place.function_address + place.function_size, address_of("full", "main"));
	assert_non_null(strstr(symbol_image_sources(image)->lack, "stripped"));
	assert_non_null(strstr(symbol_image_sources(image)->remedy, "-g"));
}

static void another_build_at_the_path_gives_no_names(void **state)
{
	static const char *const flags[] = { "-Wl,--build-id", "-Wl,--build-id=none" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct recorded program;

		shell("gcc -O1 %s nested.c -o nested && cp nested first", flags[i]);
		record_file("nested", &program);
		assert_found(&nowhere_else, &program, offset_of("first", "here"), SYMBOL_NAMES,
			     "outer");
		shell("sed s/outer/other/g nested.c | sed s/=.1/=2/ >n.c && mv n.c nested.c && "
		      "gcc -O1 %s nested.c -o nested && test $(wc -c <nested) = $(wc -c <first)",
		      flags[i]);
		write_text("nested.c", nested_source);

		start_counting_warnings(*state);
		assert_found(&nowhere_else, &program, offset_of("first", "here"), SYMBOL_NAMES,
			     "?");
		assert_int_equal(count_warnings(*state), 1);
	}
}

static void a_file_that_moved_is_found_wherever_the_search_says(void **state)
{
	struct recorded program;

	shell("gcc -O1 nested.c -o nested");
	record_file("nested", &program);

	_cleanup_free_ char *kept = image_kept_name(&program.image);
	uint64_t here = offset_of("nested", "here");
	shell("mkdir -p kept dir root$PWD && cp nested kept/%s && cp nested dir && "
	      "mv nested root$PWD && cp /bin/sh nested",
	      kept);
	assert_found(&(struct symbol_search){ .kept_dir = "kept" }, &program, here, SYMBOL_NAMES,
		     "outer");
	assert_found(&(struct symbol_search){ .root = "root" }, &program, here, SYMBOL_NAMES,
		     "outer");
	assert_found(
		&(struct symbol_search){ .image_dirs = (const char *[]){ "none", "dir", NULL } },
		&program, here, SYMBOL_NAMES, "outer");
}

static void the_alias_that_callers_write_is_chosen(void **state)
{
	struct recorded library;

	write_text("alias.c",
		   "int __lib_fetch(void) { return 1; }\n"
		   "#define ALIAS(name) int name(void) __attribute__((alias(\"__lib_fetch\")))\n"
		   "static ALIAS(f) __attribute__((used)); ALIAS(__GI_fetch); ALIAS(_fetch);\n"
		   "ALIAS(fetch) __attribute__((weak, symver(\"get@V1\")));\n");
	write_text("versions", "V1 {}; V2 { global: *; };");
	shell("gcc -shared -fPIC -Wl,--version-script=versions alias.c -o alias.so");
	record_file("alias.so", &library);
	assert_found(&nowhere_else, &library, offset_of("alias.so", "fetch"), SYMBOL_NAMES,
		     "fetch");
}

static void a_label_ends_at_the_next_symbol_and_a_function_at_its_size(void **state)
{
	struct recorded library;

	write_text("code.s",
		   ".text\nlabel: .zero 16\n"
		   ".type sized, %function\nsized: .zero 4\ninside: .zero 4\n.size sized, 8\n"
		   ".zero 8\n");
	shell("gcc -shared -nostdlib code.s -o code.so");
	record_file("code.so", &library);

	uint64_t label = offset_of("code.so", "label");
	assert_found(&nowhere_else, &library, label + 15, SYMBOL_NAMES, "label");
	assert_found(&nowhere_else, &library, label + 23, SYMBOL_NAMES, "sized");
	assert_found(&nowhere_else, &library, label + 24, SYMBOL_NAMES, "?");
}

static void a_vdso_body_has_the_name_of_the_jump_to_it(void **state)
{
	struct recorded vdso;

	write_text("vdso.c", "__attribute__((noipa)) static int body(int x) { return x * 7; }\n"
			     "int clock_now(int x) { return body(x); }\n");
	shell("gcc -O2 -shared -nostdlib -fPIC vdso.c -o full && strip full -o vdso");
	record_file("vdso", &vdso);
	assert_found(&nowhere_else, &vdso, offset_of("full", "body"), SYMBOL_NAMES, "?");
	vdso.image.kind = IMAGE_VDSO;
	assert_found(&nowhere_else, &vdso, offset_of("full", "body"), SYMBOL_NAMES, "clock_now");
}

/* The linker's own view of its stubs is in what objdump says that the calls lead to. */
static void assert_stubs_are_named(const char *tools, const char *flags)
{
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(&nowhere_else);
	_cleanup_free_ char *calls = NULL;
	struct recorded library;
	struct code_place place;

	write_text("calls.c", "void one(void), two(void), three(void), (*volatile kept)(void);\n"
			      "void run(void) { one(); two(); three(); kept = three; }\n");
	shell("%sgcc -O1 -fPIC -shared -nostdlib %s calls.c -o calls.so && "
	      "%sobjdump --disassemble=run --no-show-raw-insn calls.so | "
	      "awk '$2 ~ /^(call|bl)$/ && !/thunk/ { print $3 }' >calls",
	      tools, flags, tools);
	record_file("calls.so", &library);
	assert_succeeds(file_read("calls", KIB(1), &calls, NULL));

	struct symbol_image *image = symbolizer_add_image(symbolizer, &library.image, NULL, 0);
	const char *const expected[] = { "one@plt", "two@plt", "three@plt" };
	char *next = calls;
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		uint64_t stub = strtoull(next, &next, 16);

		symbol_image_look_up_address(image, stub + 4, SYMBOL_LINES, &place);
		assert_non_null(place.frames[0].function);
		assert_string_equal(place.frames[0].function, expected[i]);
		assert_int_equal(place.function_address, stub);
	}
}

static void x86_stubs_are_named_after_their_callees(void **state)
{
	static const char *const flags[] = {
		"", "-Wl,-z,ibtplt", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-m32"
	};

	need("x86_64-linux-gnu-gcc");
	need("ld.lld");
	need("mold");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		assert_stubs_are_named("x86_64-linux-gnu-", flags[i]);
}

static void arm64_stubs_are_named_after_their_callees(void **state)
{
	need("aarch64-linux-gnu-gcc");
	assert_stubs_are_named("aarch64-linux-gnu-", "");
	assert_stubs_are_named("aarch64-linux-gnu-",
			       "-mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt");
}

#define BUILD_KERNEL                                                                               \
	"gcc -O1 -g -static -nostdlib -fpie -e main nested.c "                                     \
	"-Wl,-Ttext=0xffffffff81000000,--defsym=_text=0xffffffff81000000,--build-id=0x%s -o %s"

static void the_kernel_counts_from_text_and_falls_back_on_saved_names(void **state)
{
	const struct image kernel = { .kind = IMAGE_KERNEL,
				      .path = "vmlinux",
				      .identity = "11223344" };
	const struct {
		struct symbol_search search;
		const char *frames;
		size_t warnings;
	} cases[] = {
		{ { .vmlinux = "right" }, NESTED_LINES, 0 },
		{ { .vmlinux = "wrong" }, "saved", 1 },
		{ { .kernel_release = "1.0-right" }, NESTED_LINES, 0 },
		{ { .kernel_release = "1.0-wrong" }, "saved", 0 },
		{ { 0 }, "saved", 0 },
	};

	shell(BUILD_KERNEL " && " BUILD_KERNEL, "11223344", "right", "55667788", "wrong");
	shell("mkdir boot && cp right boot/vmlinux-1.0-right && cp wrong boot/vmlinux-1.0-wrong");
	setenv("SONDE_DEBUG_DIRS", ".", 1);

	uint64_t here = address_of("right", "here") - address_of("right", "_text");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_symbolizer_ struct symbolizer *symbolizer =
			symbolizer_create(&cases[i].search);
		const struct image_symbol saved = { here - 2, 8, "saved", 0, NULL };

		start_counting_warnings(*state);
		assert_frames(symbolizer_add_image(symbolizer, &kernel, &saved, 1), here,
			      SYMBOL_LINES, cases[i].frames);
		assert_int_equal(count_warnings(*state), cases[i].warnings);
	}
}

static void only_the_running_kernels_vmlinux_passes_the_check(void **state)
{
	const struct {
		Elf64_Nhdr header;
		char name[4];
		uint8_t id[4];
	} notes = { { 4, 4, NT_GNU_BUILD_ID }, "GNU", { 0x11, 0x22, 0x33, 0x44 } };

	shell(BUILD_KERNEL " && " BUILD_KERNEL, "11223344", "right", "55667788", "wrong");
	assert_succeeds(file_replace("notes", &notes, sizeof(notes), 0644));
	assert_succeeds(vmlinux_check_against("right", "notes"));
	assert_fails_with(vmlinux_check_against("wrong", "notes"),
			  "its build ID is 55667788, and the kernel's is 11223344");
	assert_fails_with(vmlinux_check_against("right", "absent"), "shows no build ID");
	assert_fails_with(vmlinux_check("/bin/sh"), "not a kernel");
	assert_fails_with(vmlinux_check("nested.c"), "not its vmlinuz");
	assert_fails_with(vmlinux_check("right"), "--no-vmlinux");
}

static void a_module_is_matched_by_its_saved_names_wherever_they_lay(void **state)
{
	const struct symbol_search search = { .root = "root", .kernel_release = "1.0" };
	const struct image module = { .kind = IMAGE_MODULE,
				      .path = "my_fs.ko",
				      .identity = "11223344" };
	const struct image_symbol saved[] = { { 0x5000, 0x100, "outer", 0, NULL },
					      { 0x6000, 0x100, "trampoline", 0, NULL } };
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(&search);
	uint8_t code[1], nop[1];
	struct code_place place;

	shell("gcc -O1 -g -ffunction-sections -c nested.c && "
	      "ld -r --build-id=0x11223344 nested.o -o my-fs.ko && "
	      "objcopy -O binary -j .text.outer my-fs.ko outer.bin && "
	      "d=root/lib/modules/1.0 && mkdir -p $d/fs root/usr/lib/debug/lib/modules/1.0/fs && "
	      "echo 'fs/my-fs.ko.xz: lib/crc.ko.xz' >$d/modules.dep && "
	      "strip -g my-fs.ko -o $d/fs/my-fs.ko && xz $d/fs/my-fs.ko");

	struct symbol_image *image = symbolizer_add_image(symbolizer, &module, saved, 2);
	uint64_t here = address_of("my-fs.ko", "here");
	assert_frames(image, 0x5000 + here, SYMBOL_LINES, "outer");
	assert_frames(image, 0x6001, SYMBOL_LINES, "trampoline");
	assert_frames(image, 0x7000, SYMBOL_LINES, "?");

	_cleanup_close_ int fd = open("outer.bin", O_RDONLY);
	symbol_image_look_up(image, 0x5000 + here, 0, SYMBOL_NAMES, &place);
	assert_true(symbol_image_read_code(image, place.address, code, 1));
	assert_int_equal(pread(fd, nop, 1, here), 1);
	assert_int_equal(code[0], nop[0]);

	symbol_image_release(image);
	shell("objcopy --only-keep-debug --compress-debug-sections my-fs.ko "
	      "root/usr/lib/debug/lib/modules/1.0/fs/my-fs.ko.debug");
	assert_frames(image, 0x5000 + here, SYMBOL_LINES, NESTED_LINES);
}

static void many_images_share_few_descriptors(void **state)
{
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(&nowhere_else);
	struct rlimit before;
	struct recorded program;

	shell("gcc -O1 nested.c -o nested");
	record_file("nested", &program);
	getrlimit(RLIMIT_NOFILE, &before);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 200, before.rlim_max });

	uint64_t here = offset_of("nested", "here");
	for (int i = 0; i < 400; i++)
		assert_frames(symbolizer_add_image(symbolizer, &program.image, NULL, 0), here,
			      SYMBOL_NAMES, "outer");
	setrlimit(RLIMIT_NOFILE, &before);
}

static void code_without_a_file_says_how_to_name_it(void **state)
{
	const struct {
		enum image_kind kind;
		const char *remedy;
	} cases[] = {
		{ IMAGE_HIDDEN_KERNEL, "kptr_restrict" },
		{ IMAGE_BPF, "bpf_jit_kallsyms" },
		{ IMAGE_JIT, "--perf-basic-prof" },
	};
	_cleanup_symbolizer_ struct symbolizer *symbolizer = symbolizer_create(&nowhere_else);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct image code = { .kind = cases[i].kind, .path = "[code]" };
		struct symbol_image *image = symbolizer_add_image(symbolizer, &code, NULL, 0);

		assert_frames(image, 0, SYMBOL_LINES, "?");
		assert_non_null(strstr(symbol_image_sources(image)->remedy, cases[i].remedy));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(each_detail_adds_to_the_one_before),
		scratch_test(stripped_code_has_bounds_and_not_its_neighbours_name),
		scratch_test(another_build_at_the_path_gives_no_names),
		scratch_test(a_file_that_moved_is_found_wherever_the_search_says),
		scratch_test(the_alias_that_callers_write_is_chosen),
		scratch_test(a_label_ends_at_the_next_symbol_and_a_function_at_its_size),
		scratch_test(a_vdso_body_has_the_name_of_the_jump_to_it),
		scratch_test(x86_stubs_are_named_after_their_callees),
		scratch_test(arm64_stubs_are_named_after_their_callees),
		scratch_test(the_kernel_counts_from_text_and_falls_back_on_saved_names),
		scratch_test(only_the_running_kernels_vmlinux_passes_the_check),
		scratch_test(a_module_is_matched_by_its_saved_names_wherever_they_lay),
		scratch_test(many_images_share_few_descriptors),
		cmocka_unit_test(code_without_a_file_says_how_to_name_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
