/* The patterns of probe_find_sites(), and the names that they match. */
#ifndef SONDE_PROBE_PATTERN_H
#define SONDE_PROBE_PATTERN_H

#include "lib/base/error.h"

struct site_pattern {
	char *function; /* "*" if none was given */
	char *file;	/* or NULL */
	bool is_glob;	/* the function is */
	bool has_lines, lines_are_relative, has_offset, is_address;
	uint64_t first_line, last_line;
	uint64_t offset; /* or the address */

	char *base, *parameters; /* of a C++ name; parameters has no blanks, and may be NULL */
	const char *word;	 /* part of base that a mangled name must contain, or NULL */
};

/* The caller releases *ret with site_pattern_free(), after an error too. */
struct error *site_pattern_parse(const char *text, struct site_pattern *ret);
void site_pattern_free(struct site_pattern *pattern);

/* symbol is as in a symbol table or DWARF: it may be mangled, and may be a clone's. */
bool pattern_matches_name(const struct site_pattern *pattern, const char *symbol);
bool pattern_matches_file(const struct site_pattern *pattern, const char *path);

/* The name in the source, without a clone's suffix, parameters or result.  The caller frees it. */
char *source_name_of(const char *symbol);

/* A copy that the compiler has changed, so that its arguments may be anywhere. */
bool symbol_is_clone(const char *symbol);

/* Code that was split off a function, and is not where calls of that function start. */
bool symbol_is_fragment(const char *symbol);

#endif
