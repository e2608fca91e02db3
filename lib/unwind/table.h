/*
 * The unwind rules of one ELF file, worked out once for each address and shared by all processes.
 * The file's contents are not trusted.  Not locked: one thread owns a table.
 */
#ifndef SONDE_UNWIND_TABLE_H
#define SONDE_UNWIND_TABLE_H

#include "lib/image/elf_file.h"
#include "lib/unwind/state.h"

struct unwind_table;

/* Gives the file, which must stay open until unwind_table_close_file(); or NULL if it is gone. */
typedef const struct elf_file *unwind_open_fn(void *context);

/* The file is asked for when a new rule is needed.  unwind_table_destroy() accepts NULL. */
struct unwind_table *unwind_table_create(unwind_open_fn *open_file, void *context, bool is_vdso);
void unwind_table_destroy(struct unwind_table *table);

/* Lets go of the file and of what was read from it.  The rules stay. */
void unwind_table_close_file(struct unwind_table *table);

/* Whether the file has been needed since the last call. */
bool unwind_table_used_file(struct unwind_table *table);

/* Why the file's unwind data cannot be used, or NULL.  Opens the file.  Never expires. */
const char *unwind_table_problem(struct unwind_table *table);

/* The rest is for the unwinder. */

/* exact as in struct registers.  NULL if the file is gone.  Lasts as long as the table. */
const struct rule *unwind_table_rule(struct unwind_table *table, const struct abi *abi,
				     uint64_t file_off, bool exact);

/* NULL unless it has been worked out already.  Changes nothing. */
const struct rule *unwind_table_cached_rule(const struct unwind_table *table, uint64_t file_off,
					    bool exact);

/* Replaces registers with the caller's, by libunwind.  pc is the address that file_off is at. */
bool unwind_table_step_in_full(struct unwind_table *table, const struct abi *abi, uint64_t file_off,
			       uint64_t pc, struct stack_copy *stack, struct registers *registers);

#endif
