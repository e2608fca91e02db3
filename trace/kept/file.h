/* The file of a kept build: a sheet, packed.  doc/builds.md has its form.  Any thread. */
#ifndef SONDE_TRACE_KEPT_FILE_H
#define SONDE_TRACE_KEPT_FILE_H

#include "events/probe/sheet.h"
#include "lib/base/error.h"

#define BUILD_SUFFIX ".sonde"
#define APPROVED_BUILDS "/etc/sonde/builds"

struct error *build_file_write(const char *path, const struct sheet *sheet);
struct error *build_file_read(const char *path, struct sheet *sheet);

/*
 * The file that NAME, NAME.ko or a path means, here or else among the approved builds.  With
 * only_approved, nobody but root can have put it there or can change it.  The caller frees *ret.
 */
struct error *build_file_find(const char *name, bool only_approved, char **ret);

/* The file, and each folder above it.  path is absolute and has no links. */
struct error *check_only_root_can_change(const char *path);

#endif
