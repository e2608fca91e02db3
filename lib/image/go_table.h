/*
 * The table of functions (pclntab) that every program built by Go 1.18 or later has, stripped or
 * not.  Its contents are not trusted.  Addresses are as in the ELF file, and strings last until
 * the table is closed.  Not locked: it belongs to the thread that owns the file.
 */
#ifndef SONDE_GO_TABLE_H
#define SONDE_GO_TABLE_H

#include "lib/image/elf_file.h"

struct go_table;

/* Borrows file.  NULL if it has no such table.  go_table_close() accepts NULL. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_close(struct go_table *table);
DEFINE_CLEANUP(struct go_table *, go_table_close)

/* Whether Go's linker had a part in file, so that a table is to be expected. */
bool go_built(const struct elf_file *file);

/* What an unwinder needs to know about one instruction. */
struct go_frame {
	uint32_t sp_delta; /* how far the stack pointer is below its value on entry */
	bool top_frame;	   /* the function has no caller: stacks end here */
	bool writes_sp;	   /* it switches stacks, so sp_delta may not hold */
	const char *function;
};

/* False outside Go's code, and where the table is damaged. */
bool go_table_frame(const struct go_table *table, uint64_t elf_addr, struct go_frame *ret);

struct go_function {
	const char *name;
	uint64_t elf_addr, size;
};

bool go_table_function(const struct go_table *table, uint64_t elf_addr, struct go_function *ret);

/* One level of source code. */
struct go_source {
	const char *function;
	const char *file; /* NULL if it is not known */
	uint32_t line;
	uint32_t function_line; /* 0 if it is not known */
};

/*
 * Fills ret from the innermost inlined function out to the one that holds the address, and
 * returns how many there are: 0 if they cannot be told, or are more than room.
 */
size_t go_table_sources(struct go_table *table, uint64_t elf_addr, struct go_source *ret,
			size_t room);

#endif
