/* Finds and reads the source files that debug data names. */
#ifndef SONDE_SOURCE_FILE_H
#define SONDE_SOURCE_FILE_H

#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* All may be zero. */
struct source_search {
	char *root;		/* put before the path, and tried first */
	string_vec base_dirs;	/* taken off the start of the path */
	string_vec search_dirs; /* put before what is left */
};

void source_search_free(struct source_search *search);

struct source_line {
	const char *text; /* not terminated */
	size_t length;
};

struct source_file {
	char *path; /* where it was found */
	struct stat status;
	char *contents;
	VEC(struct source_line) lines; /* line N is items[N - 1] */
};

/* The caller releases *ret with source_file_close(), which accepts NULL. */
struct error *source_file_open(const struct source_search *search, const char *path,
			       struct source_file **ret);
void source_file_close(struct source_file *file);
DEFINE_CLEANUP(struct source_file *, source_file_close)

/* Writes a line, from 1 on, without its end.  Of control characters, only tabs pass. */
void source_file_write_line(FILE *out, const struct source_file *file, size_t number);

#endif
