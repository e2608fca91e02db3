/* Makes a session of another tool's profile.  For the main thread. */
#ifndef SONDE_IMPORT_H
#define SONDE_IMPORT_H

#include "report/import/builder.h"

/*
 * Tells the format by the contents, which are not trusted, and fills and finishes builder.
 * *ret_format never expires.
 */
struct error *import_contents(const char *data, size_t size, struct builder *builder,
			      const char **ret_format);

/*
 * path is "-" for standard input.  Without a name, the session becomes the current one and that
 * becomes the previous.  A session that has the name is never replaced.  After an error the
 * sessions are as they were.  *ret_summary is the caller's to free.  frequency is as in struct
 * builder.
 */
struct error *import_file(const char *path, const char *folder, const char *name,
			  uint32_t frequency, char **ret_summary);

#endif
