/* Inline frames and source lines from the DWARF of one file.  Not locked. */
#ifndef SONDE_DWARF_SOURCE_H
#define SONDE_DWARF_SOURCE_H

#include "lib/base/strset.h"
#include "lib/symbol/dwarf_scopes.h"
#include "lib/symbol/function.h"
#include "lib/symbol/locate.h"

/* Callers read the members and change none. */
struct dwarf_source {
	struct dwarf_file *file, *shared_file;
	struct located shared; /* the file from dwz */
	char *missing_shared;  /* its name, if it was not found */
	struct dwarf_units units;
	enum dwarf_detail detail;
	bool damaged;
	struct table functions; /* what is known of each, by its entry */
	struct table paths;
	struct strset strings;
};

/* Borrows holder.  NULL if its DWARF cannot be opened.  dwarf_source_close() accepts NULL. */
struct dwarf_source *dwarf_source_open(struct locator *locator, const struct located *holder,
				       enum dwarf_detail detail);
void dwarf_source_close(struct dwarf_source *source);

/* Fills frames, which is empty, if anything is known.  The strings last until the close. */
void dwarf_source_frames(struct dwarf_source *source, uint64_t address, frame_vec *frames);

/* The innermost scope at address, or NULL.  *ret_unit is a copy of its unit. */
struct dwarf_scope *dwarf_source_scope(struct dwarf_source *source, uint64_t address,
				       struct dwarf_unit *ret_unit);

/* The name of a function or inlined call in unit, and where it is declared. */
struct source_frame dwarf_source_function(struct dwarf_source *source,
					  const struct dwarf_unit *unit, Dwarf_Die *entry);

/* The full path of a file that libdw names in the unit at root; NULL for no file. */
const char *dwarf_source_path(struct dwarf_source *source, Dwarf_Die *root, const char *name);

#endif
