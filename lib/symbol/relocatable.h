/*
 * Kernel modules are object files: every section starts at 0, and their DWARF is not relocated.
 * Here .text keeps the addresses that objdump shows, and the other code follows it.
 */
#ifndef SONDE_RELOCATABLE_H
#define SONDE_RELOCATABLE_H

#include "lib/image/elf_file.h"

bool elf_is_relocatable(Elf *elf);

/* Sets the addresses in this handle's section headers.  A debug file gets the same ones. */
void relocatable_lay_out(Elf *elf);

/* Applies the relocations of a section to contents, a copy of it.  False if they are damaged. */
bool relocatable_apply(Elf *elf, Elf_Scn *section, uint8_t *contents, size_t size);

/* Copies out the code at address, as it is before relocation. */
bool relocatable_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);

#endif
