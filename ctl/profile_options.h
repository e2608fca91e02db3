/* The options and words that the commands which read a profile have in common. */
#ifndef SONDE_PROFILE_OPTIONS_H
#define SONDE_PROFILE_OPTIONS_H

#include "ctl/cli.h"
#include "report/load.h"

/*
 * For a command's shared_options: --session-dir, --since, --until, -p --image-path, -R --root, -D
 * --demangle, -x --exclude-dependent, -V --verbose and -v --version.  Its long-only keys are above
 * any of a command's own.
 */
extern const struct cli_option profile_option_table[];

enum {
	PROFILE_KEY_FROM = CLI_LONG_ONLY + 1800
};

/* A row for the options of a command that can read a server.  It is parsed with the shared ones. */
#define PROFILE_FROM_OPTION                                                                        \
	{                                                                                          \
		"from", PROFILE_KEY_FROM, "URL",                                                   \
			"read what was pushed to clickhouse://HOST:PORT/DATABASE,\n"               \
			"where host:, service: and label:NAME=VALUE select too"                    \
	}

/* Whole lines about profile specs, for a command's description. */
#define PROFILE_SPEC_HELP                                                                          \
	"A SPEC selects samples.  Each tag takes a list with commas, and names may be globs:\n"    \
	"  BINARY  image:  image-exclude:  lib-image:  lib-image-exclude:  comm:  cgroup:\n"       \
	"  session:  session-exclude:  archive:DIR  event:  count:  unit-mask:\n"                  \
	"  cpu:  tgid:  tid:  time:FROM-TO (seconds from the start)\n"

struct profile_options {
	struct profile_request request; /* the command sets keep and the like before it loads */
	struct profile_spec spec;	/* of a difference, the second side */
	struct profile_spec old_spec;
	bool is_difference; /* the words were COMMON { OLD } { NEW } */
	string_vec image_dirs;
};

/*
 * Reads the shared options and all words, and passes over the command's own options.  *ret starts
 * zeroed, and is released with profile_options_free() on failure too.
 */
struct error *profile_options_parse(const struct cli *cli, struct profile_options *ret);
void profile_options_free(struct profile_options *options);

#endif
