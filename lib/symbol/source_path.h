/* Gives a source file one path, however each compile unit reached it. */
#ifndef SONDE_SOURCE_PATH_H
#define SONDE_SOURCE_PATH_H

/* name is as libdw gives it, and folder is the unit's own, or NULL.  The caller frees the path. */
char *source_path(const char *folder, const char *name);

#endif
