/* Loads a profile and writes it in one of the formats.  For the main thread only. */
#ifndef SONDE_REPORT_EXPORT_H
#define SONDE_REPORT_EXPORT_H

#include "report/export/format.h"

/* All of it is borrowed. */
struct export_job {
	const struct export_format *format;
	const char *path;		     /* NULL for standard output */
	struct profile_request request;	     /* the format decides keep and max_steps */
	const struct profile_spec *old_spec; /* the first side of a difference, or NULL */
	struct export_input input; /* with its spec; the profiles and event are filled in */
};

/* Whether path could be written now, so that a mistake costs no wait.  Creates nothing. */
struct error *export_check_path(const char *path);

/* Warns of what the numbers lack.  On failure, an earlier file of that name is as it was. */
struct error *export_run(const struct export_job *job);

#endif
