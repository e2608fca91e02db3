/* Samples beside source lines and instructions, in opannotate's layouts. */
#ifndef SONDE_ANNOTATE_H
#define SONDE_ANNOTATE_H

#include "report/source_file.h"
#include "report/symbol_table.h"

struct annotate_options {
	const char *command_line; /* for the banner */
	bool with_source;	  /* beside instructions */
	bool intel_syntax;
	enum demangle_style demangle; /* for the targets of calls */
	const char *output_dir;	      /* gets a file for each source; NULL for one stream */
	string_vec included_files, excluded_files;
	struct source_search search;
};

void annotate_options_free(struct annotate_options *options);

/*
 * The table is summed with addresses, from a profile with PROFILE_LINES.  What cannot be shown is
 * a warning with its share, and an error if that is everything.
 */
struct error *annotate_source(FILE *out, const struct symbol_table *table,
			      const struct annotate_options *options);
struct error *annotate_assembly(FILE *out, const struct symbol_table *table,
				const struct annotate_options *options);

#endif
