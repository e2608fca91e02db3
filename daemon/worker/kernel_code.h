/*
 * Turns kernel addresses into frames of the kernel, of a module or of a BPF program, and stores
 * their names, which do not outlive the boot.  Not locked.  Times are Unix nanoseconds.
 */
#ifndef SONDE_KERNEL_CODE_H
#define SONDE_KERNEL_CODE_H

#include "daemon/worker/tally.h"

struct kernel_code;

/* Borrows host and tally.  Reads nothing until it is needed. */
struct kernel_code *kernel_code_create(struct host *host, struct tally *tally);
void kernel_code_destroy(struct kernel_code *kernel);

/* If so, every address gives the same frame. */
bool kernel_code_is_hidden(struct kernel_code *kernel);

/* These return a row's id. */
uint32_t kernel_code_image(struct kernel_code *kernel);
uint32_t kernel_code_frame(struct kernel_code *kernel, uint64_t address, int64_t time);

/* A function of the kernel itself, or NULL.  Borrowed until the next call. */
const char *kernel_code_name(struct kernel_code *kernel, uint64_t address);

/* The kernel has announced code that it generated. */
void kernel_code_add(struct kernel_code *kernel, uint64_t address, uint64_t size, const char *name,
		     int64_t time);

#endif
