/* ELF files that are compressed with xz: MiniDebugInfo, and most distributions' modules. */
#ifndef SONDE_PACKED_ELF_H
#define SONDE_PACKED_ELF_H

#include "lib/image/elf_file.h"

/* The caller releases *ret with elf_file_close(). */
struct error *packed_elf_open(const void *data, size_t size, struct elf_file **ret);
struct error *packed_elf_open_path(const char *path, struct elf_file **ret);

#endif
