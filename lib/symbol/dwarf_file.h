/*
 * Opens a file's DWARF with libdw, which left to itself inflates every section at once.  Here it
 * sees only the sections that the caller needs.  Not locked.
 */
#ifndef SONDE_DWARF_FILE_H
#define SONDE_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "lib/base/cursor.h"
#include "lib/image/elf_file.h"

/* Each has all that the one before it has. */
enum dwarf_detail {
	DWARF_FUNCTIONS,
	DWARF_LINES,
	DWARF_VARIABLES,
};

/* Callers read the members and change none. */
struct dwarf_file {
	Dwarf *dwarf;
	Elf *elf;
	VEC(struct section_copy) copies;
};

/* Borrows file.  NULL if its DWARF is damaged.  dwarf_file_close() accepts NULL. */
struct dwarf_file *dwarf_file_open(const struct elf_file *file, enum dwarf_detail detail);
void dwarf_file_close(struct dwarf_file *file);
DEFINE_CLEANUP(struct dwarf_file *, dwarf_file_close)

/* The plain contents of the section .debug_KIND; empty if there is none. */
struct cursor dwarf_file_section(const struct dwarf_file *file, const char *kind);

/*
 * Has libdw start each string of .debug_str that many bytes later, until this is undone.  The
 * section must be longer than that.
 */
void dwarf_file_shift_strings(const struct dwarf_file *file, int bytes);

/* Gives back the memory that the pages read so far take.  They come back when they are touched. */
void dwarf_file_forget_pages(const struct dwarf_file *file);

#endif
