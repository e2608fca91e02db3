/* Finds the compile units that cover an address, and reads no others.  Not locked. */
#ifndef SONDE_DWARF_UNITS_H
#define SONDE_DWARF_UNITS_H

#include "lib/base/table.h"
#include "lib/symbol/dwarf_file.h"
#include "lib/symbol/ranges.h"

struct dwarf_unit {
	Dwarf_Off key; /* its offset in .debug_info */
	bool listed;   /* .debug_aranges has its addresses */
	bool visited, opened;
	Dwarf_Die root;	    /* has the line table */
	Dwarf_Die contents; /* has the functions: root, or its counterpart in a .dwo file */
	struct dwarf_functions *functions; /* for the owner to set and free */
};

/* Callers read the members and change none. */
struct dwarf_units {
	const struct dwarf_file *file;
	char *path;
	struct table units;
	range_vec code; /* the executable sections */
	range_vec listed, unlisted;
	bool unlisted_read;
	Dwarf_CU *last_visited;
	Dwarf_Off visited_up_to;
	size_t opened_count;
	bool damaged;
	string_vec split_files;	  /* those that were used */
	char *missing_split_file; /* the first, or NULL */
};

/* Borrows file, which is at path. */
void dwarf_units_init(struct dwarf_units *units, const struct dwarf_file *file, const char *path);
void dwarf_units_free(struct dwarf_units *units);

/* Adds an entry's ranges, but not those of code that the linker discarded.  False if damaged. */
bool dwarf_add_ranges(Dwarf_Die *entry, const range_vec *code, uint64_t value, range_vec *ranges);

/*
 * The units that cover address, for number from 0 up; NULL after the last.  Borrowed until the
 * next call.
 */
struct dwarf_unit *dwarf_units_find(struct dwarf_units *units, uint64_t address, size_t number);

/* Copies out each unit in turn, for number from 0 up.  False after the last. */
bool dwarf_units_at(struct dwarf_units *units, size_t number, struct dwarf_unit *ret);

#endif
