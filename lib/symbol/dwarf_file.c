#include "lib/symbol/dwarf_file.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "lib/symbol/elf_sections.h"
#include "lib/symbol/relocatable.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define LARGEST_SECTION MIB(4096)

/* Deflate cannot do better than this, and zstd does not on DWARF. */
enum {
	HIGHEST_RATIO = 1032
};

struct section_copy {
	uint8_t *bytes;
	size_t size;
};

/* What follows ".debug_" in name, or NULL. */
static const char *section_kind(const char *name)
{
	const char *kind = skip_prefix(name, ".debug_");

	return kind ? kind : skip_prefix(name, ".zdebug_");
}

static bool is_needed(const char *kind, enum dwarf_detail detail)
{
	static const char *const always[] = { "abbrev",	  "addr",     "aranges",
					      "info",	  "line_str", "ranges",
					      "rnglists", "str",      "str_offsets" };

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		if (streq(kind, always[i]))
			return true;
	if (streq(kind, "line"))
		return detail >= DWARF_LINES;
	return detail >= DWARF_VARIABLES && (streq(kind, "loc") || streq(kind, "loclists") ||
					     streq(kind, "frame") || streq(kind, "types"));
}

/* Mapped, not allocated: the size comes from the file, so a refusal must not end the program. */
static uint8_t *new_copy(struct dwarf_file *file, size_t size)
{
	/* cppcheck-suppress invalidFunctionArg ; -1 is right for anonymous memory */
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		return NULL;
	madvise(bytes, size, MADV_HUGEPAGE);
	vec_push(&file->copies, (struct section_copy){ bytes, size });
	return bytes;
}

void dwarf_file_forget_pages(const struct dwarf_file *file)
{
	size_t size;
	char *map = elf_rawfile(file->elf, &size);

	/* Where libelf cannot map a file it uses malloc(), whose large blocks start within a page.
	 */
	if (map && size > KIB(256) && (uintptr_t)map % (size_t)sysconf(_SC_PAGESIZE) == 0)
		madvise(map, size, MADV_DONTNEED);
}

static bool unpack(uint32_t method, struct cursor packed, void *plain, size_t size)
{
	if (method == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(plain, size, packed.at, packed.left) == size;

	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool done = state && method == ELFCOMPRESS_ZLIB &&
		    libdeflate_zlib_decompress(state, packed.at, packed.left, plain, size, NULL) ==
			    LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(state);
	return done;
}

static bool decompress(struct dwarf_file *file, Elf_Data *data)
{
	size_t word = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8;
	struct cursor packed = cursor_of(data->d_buf, data->d_size);
	uint32_t method = cursor_unsigned(&packed, word);
	uint64_t size = cursor_unsigned(&packed, word);

	cursor_take(&packed, word); /* the alignment */
	if (packed.failed || size > LARGEST_SECTION || size / HIGHEST_RATIO > packed.left)
		return false;
	data->d_buf = new_copy(file, size + 1);
	data->d_size = size;
	if (!data->d_buf || !unpack(method, packed, data->d_buf, size))
		return false;
	dwarf_file_forget_pages(file);
	return true;
}

/* Points the section's descriptors, which is all that libdw looks at, at its final contents. */
static bool prepare(struct dwarf_file *file, Elf_Scn *section, GElf_Shdr *header, const char *kind)
{
	bool compressed = header->sh_flags & SHF_COMPRESSED;

	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, header);

	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	if (!data || !raw || (compressed && !decompress(file, data)))
		return false;
	if (!data->d_buf || !data->d_size)
		return true;
	if (elf_is_relocatable(file->elf)) {
		if (!compressed) {
			uint8_t *copy = new_copy(file, data->d_size);
			if (!copy)
				return false;
			data->d_buf = memcpy(copy, data->d_buf, data->d_size);
		}
		if (!relocatable_apply(file->elf, section, data->d_buf, data->d_size))
			return false;
	}
	raw->d_buf = data->d_buf;
	raw->d_size = data->d_size;

	/* Older versions of libdw trust the last string to end. */
	return !ends_with(kind, "str") || !((const char *)data->d_buf)[data->d_size - 1];
}

static bool prepare_sections(struct dwarf_file *file, enum dwarf_detail detail)
{
	GElf_Shdr header;

	relocatable_lay_out(file->elf);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_section_name(file->elf, section, &header);
		if (!name || header.sh_type == SHT_NOBITS)
			continue;

		/* libdw would follow the link without checking what it found. */
		const char *kind = section_kind(name);
		if (kind ? !is_needed(kind, detail) : streq(name, ".gnu_debugaltlink")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		} else if (skip_prefix(name, ".debug_") && !prepare(file, section, &header, kind)) {
			return false;
		}
	}
	return true;
}

/*
 * dwz may leave nothing but strings in the file that it makes, and older versions of libdw take
 * that for no DWARF.  So the note is given the name of a section that is never read.
 */
static bool disguise_note(struct dwarf_file *file)
{
	static const char name[] = ".debug_frame";
	Elf_Scn *note = elf_section_of_type(file->elf, SHT_NOTE), *table;
	GElf_Shdr note_header, table_header;
	size_t index;

	if (!gelf_getshdr(note, &note_header) || elf_getshdrstrndx(file->elf, &index) != 0 ||
	    !gelf_getshdr(table = elf_getscn(file->elf, index), &table_header))
		return false;

	Elf_Data *names = elf_getdata(table, NULL);
	uint8_t *copy = names && names->d_buf ? new_copy(file, names->d_size + sizeof(name)) : NULL;
	if (!copy)
		return false;
	memcpy(mempcpy(copy, names->d_buf, names->d_size), name, sizeof(name));
	note_header.sh_name = names->d_size;
	names->d_buf = copy;
	table_header.sh_size = names->d_size += sizeof(name);
	return gelf_update_shdr(note, &note_header) && gelf_update_shdr(table, &table_header);
}

struct dwarf_file *dwarf_file_open(const struct elf_file *source, enum dwarf_detail detail)
{
	_cleanup_(dwarf_file_closep) struct dwarf_file *file = xcalloc(1, sizeof(*file));

	/* A handle of its own, since the section headers are changed. */
	file->elf = elf_begin(source->fd, ELF_C_READ_MMAP, NULL);
	if (!file->elf)
		return NULL;
	if (!prepare_sections(file, detail))
		return NULL;
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!file->dwarf && !dwarf_file_section(file, "info").left && disguise_note(file))
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->dwarf ? take_ptr(file) : NULL;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	vec_for_each(copy, &file->copies)
		munmap(copy->bytes, copy->size);
	vec_free(&file->copies);
	free(file);
}

static Elf_Scn *find_section(const struct dwarf_file *file, const char *kind)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_section_name(file->elf, section, &header);
		const char *found = name ? section_kind(name) : NULL;

		if (found && streq(found, kind) && header.sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

struct cursor dwarf_file_section(const struct dwarf_file *file, const char *kind)
{
	const Elf_Data *data = elf_getdata(find_section(file, kind), NULL);

	return data ? cursor_of(data->d_buf, data->d_size) : cursor_of(NULL, 0);
}

void dwarf_file_shift_strings(const struct dwarf_file *file, int bytes)
{
	Elf_Data *data = elf_getdata(find_section(file, "str"), NULL);

	data->d_buf = (char *)data->d_buf + bytes;
	data->d_size -= (size_t)bytes;
}
