/* The paths at which an image and its debug data may be.  Each list is in order of preference. */
#ifndef SONDE_PLACES_H
#define SONDE_PLACES_H

#include "lib/symbol/symbolizer.h"

/* A copy of a struct symbol_search, with the debug folders. */
struct places {
	char *kept_dir, *root, *vmlinux, *kernel_release;
	string_vec image_dirs;
	string_vec debug_dirs; /* those in SONDE_DEBUG_DIRS, then the system's */
};

void places_init(struct places *places, const struct symbol_search *search);
void places_free(struct places *places);

/* Whether an image's identity, which may be NULL, is a build ID and not a hash of the file. */
static inline bool is_build_id(const char *identity)
{
	size_t digits = identity ? strspn(identity, "0123456789abcdef") : 0;

	return digits > 2 && !identity[digits];
}

/* These append to paths, and leave out what is there already. */

void places_of_image(const struct places *places, const struct image *image, string_vec *paths);

/* link is the file name in the image's .gnu_debuglink, or NULL. */
void places_of_debug_file(const struct places *places, const struct image *image, const char *link,
			  string_vec *paths);

/* For the file of DWARF that dwz moved out of the file at user, which calls it name. */
void places_of_shared_dwarf(const struct places *places, const char *user, const char *name,
			    const char *build_id, string_vec *paths);

#endif
