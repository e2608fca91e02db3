/* Opens the files that belong to an image, and never those of another build.  Not locked. */
#ifndef SONDE_LOCATE_H
#define SONDE_LOCATE_H

#include "lib/symbol/debuginfod.h"
#include "lib/symbol/places.h"

struct locator {
	struct places places;
	struct debuginfod server;
};

/* The outcome of one search.  It owns its members.  A zeroed one is empty. */
struct located {
	struct elf_file *file; /* NULL if none was found */
	char *path;
	char *refusal; /* what is wrong with the first file that was there but of no use, or NULL */
	char *tried;   /* the paths, for a message; or NULL */
};

/* Leaves it empty. */
void located_free(struct located *located);

/* The image's own contents. */
void locate_image(struct locator *locator, const struct image *image, bool may_download,
		  struct located *ret);

/* A file that has DWARF for the image at own, or failing that a full symbol table. */
void locate_debug_file(struct locator *locator, const struct image *image,
		       const struct located *own, struct located *ret);

/* The file into which dwz moved part of user's DWARF. */
void locate_shared_dwarf(struct locator *locator, const char *user, const char *name,
			 const char *build_id, struct located *ret);

bool elf_file_has_dwarf(const struct elf_file *file);

#endif
