/*
 * Gathers what reports need on another machine.  An archive is a session folder, with the debug and
 * source files under ARCHIVE_ROOT.  Only its owner can read its files.
 */
#ifndef SONDE_ARCHIVE_H
#define SONDE_ARCHIVE_H

#include "report/load.h"

struct archive_options {
	const char *folder; /* NULL to copy nothing */
	FILE *list;	    /* gets the path of each original; may be NULL */
	bool without_sources;
};

struct archive_totals {
	size_t sessions, binaries, debug_files, sources;
	uint64_t bytes;
};

/* The spec chooses the sessions, which are copied whole, and the samples whose files are. */
struct error *archive_write(const struct profile_request *request, const struct profile_spec *spec,
			    const struct archive_options *options, struct archive_totals *ret);

#endif
