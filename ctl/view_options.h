/* The options that report and annotate have in common: how to split columns and choose symbols. */
#ifndef SONDE_VIEW_OPTIONS_H
#define SONDE_VIEW_OPTIONS_H

#include "ctl/profile_options.h"
#include "report/symbol_table.h"

enum {
	KEY_SEPARATE = CLI_LONG_ONLY,
	KEY_AFTER_VIEW_OPTIONS,
};

/* Rows for a command's table of options. */
/* clang-format off */
#define VIEW_OPTION_ROWS \
	{ "include-symbols", 'i', "NAMES", "show only these functions" }, \
	{ "exclude-symbols", 'e', "NAMES", "leave out these functions" }, \
	{ "threshold", 't', "PERCENT", "leave out what has a smaller share in every column" }, \
	{ "separate", KEY_SEPARATE, "LIST", "split by lib, kernel, thread, process, cpu or all" }, \
	{ "merge", 'm', "LIST", "undo a split by lib, cpu, tid, tgid, unitmask or all" }
/* clang-format on */

struct view_options {
	struct profile_options profile;
	struct column_rules columns;
	struct symbol_rules symbols;
	char *command_line;
};

/* As profile_options_parse(), with the rows above too. */
struct error *view_options_parse(const struct cli *cli, struct view_options *ret);
void view_options_free(struct view_options *options);

/* For flags that cannot be used as given.  The old tools exit 1 for that, and sonde 2. */
struct error *view_options_refuse(const struct cli *cli, const char *reason);

/* Calls cli_choice() for each item of a list with commas, and appends the results. */
typedef VEC(int) choice_vec;
struct error *view_options_choices(const struct cli_arg *arg, const char *const *choices,
				   choice_vec *ret);

#endif
