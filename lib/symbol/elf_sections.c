#include "lib/symbol/elf_sections.h"

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	return NULL;
}

const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *ret)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0 || !gelf_getshdr(section, ret))
		return NULL;
	return elf_strptr(elf, names, ret->sh_name);
}

Elf_Scn *elf_code_section_at(Elf *elf, uint64_t address, GElf_Shdr *ret)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, ret) && ret->sh_flags & SHF_EXECINSTR &&
		    address - ret->sh_addr < ret->sh_size)
			return section;
	return NULL;
}

uint64_t elf_symbol_base(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (symbol->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header))
		return 0;
	return header.sh_addr;
}

bool elf_symbol_table_open(Elf *elf, Elf_Scn *section, struct elf_symbol_table *ret)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return false;

	Elf_Data *entries = elf_getdata(section, NULL);
	Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!entries || entries->d_type != ELF_T_SYM || !names || !names->d_buf || !names->d_size ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return false;
	*ret = (struct elf_symbol_table){
		.entries = entries,
		.count = entries->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT),
		.names = names->d_buf,
		.names_size = names->d_size,
	};
	return true;
}

const char *elf_symbol_table_read(const struct elf_symbol_table *table, size_t index, GElf_Sym *ret)
{
	if (index >= table->count || !gelf_getsym(table->entries, (int)index, ret) ||
	    !ret->st_name || ret->st_name >= table->names_size)
		return NULL;
	return table->names + ret->st_name;
}

bool elf_symbol_address(Elf *elf, const char *name, uint64_t *ret)
{
	struct elf_symbol_table table;

	if (!elf_symbol_table_open(elf, elf_section_of_type(elf, SHT_SYMTAB), &table))
		return false;
	/* Global symbols come last. */
	for (size_t i = table.count; i--;) {
		GElf_Sym entry;
		const char *found = elf_symbol_table_read(&table, i, &entry);

		if (found && entry.st_shndx != SHN_UNDEF && streq(found, name)) {
			*ret = entry.st_value;
			return true;
		}
	}
	return false;
}
