/*
 * A kernel that is not the running one, read from its files.  Once chosen, it is what this process
 * means by "the kernel" when it resolves probes.  For the main thread.
 */
#ifndef SONDE_PROBE_OTHER_KERNEL_H
#define SONDE_PROBE_OTHER_KERNEL_H

#include "lib/image/elf_file.h"

/* name is an installed release, a vmlinux or vmlinuz, or a folder that has one under boot/. */
struct error *other_kernel_choose(const char *name);
bool other_kernel_is_chosen(void);

/* Makes a module of the chosen kernel look loaded. */
struct error *other_kernel_add_module(const char *name);

/* Appends "GROUP:NAME".  Its files do not tell the groups, so these are guessed. */
void other_kernel_tracepoints(const char *group_glob, const char *name_glob, string_vec *names);

/* The chosen kernel's file with debug data, or NULL. */
const char *other_kernel_vmlinux(void);

/* These answer for the running kernel unless another is chosen.  Results are borrowed. */

/* Where to read what a running kernel shows at path, in /proc or /sys; "" if nowhere. */
const char *kernel_file(const char *path);
const char *kernel_release(void);

/* Of a module, or of the kernel for NULL.  False if it has none. */
bool kernel_build_id(const char *module, char ret[ELF_IDENTITY_SIZE]);

#endif
