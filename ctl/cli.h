/*
 * Commands and their options.  One table per command drives both parsing and --help.
 * For the main thread only.
 */
#ifndef SONDE_CLI_H
#define SONDE_CLI_H

#include <getopt.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* The first key for an option that has no letter. */
enum {
	CLI_LONG_ONLY = 256
};

/* A table of these ends with a zeroed row. */
struct cli_option {
	const char *name;  /* without the dashes; NULL for a letter alone */
	int key;	   /* its letter, or CLI_LONG_ONLY and up */
	const char *value; /* what --help calls its value, in [] if optional; NULL for a flag */
	const char *help;  /* NULL leaves it out of --help */
};

struct cli;

struct command {
	const char *name;
	const char *summary;	 /* for the list of commands */
	const char *usage;	 /* what follows the name */
	const char *description; /* whole lines; may be NULL */
	const struct cli_option *options;
	const struct cli_option *shared_options; /* a second table, or NULL */
	const char *examples;			 /* whole lines */
	bool runs_program; /* options end at the first other word, which starts a command line */
	struct error *(*run)(struct cli *cli);
};

/* One option as it was given. */
struct cli_arg {
	int key;
	const char *value; /* NULL without one */
	const struct cli_option *option;
};

/* A parsed command line.  Its strings are borrowed from main(), so they never expire. */
struct cli {
	const struct command *command;
	bool compat;		     /* called by an old tool's name */
	char **argv;		     /* all of it, as typed */
	VEC(struct cli_arg) options; /* in order */
	char **words;		     /* what is not an option; ends with NULL */
	int word_count;
	int exit_status; /* for when run() returns no error */
};

/*
 * Parses args (args[0] is the command's name) and runs the command.  --help, --usage and
 * --version are answered here, and so are -h and -? unless the command has a use for them.
 */
struct error *cli_run(struct cli *cli, int count, char **args);

/* A usage error that points to the command's --help. */
struct error *cli_usage_error(const struct cli *cli, const char *format, ...) _printf_(2, 3);

/* "invalid value 'x' for --option", with what was expected as the remedy. */
struct error *cli_bad_value(const struct cli_arg *arg, const char *expected, ...) _printf_(2, 3);

/* An option's value, or cli_bad_value(). */
struct error *cli_number(const struct cli_arg *arg, uint64_t min, uint64_t max, uint64_t *ret);
struct error *cli_duration(const struct cli_arg *arg, int64_t *ret); /* above zero, in ns */
struct error *cli_size(const struct cli_arg *arg, uint64_t *ret);

/* The index of the value among choices, which ends with NULL. */
struct error *cli_choice(const struct cli_arg *arg, const char *const *choices, int *ret);

typedef VEC(const struct cli_option *) cli_option_list;

/* Appends all that the command takes. */
void cli_list_options(const struct command *command, cli_option_list *list);

/* As --help shows it, such as "-o, --output=FILE".  The caller frees it. */
char *cli_option_form(const struct cli_option *option);

void cli_print_version(void);

#endif
