/* For tests that compile small programs in a folder of their own and name the code in them. */
#ifndef SONDE_TESTS_SYMBOL_FIXTURE_H
#define SONDE_TESTS_SYMBOL_FIXTURE_H

#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/symbol/elf_sections.h"
#include "lib/symbol/symbolizer.h"
#include "tests/unit/unit.h"

/* "here" marks an instruction of inner(), which is inlined into middle() and so into outer(). */
static const char nested_source[] = "#define INLINE static inline __attribute__((always_inline))\n"
				    "volatile int sink;\n"
				    "INLINE void inner(void) {\n"
				    "	__asm__ volatile(\".globl here; here: nop\"); }\n"
				    "INLINE void middle(void) { sink++;\n"
				    "	inner(); sink++; }\n"
				    "__attribute__((noinline)) void before(void) { sink = 1; }\n"
				    "__attribute__((noinline)) static void outer(void) { sink++;\n"
				    "	middle(); sink++; }\n"
				    "int main(void) { outer(); before(); return 0; }\n";

static inline _printf_(1, 2) void shell(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *command = xvformat(format, args);
	va_end(args);
	if (system(command) != 0)
		fail_msg("this failed: %s", command);
}

static inline void need(const char *command)
{
	_cleanup_free_ char *check = xformat("command -v %s >/dev/null", command);

	if (system(check) != 0) {
		print_message("# %s is not installed\n", command);
		skip();
	}
}

static inline void write_text(const char *path, const char *text)
{
	_cleanup_fclose_ FILE *out = fopen(path, "w");

	assert_true(out && fputs(text, out) >= 0);
}

struct scratch {
	char folder[32];
	FILE *real_stderr; /* while warnings are counted */
};

/* Makes a new folder, with nested.c in it, the current one. */
static inline int enter_scratch(void **state)
{
	static struct scratch scratch;

	scratch = (struct scratch){ .folder = "/tmp/sonde-names-XXXXXX" };
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("SONDE_DEBUG_DIRS");
	if (!mkdtemp(scratch.folder) || chdir(scratch.folder) != 0)
		return -1;
	write_text("nested.c", nested_source);
	*state = &scratch;
	return 0;
}

static inline void start_counting_warnings(struct scratch *scratch)
{
	scratch->real_stderr = stderr;
	stderr = fopen("warnings", "w");
}

static inline size_t count_warnings(struct scratch *scratch)
{
	_cleanup_free_ char *text = NULL;
	size_t count = 0;

	fclose(stderr);
	stderr = take_ptr(scratch->real_stderr);
	assert_succeeds(file_read("warnings", MIB(1), &text, NULL));
	for (const char *at = text; (at = strstr(at, "sonde: warning: ")); at++)
		count++;
	return count;
}

static inline int leave_scratch(void **state)
{
	struct scratch *scratch = *state;

	if (scratch->real_stderr)
		count_warnings(scratch);
	shell("rm -rf %s", scratch->folder);
	return chdir("/");
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

/* A file as a recording would have noted it at this moment. */
struct recorded {
	struct image image;
	char path[128], identity[ELF_IDENTITY_SIZE];
};

static inline void record_file(const char *name, struct recorded *ret)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	_cleanup_free_ char *path = path_absolute(name);

	assert_succeeds(elf_file_open(path, &file));
	assert_succeeds(elf_file_identity(file, ret->identity));
	snprintf(ret->path, sizeof(ret->path), "%s", path);
	ret->image = (struct image){
		.kind = IMAGE_FILE, .path = ret->path, .identity = ret->identity, .size = file->size
	};
}

/* In an object file, that is within the symbol's section. */
static inline uint64_t address_of(const char *path, const char *symbol)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	uint64_t address = 0;

	assert_succeeds(elf_file_open(path, &file));
	assert_true(elf_symbol_address(file->elf, symbol, &address));
	return address;
}

static inline uint64_t offset_of(const char *path, const char *symbol)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	uint64_t offset = 0;

	assert_succeeds(elf_file_open(path, &file));
	assert_true(elf_file_offset_of_addr(file, address_of(path, symbol), &offset));
	return offset;
}

/* expected is like "outer nested.c:9;middle nested.c:6", with "?" for no name. */
static inline void assert_frames(struct symbol_image *image, uint64_t offset,
				 enum symbol_detail detail, const char *expected)
{
	_cleanup_free_ char *text = NULL;
	struct code_place place;

	symbol_image_look_up(image, offset, 0, detail, &place);
	for (size_t i = 0; i < place.frame_count; i++) {
		const struct source_frame *frame = &place.frames[i];

		append_format(&text, "%s%s", i ? ";" : "", frame->function ? frame->function : "?");
		if (frame->file)
			append_format(&text, " %s:%u", path_base(frame->file), frame->line);
	}
	assert_string_equal(text, expected);
}

#define NESTED_LINES "outer nested.c:9;middle nested.c:6;inner nested.c:4"

#endif
