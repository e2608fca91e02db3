/*
 * An open ELF file: its identity, segments and sections.  Its contents are not trusted.
 * Not locked: one thread owns it.
 */
#ifndef SONDE_ELF_FILE_H
#define SONDE_ELF_FILE_H

#include <gelf.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define KERNEL_NOTES "/sys/kernel/notes"

/* Room for a build ID of 64 bytes in hexadecimal, or for a content hash, and a NUL. */
enum {
	ELF_IDENTITY_SIZE = 129
};

struct elf_segment {
	uint64_t file_off, file_size;
	uint64_t elf_addr, memory_size;
	bool executable;
};

/* Callers read the members and change none. */
struct elf_file {
	Elf *elf;
	int fd;
	GElf_Ehdr header;
	uint64_t size;
	VEC(struct elf_segment) segments; /* PT_LOAD */
	char build_id[ELF_IDENTITY_SIZE]; /* in hexadecimal; "" if absent or damaged */
};

enum elf_access {
	ELF_ACCESS_MAP,	 /* cheapest, but a file that shrinks meanwhile raises SIGBUS */
	ELF_ACCESS_COPY, /* each section is read into memory at its first use */
};

/* The caller releases *ret with elf_file_close(), which accepts NULL. */
struct error *elf_file_open(const char *path, struct elf_file **ret);

/* Takes fd over, on failure too. */
struct error *elf_file_from_fd(int fd, enum elf_access access, struct elf_file **ret);

void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)

/* A descriptor of a copy of the vDSO, which all 64-bit processes share; or -1 and errno. */
int elf_copy_own_vdso(void);

/* What a file is known by: its build ID, or else "sha1-" and the hash of all its contents. */
struct error *elf_file_identity(const struct elf_file *file, char ret[ELF_IDENTITY_SIZE]);

/* Finds the build ID in a file of raw notes, such as KERNEL_NOTES.  False if it cannot be read. */
bool elf_notes_file_build_id(const char *path, char ret[ELF_IDENTITY_SIZE]);

/* Convert through the PT_LOAD segment that holds the place.  False if none does. */
bool elf_file_addr_of_offset(const struct elf_file *file, uint64_t file_off, uint64_t *elf_addr);
bool elf_file_offset_of_addr(const struct elf_file *file, uint64_t elf_addr, uint64_t *file_off);

/* For the start of a mapping of code, which may lie before its segment, in the same page. */
bool elf_file_addr_of_mapping(const struct elf_file *file, uint64_t file_off, uint64_t *elf_addr);

/* Copies out what is loaded at elf_addr.  False unless all of it is in the file. */
bool elf_file_read(const struct elf_file *file, uint64_t elf_addr, void *buffer, size_t size);

/* The section of that name, with its header in *ret; NULL if absent or without contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret);

/* The same section's bytes, as they are in the file; NULL if it is absent, empty or damaged. */
Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name, GElf_Shdr *ret);

#endif
