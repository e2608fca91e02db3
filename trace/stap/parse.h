/* The parser of SystemTap's language.  One thread owns a reader. */
#ifndef SONDE_TRACE_STAP_PARSE_H
#define SONDE_TRACE_STAP_PARSE_H

#include "trace/tree/unit.h"

/* What all files of one script are read with.  It borrows everything. */
struct stap_reader {
	struct arena *arena;
	char *const *args; /* $1, $2... */
	unsigned arg_count;
	const char *version; /* systemtap_v; NULL for the default */

	/* The .stpm files, each of which is read when a macro that it mentions is first used. */
	struct macro_file {
		const struct source *source;
		struct macro *macros;
		bool read;
	} * macro_files;
	unsigned macro_file_count;

	/* Read when a conditional first asks. */
	const char *kernel_config;
};

struct error *stap_parse(struct stap_reader *reader, const struct source *source,
			 struct unit **ret);

/* A list of probe points alone, as a unit with one probe that does nothing. */
struct error *stap_parse_points(struct stap_reader *reader, const struct source *source,
				struct unit **ret);

#endif
