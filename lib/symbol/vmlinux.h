/* Checks a file that the user says is the kernel. */
#ifndef SONDE_VMLINUX_H
#define SONDE_VMLINUX_H

#include "lib/image/elf_file.h"

/* Fails unless path is an ELF kernel with symbols and the running kernel's build ID. */
struct error *vmlinux_check(const char *path);

/* The same for the kernel whose notes are in that file, in the form of KERNEL_NOTES. */
struct error *vmlinux_check_against(const char *path, const char *notes_path);

/* The address of _text, from which the kernel's frames count.  False if file has none. */
bool vmlinux_text_address(const struct elf_file *file, uint64_t *ret);

#endif
