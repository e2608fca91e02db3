/* Seeded damage to real files.  SONDE_MUTATIONS sets how many are tried for each. */
#include "lib/base/parse.h"
#include "lib/image/go_table.h"
#include "tests/unit/symbol_fixture.h"

static const char go_source[] = "package main\n"
				"func twice(x int) int { return x * 2 }\n"
				"func main() { println(twice(len(make(chan int)))) }\n";

struct part {
	uint64_t offset, size;
	bool is_dwarf;
};

/* One file that is damaged, for the image that it describes, which may be itself. */
struct victim {
	struct recorded recorded;
	int fd;
	VEC(struct part) parts;
	VEC(uint64_t) addresses;
	VEC(const char *) names; /* at those, before any damage */
};

static uint64_t mutation_count(void)
{
	const char *text = getenv("SONDE_MUTATIONS");
	uint64_t count;

	return text && parse_u64(text, &count) ? count : 400;
}

static void list_parts(struct victim *victim, const char *path)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	GElf_Shdr header;

	assert_succeeds(elf_file_open(path, &file));
	vec_push(&victim->parts, (struct part){ 0, 512, false });
	vec_push(&victim->parts,
		 (struct part){ file->header.e_shoff, file->size - file->header.e_shoff, false });
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_section_name(file->elf, section, &header);

		if (header.sh_type != SHT_NOBITS && header.sh_size)
			vec_push(&victim->parts, (struct part){ header.sh_offset, header.sh_size,
								skip_prefix(name, ".debug_") });
	}
}

static void list_addresses(struct victim *victim, const char *path)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	GElf_Shdr header;

	assert_succeeds(elf_file_open(path, &file));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			for (uint64_t at = 0; at < header.sh_size; at += 3 + header.sh_size / 256)
				vec_push(&victim->addresses, header.sh_addr + at);
}

/* As the unwinder reads it. */
static void walk_go_table(const struct victim *victim)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	struct go_frame frame;

	error_free(elf_file_from_fd(dup(victim->fd), ELF_ACCESS_COPY, &file));

	_cleanup_(go_table_closep) struct go_table *table = file ? go_table_open(file) : NULL;
	vec_for_each(address, &victim->addresses)
		if (table && go_table_frame(table, *address, &frame))
			assert_true(strlen(frame.function) > 0);
}

/* Returns how many addresses have lost the name of their function. */
static size_t look_up_all(const struct victim *victim)
{
	_cleanup_(symbolizer_destroyp) struct symbolizer *symbolizer =
		symbolizer_create(&(struct symbol_search){ 0 });
	struct symbol_image *image =
		symbolizer_add_image(symbolizer, &victim->recorded.image, NULL, 0);
	struct code_place place;
	size_t lost = 0;

	for (size_t i = 0; i < victim->addresses.count; i++) {
		const char *before = victim->names.items[i];

		symbol_image_look_up_address(image, victim->addresses.items[i], SYMBOL_LINES,
					     &place);
		assert_true(place.frame_count > 0);
		lost += before &&
			!(place.frames[0].function && streq(before, place.frames[0].function));
	}
	walk_go_table(victim);
	return lost;
}

/* Returns whether there was a warning. */
static bool try_mutation(struct scratch *scratch, const struct victim *victim, uint64_t *seed)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	const struct part *part = &victim->parts.items[next_random(seed) % victim->parts.count];
	struct {
		uint64_t offset;
		uint8_t byte;
	} undo[16];
	size_t count = 1 + next_random(seed) % ARRAY_SIZE(undo);

	/* Headers come first in a section, and have the most say. */
	uint64_t reach = next_random(seed) % 4 ? part->size : MIN(part->size, 80);
	for (size_t i = 0; i < count; i++) {
		uint64_t choice = next_random(seed);
		uint8_t byte = choice & 1 ? choice >> 8 : edges[(choice >> 8) % ARRAY_SIZE(edges)];

		undo[i].offset = part->offset + next_random(seed) % reach;
		assert_int_equal(pread(victim->fd, &undo[i].byte, 1, undo[i].offset), 1);
		assert_int_equal(pwrite(victim->fd, &byte, 1, undo[i].offset), 1);
	}

	start_counting_warnings(scratch);
	size_t lost = look_up_all(victim);
	size_t warnings = count_warnings(scratch);
	assert_in_range(warnings, 0, 1);
	if (part->is_dwarf)
		assert_int_equal(lost, 0);
	while (count--)
		assert_int_equal(pwrite(victim->fd, &undo[count].byte, 1, undo[count].offset), 1);
	return warnings;
}

/* build makes ./image, and the file at path. */
static void assert_survives(struct scratch *scratch, const char *build, const char *path)
{
	_cleanup_(symbolizer_destroyp) struct symbolizer *sound =
		symbolizer_create(&(struct symbol_search){ 0 });
	struct victim victim = { 0 };
	struct code_place place;
	uint64_t seed = 1, warned = 0, named = 0;

	shell("%s", build);
	record_file("image", &victim.recorded);
	list_parts(&victim, path);
	list_addresses(&victim, "image");
	if (strstr(build, "ld -r"))
		victim.recorded.image.kind = IMAGE_MODULE;
	victim.fd = open(path, O_RDWR);

	struct symbol_image *image = symbolizer_add_image(sound, &victim.recorded.image, NULL, 0);
	vec_for_each(address, &victim.addresses) {
		symbol_image_look_up_address(image, *address, SYMBOL_NAMES, &place);
		vec_push(&victim.names, place.frames[0].function);
		named += place.frames[0].function != NULL;
	}
	symbol_image_release(image);
	for (uint64_t i = 0; i < mutation_count(); i++)
		warned += try_mutation(scratch, &victim, &seed);
	assert_true(named > 0 && warned > 0);
	start_counting_warnings(scratch);
	assert_int_equal(look_up_all(&victim), 0);
	assert_int_equal(count_warnings(scratch), 0);

	close(victim.fd);
	vec_free(&victim.parts);
	vec_free(&victim.addresses);
	vec_free(&victim.names);
}

static void damage_to_a_program_with_dwarf_5_is_contained(void **state)
{
	assert_survives(*state, "gcc -O2 -g nested.c -o image", "image");
}

static void damage_to_a_cxx_program_with_dwarf_4_is_contained(void **state)
{
	assert_survives(*state, "g++ -O2 -gdwarf-4 -ffunction-sections -x c++ nested.c -o image",
			"image");
}

static void damage_to_a_program_from_clang_is_contained(void **state)
{
	need("clang");
	assert_survives(*state, "clang -O2 -gdwarf-5 -ffunction-sections nested.c -o image",
			"image");
}

static void damage_to_a_compressed_debug_file_is_contained(void **state)
{
	assert_survives(*state,
			"gcc -O2 -g nested.c -o image && objcopy --only-keep-debug "
			"--compress-debug-sections image image.debug && strip image",
			"image.debug");
}

static void damage_to_a_dwo_file_is_contained(void **state)
{
	assert_survives(*state, "gcc -O2 -g -gsplit-dwarf -c nested.c && gcc nested.o -o image",
			"nested.dwo");
}

static void damage_to_a_file_from_dwz_is_contained(void **state)
{
	need("dwz");
	assert_survives(*state,
			"gcc -O2 -g nested.c -o image && cp image twin && dwz -m shared image twin",
			"shared");
}

static void damage_to_a_module_is_contained(void **state)
{
	assert_survives(*state, "gcc -O1 -g -c nested.c && ld -r --build-id nested.o -o image",
			"image");
}

static void damage_to_a_stripped_go_program_is_contained(void **state)
{
	need("go");
	write_text("main.go", go_source);
	assert_survives(*state,
			"GOCACHE=$PWD/cache GOPATH=$PWD/go go build -ldflags='-s -B 0x11223344' "
			"-o image main.go",
			"image");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(damage_to_a_program_with_dwarf_5_is_contained),
		scratch_test(damage_to_a_cxx_program_with_dwarf_4_is_contained),
		scratch_test(damage_to_a_program_from_clang_is_contained),
		scratch_test(damage_to_a_compressed_debug_file_is_contained),
		scratch_test(damage_to_a_dwo_file_is_contained),
		scratch_test(damage_to_a_file_from_dwz_is_contained),
		scratch_test(damage_to_a_module_is_contained),
		scratch_test(damage_to_a_stripped_go_program_is_contained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
