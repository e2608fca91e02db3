/* Reads the few instructions of which stubs are made.  A report may be of another machine. */
#ifndef SONDE_STUBS_H
#define SONDE_STUBS_H

#include "lib/base/cursor.h"
#include "lib/image/elf_file.h"

enum {
	LONGEST_STUB = 24
};

struct stub_reader {
	size_t alignment;			   /* of the entries of a PLT */
	uint32_t jump_slot, global_data, indirect; /* the types of relocation */

	/* Whether a PLT entry starts at code, which is at address, and what it jumps through. */
	bool (*read_plt_entry)(const struct elf_file *file, struct cursor code, uint64_t address,
			       uint64_t *slot, size_t *size);

	/* Whether code is nothing but a jump, and to where. */
	bool (*read_jump)(struct cursor code, uint64_t address, uint64_t *target);
};

extern const struct stub_reader stubs_x86_64, stubs_i386, stubs_arm64;

/* NULL for other machines. */
static inline const struct stub_reader *stub_reader_for(const struct elf_file *file)
{
	switch (file->header.e_machine) {
	case EM_X86_64:
		return &stubs_x86_64;
	case EM_386:
		return &stubs_i386;
	case EM_AARCH64:
		return &stubs_arm64;
	default:
		return NULL;
	}
}

#endif
