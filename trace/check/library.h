/*
 * The files of one script: its own, and the tapsets.  A tapset is parsed only once a name is
 * looked for that it seems to declare.  All that is parsed lasts until library_destroy().
 * Not locked.
 */
#ifndef SONDE_TRACE_LIBRARY_H
#define SONDE_TRACE_LIBRARY_H

#include "lib/base/strset.h"
#include "lib/base/vec.h"
#include "trace/stap/parse.h"

enum declaration {
	DECLARES_GLOBAL,
	DECLARES_FUNCTION,
	DECLARES_ALIAS, /* name is its first part */
};

struct library {
	struct arena arena;
	struct stap_reader reader;
	VEC(struct tapset) tapsets;
	VEC(struct unit *) units;		  /* those parsed so far */
	struct strset sought[DECLARES_ALIAS + 1]; /* the names that have been looked for */
	VEC(struct error *) warnings;		  /* the owner takes and reports them */
};

/* args, which are borrowed, are the script's.  version may be NULL. */
struct library *library_create(char *const *args, unsigned arg_count, const char *version);
void library_destroy(struct library *library);
DEFINE_CLEANUP(struct library *, library_destroy)

/* The .stp and .stpm files in a folder, and in its subfolders for Linux and this architecture. */
struct error *library_add_folder(struct library *library, const char *folder);
struct error *library_add_own_tapsets(struct library *library);

/* The folder of that name in libexec/sonde.  The caller frees it. */
char *library_own_folder(const char *name);

/* Both copy the text, without a byte-order mark and with LF for a lone CR.  "-" is standard input.
 */
const struct source *library_source(struct library *library, const char *name, const char *text);
struct error *library_read(struct library *library, const char *path, const struct source **ret);

/* Adds a copy of a tapset that was kept, or of macros if its name ends with .stpm. */
void library_add_tapset(struct library *library, const struct source *kept);

/* The tapsets and then the files of macros, parsed or not; NULL after the last. */
const struct source *library_tapset_at(struct library *library, size_t index);

/* Adds to units the tapsets that may declare name; all of them if it is NULL. */
void library_load(struct library *library, enum declaration kind, const char *name);

#endif
