/* sonde archive, and oparchive. */
#include "report/archive.h"
#include "ctl/commands.h"
#include "ctl/view_options.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"

enum {
	KEY_NO_SOURCES = CLI_LONG_ONLY
};

static const struct cli_option options[] = {
	{ "output-directory", 'o', "DIR", "the folder to make" },
	{ "list-files", 'l', NULL, "list the files, and copy nothing" },
	{ "no-sources", KEY_NO_SOURCES, NULL, "leave out source files" },
	{ 0 },
};

static struct error *run(struct cli *cli)
{
	_cleanup_(profile_options_free) struct profile_options words = { 0 };
	struct archive_options archive = { 0 };
	struct archive_totals totals;

	struct error *err = profile_options_parse(cli, &words);
	if (err)
		return err;
	vec_for_each(arg, &cli->options) {
		if (arg->key == 'o')
			archive.folder = arg->value;
		if (arg->key == 'l')
			archive.list = stdout;
		archive.without_sources |= arg->key == KEY_NO_SOURCES;
	}
	if (words.is_difference)
		return view_options_refuse(cli, "to archive two sessions, write session:A,B");
	if (archive.list)
		archive.folder = NULL;
	else if (!archive.folder || !*archive.folder)
		return view_options_refuse(cli, "name the archive's folder with -o DIR");
	err = archive_write(&words.request, &words.spec, &archive, &totals);
	if (err || !archive.folder)
		return err;

	_cleanup_free_ char *quoted = quoted_for_shell(archive.folder);
	log_note(
		"archived %.1f MiB (sessions: %zu, binaries: %zu, debug files: %zu, sources: %zu); "
		"read it with: %s -l archive:%s",
		(double)totals.bytes / MIB(1), totals.sessions, totals.binaries, totals.debug_files,
		totals.sources, cli->compat ? "opreport" : "sonde report", quoted);
	return NULL;
}

#define USAGE "-o DIR [OPTION]... [SPEC]..."
#define DESCRIPTION                                                                                \
	"Copies whole sessions to DIR, with the binaries, debug files and sources that\n"          \
	"their samples need.  On any machine, the spec archive:DIR then reads them.\n\n" PROFILE_SPEC_HELP

const struct command command_archive = {
	.name = "archive",
	.summary = "gather a session and its files, to read elsewhere",
	.usage = USAGE,
	.description = DESCRIPTION,
	.options = options,
	.shared_options = profile_option_table,
	.examples = "  sonde archive -o monday && tar czf monday.tgz monday\n"
		    "  sonde report -l { archive:monday } { archive:friday }\n",
	.run = run,
};

const struct command command_oparchive = {
	.name = "oparchive",
	.usage = USAGE,
	.description = DESCRIPTION,
	.options = options,
	.shared_options = profile_option_table,
	.examples = "  oparchive -o monday && opreport -l archive:monday\n",
	.run = run,
};
