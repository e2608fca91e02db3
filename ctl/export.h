/* What record -o needs of the export command. */
#ifndef SONDE_CTL_EXPORT_H
#define SONDE_CTL_EXPORT_H

#include "lib/base/error.h"

/* Fails unless path has the ending of a format and can be written.  Creates nothing. */
struct error *export_check_file_name(const char *path);

/* Writes the folder's current session in the format that the ending of path names. */
struct error *export_session_to_file(const char *session_dir, const char *path);

#endif
