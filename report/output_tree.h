/* Files that are written under a folder by paths from debug data, which cannot be trusted. */
#ifndef SONDE_OUTPUT_TREE_H
#define SONDE_OUTPUT_TREE_H

#include <sys/stat.h>

#include "lib/base/error.h"

/*
 * Creates or replaces the file at path under folder, with the folders between.  Neither ".." nor
 * a link leads it elsewhere, and it refuses to replace original, from which the file is made.
 */
struct error *output_tree_create(const char *folder, const char *path, const struct stat *original,
				 mode_t mode, int *ret_fd);

#endif
