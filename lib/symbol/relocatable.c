#include "lib/symbol/relocatable.h"

#include "lib/symbol/elf_sections.h"

#define FUNCTION_ALIGNMENT 64

bool elf_is_relocatable(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_type == ET_REL;
}

static uint64_t place_code(Elf *elf, uint64_t address, bool text)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = elf_section_name(elf, section, &header);

		if (!name || !(header.sh_flags & SHF_EXECINSTR) || streq(name, ".text") != text)
			continue;
		header.sh_addr = address;
		gelf_update_shdr(section, &header);
		address = ALIGN_UP(address + header.sh_size, FUNCTION_ALIGNMENT);
	}
	return address;
}

void relocatable_lay_out(Elf *elf)
{
	if (elf_is_relocatable(elf))
		place_code(elf, place_code(elf, 0, true), false);
}

/* How many bytes a relocation writes; 0 for the kinds that no address or name depends on. */
static size_t relocation_size(unsigned machine, unsigned type)
{
	if (machine == EM_X86_64)
		return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
	if (machine == EM_AARCH64)
		return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
	return 0;
}

static bool apply_table(Elf *elf, Elf_Data *entries, Elf_Data *symbols, uint8_t *contents,
			size_t size)
{
	GElf_Ehdr header;
	GElf_Rela entry;

	if (!entries || !gelf_getehdr(elf, &header))
		return false;
	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		size_t width = relocation_size(header.e_machine, GELF_R_TYPE(entry.r_info));
		GElf_Sym symbol;

		if (!gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol) ||
		    entry.r_offset > size || width > size - entry.r_offset)
			return false;

		uint64_t value = elf_symbol_base(elf, &symbol) + symbol.st_value + entry.r_addend;
		memcpy(contents + entry.r_offset, &value, width);
	}
	return true;
}

bool relocatable_apply(Elf *elf, Elf_Scn *section, uint8_t *contents, size_t size)
{
	GElf_Shdr header;

	for (Elf_Scn *table = NULL; (table = elf_nextscn(elf, table));)
		if (gelf_getshdr(table, &header) && header.sh_type == SHT_RELA &&
		    header.sh_info == elf_ndxscn(section))
			return apply_table(elf, elf_getdata(table, NULL),
					   elf_getdata(elf_getscn(elf, header.sh_link), NULL),
					   contents, size);
	return true;
}

bool relocatable_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	GElf_Shdr header;

	if (!elf_code_section_at(file->elf, address, &header) || header.sh_type == SHT_NOBITS)
		return false;

	uint64_t distance = address - header.sh_addr;
	return size <= header.sh_size - distance &&
	       pread(file->fd, buffer, size, (off_t)(header.sh_offset + distance)) == (ssize_t)size;
}
