/*
 * The files that processes have mapped.  Each is opened while that is still possible, is checked
 * for changes whenever it is mapped again, and is closed when idle, so that the worker holds few
 * descriptors and keeps no file system busy.  Not locked.  Times are Unix nanoseconds.
 */
#ifndef SONDE_FILES_H
#define SONDE_FILES_H

#include "daemon/queue.h"
#include "daemon/worker/tally.h"
#include "lib/process/tasks.h"
#include "lib/unwind/unwinder.h"

/* What a mapping's owner points at, unless it is anonymous memory. */
struct code_file;
struct files;

/*
 * Borrows all four.  filter is the paths of --image.  While a file is being parsed, *suspect says
 * which.
 */
struct files *files_create(struct host *host, struct tally *tally, const string_vec *filter,
			   volatile struct file_key *suspect);
void files_destroy(struct files *files);

/* Files are opened through this thread in the calls that follow.  Borrowed until the next one. */
void files_look_through(struct files *files, const struct thread *thread);

/* The file of a mapping, or NULL for anonymous memory.  It lasts for as long as it is mapped. */
struct code_file *files_for_mapping(struct files *files, const struct maps_entry *mapping,
				    int64_t time);

/* Opens it now, in case that it is gone by its first sample. */
void code_file_hold(struct code_file *file);

/* Whether --image names it. */
bool code_file_is_listed(const struct code_file *file);
const char *code_file_path(const struct code_file *file);

/* A plain file has been looked into, and holds no interpreter whose frames can be read. */
bool code_file_is_plain(const struct code_file *file);
void code_file_set_plain(struct code_file *file);

/* NULL if it cannot be read.  Borrowed until the next call about any file. */
const struct elf_file *code_file_elf(struct code_file *file);

/* NULL if it is no ELF file, and so holds generated code. */
struct unwind_table *code_file_table(struct code_file *file);

/* The row of its image.  The first call asks the host to keep a copy. */
uint32_t code_file_image(struct code_file *file);

/* The table without any change, for other threads.  False if it is not yet known. */
bool code_file_known_table(const struct code_file *file, struct unwind_table **ret);

/* table is that of the mapping's file, or NULL. */
static inline struct code_site code_site_in(const struct mapping *mapping, uint64_t address,
					    const struct unwind_table *table)
{
	if (!table)
		return (struct code_site){ .offset = address };
	return (struct code_site){ mapping->owner,
				   .offset = address - mapping->start + mapping->file_off };
}

/* Closes and forgets what has been idle.  For about once a second. */
void files_sweep(struct files *files, const struct tasks *tasks);

#endif
