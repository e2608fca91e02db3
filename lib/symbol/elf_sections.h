/* Checked access to the sections and symbol tables of a libelf handle, which results borrow. */
#ifndef SONDE_ELF_SECTIONS_H
#define SONDE_ELF_SECTIONS_H

#include "lib/image/elf_file.h"

/* One table of a file, which it borrows. */
struct elf_symbol_table {
	Elf_Data *entries;
	size_t count;
	const char *names; /* ends with a NUL */
	size_t names_size;
};

/* False if the section is no symbol table or is damaged. */
bool elf_symbol_table_open(Elf *elf, Elf_Scn *section, struct elf_symbol_table *ret);

/* The name of that entry, and the entry in *ret; NULL if it has none. */
const char *elf_symbol_table_read(const struct elf_symbol_table *table, size_t index,
				  GElf_Sym *ret);

/* The first section of a type such as SHT_SYMTAB, or NULL. */
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type);

/* A section's name, and its header in *ret; NULL if either is damaged. */
const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *ret);

/* The executable section that holds address, with its header in *ret; or NULL. */
Elf_Scn *elf_code_section_at(Elf *elf, uint64_t address, GElf_Shdr *ret);

/* The address of a symbol's section, from which its value counts in an object file. */
uint64_t elf_symbol_base(Elf *elf, const GElf_Sym *symbol);

/* The address of the symbol of that name in .symtab, by a search of the whole table. */
bool elf_symbol_address(Elf *elf, const char *name, uint64_t *ret);

#endif
