/* sonde export, and opgprof. */
#include "ctl/export.h"

#include "ctl/commands.h"
#include "ctl/profile_options.h"
#include "lib/base/parse.h"
#include "report/export/export.h"

enum {
	OPTION_FORMAT = CLI_LONG_ONLY,
	OPTION_TITLE,
	OPTION_NO_SOURCE,
};

struct error *export_check_file_name(const char *path)
{
	const struct export_format *format;

	return export_format_by_ending(path, &format) ?: export_check_path(path);
}

struct error *export_session_to_file(const char *session_dir, const char *path)
{
	struct export_job job = {
		.path = path,
		.request = { .folder = session_dir, .demangle = DEMANGLE_NORMAL },
		.input.spec = &(struct profile_spec){ 0 },
	};

	return export_format_by_ending(path, &job.format) ?: export_run(&job);
}

static struct error *apply_option(struct export_job *job, const struct cli_arg *arg)
{
	switch (arg->key) {
	case OPTION_FORMAT:
		return export_format_by_name(arg->value, &job->format);
	case 'o':
		job->path = streq(arg->value, "-") ? NULL : arg->value;
		break;
	case OPTION_TITLE:
		job->input.title = arg->value;
		break;
	case OPTION_NO_SOURCE:
		job->input.without_source = true;
		break;
	case 't':
		if (!parse_decimal(arg->value, &job->input.threshold) || job->input.threshold > 100)
			return cli_bad_value(arg, "a percentage from 0 to 100");
		break;
	}
	return NULL;
}

static struct error *run_job(struct cli *cli, struct export_job job)
{
	_cleanup_(profile_options_free) struct profile_options options = { 0 };
	struct error *err;

	vec_for_each(arg, &cli->options)
		if ((err = apply_option(&job, arg)))
			return err;
	if (!job.format && !job.path)
		return cli_usage_error(cli, "name a format with --format, or a file with -o");
	if (!job.format && (err = export_format_by_ending(job.path, &job.format)))
		return error_hint(err, "or add --format");
	if ((err = profile_options_parse(cli, &options)))
		return err;

	job.request = options.request;
	job.input.spec = &options.spec;
	job.old_spec = options.is_difference ? &options.old_spec : NULL;
	return export_run(&job);
}

static struct error *run_export(struct cli *cli)
{
	return run_job(cli, (struct export_job){ 0 });
}

static struct error *run_opgprof(struct cli *cli)
{
	return run_job(cli, (struct export_job){ .format = &format_gprof, .path = "gmon.out" });
}

static const struct cli_option export_options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", "what to write; by default, what FILE's ending says" },
	{ "output", 'o', "FILE", "write there, not to standard output" },
	{ "title", OPTION_TITLE, "TEXT", "html, svg: the heading; by default, what was recorded" },
	{ "no-source", OPTION_NO_SOURCE, NULL, "html: leave out the text of source lines" },
	PROFILE_FROM_OPTION,
	{ 0 },
};

const struct command command_export = {
	.name = "export",
	.summary = "write a flame graph, or a profile for other tools",
	.usage = "[--format=FORMAT] [-o FILE] [SPEC]...",
	.description =
		"Formats, and the file endings that choose them:\n"
		"  html    .html          one page with a flame graph, tables, source and timeline\n"
		"  svg     .svg           a flame graph as a plain picture\n"
		"  folded  .folded        one line for each stack: comm;root;...;leaf COUNT\n"
		"  pprof   .pprof .pb.gz  for go tool pprof and what else reads its format\n"
		"  json    .json          every stack, with events, threads and losses\n"
		"  csv     .csv           one row for each function and event\n"
		"  gprof   .gmon          one binary's samples, for gprof\n"
		"\n" PROFILE_SPEC_HELP
		"html, svg and folded also show a difference: COMMON { OLD } { NEW }\n",
	.options = export_options,
	.shared_options = profile_option_table,
	.examples = "  sonde export -o profile.html\n"
		    "  sonde export -o change.html { session:previous } { }\n"
		    "  sonde export -o start-up.svg comm:nginx time:0-2\n"
		    "  sonde export --format=folded | grep SSL_read\n"
		    "  sonde export -o cpu.pb.gz && go tool pprof -top cpu.pb.gz\n",
	.run = run_export,
};

static const struct cli_option opgprof_options[] = {
	{ "output-filename", 'o', "FILE", "write there, not to gmon.out" },
	{ "threshold", 't', "PERCENT", "leave out functions with a smaller share of the samples" },
	{ 0 },
};

const struct command command_opgprof = {
	.name = "opgprof",
	.summary = "write one binary's samples for gprof",
	.usage = "[OPTION]... [SPEC]... BINARY",
	.description = PROFILE_SPEC_HELP,
	.options = opgprof_options,
	.shared_options = profile_option_table,
	.examples = "  opgprof ./program && gprof -p ./program\n",
	.run = run_opgprof,
};
