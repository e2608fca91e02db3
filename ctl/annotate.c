/* sonde annotate, and opannotate. */
#include "report/annotate/annotate.h"
#include "ctl/commands.h"
#include "ctl/view_options.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

enum {
	KEY_INCLUDE_FILE = KEY_AFTER_VIEW_OPTIONS,
	KEY_EXCLUDE_FILE,
	KEY_OBJDUMP_PARAMS,
};

static const struct cli_option options[] = {
	{ "source", 's', NULL, "show source lines" },
	{ "assembly", 'a', NULL, "show instructions; with --source, both" },
	{ "output-dir", 'o', "DIR", "write each source file to its path under DIR" },
	{ "include-file", KEY_INCLUDE_FILE, "GLOBS", "show only these source files or folders" },
	{ "exclude-file", KEY_EXCLUDE_FILE, "GLOBS", "leave out these source files or folders" },
	{ "search-dirs", 'd', "DIRS", "look for source files in these folders" },
	{ "base-dirs", 'b', "DIRS", "first take these folders off the recorded paths" },
	{ "objdump-params", KEY_OBJDUMP_PARAMS, "ARGS", "'-M intel' gives Intel's syntax" },
	VIEW_OPTION_ROWS,
	{ 0 },
};

struct job {
	struct view_options view;
	struct annotate_options annotate;
	bool assembly, objdump_params;

	struct profile *profile;
	struct columns columns;
	struct symbol_table table;
};

static void job_free(struct job *job)
{
	symbol_table_free(&job->table);
	columns_free(&job->columns);
	profile_destroy(job->profile);
	annotate_options_free(&job->annotate);
	view_options_free(&job->view);
}

static void apply_objdump_params(const char *text, struct annotate_options *annotate)
{
	_cleanup_(string_vec_free) string_vec words = { 0 };

	split_list(text, ' ', &words);
	vec_for_each(word, &words) {
		const char *value = skip_prefix(*word, "-M")
					    ?: skip_prefix(*word, "--disassembler-options=") ?: *word;

		if (streq(value, "intel") || streq(value, "att"))
			annotate->intel_syntax = streq(value, "intel");
		else if (*value)
			log_warning("'%s' in --objdump-params has no effect: objdump is not run",
				    *word);
	}
}

static void apply(const struct cli_arg *arg, struct job *job)
{
	struct annotate_options *annotate = &job->annotate;

	switch (arg->key) {
	case 's':
		annotate->with_source = true;
		break;
	case 'a':
		job->assembly = true;
		break;
	case 'o':
		annotate->output_dir = arg->value;
		break;
	case KEY_INCLUDE_FILE:
		split_list(arg->value, ',', &annotate->included_files);
		break;
	case KEY_EXCLUDE_FILE:
		split_list(arg->value, ',', &annotate->excluded_files);
		break;
	case 'd':
		split_list(arg->value, ',', &annotate->search.search_dirs);
		break;
	case 'b':
		split_list(arg->value, ',', &annotate->search.base_dirs);
		break;
	case KEY_OBJDUMP_PARAMS:
		job->objdump_params = true;
		apply_objdump_params(arg->value, annotate);
		break;
	}
}

/* NULL if the flags go together. */
static const char *find_conflict(const struct job *job)
{
	const struct annotate_options *annotate = &job->annotate;

	if (!job->assembly && !annotate->with_source)
		return "choose --source, --assembly or both";
	if (job->view.profile.is_difference)
		return "a difference cannot be annotated";
	if (job->assembly && (annotate->output_dir || annotate->included_files.count ||
			      annotate->excluded_files.count))
		return "--output-dir, --include-file and --exclude-file cannot be used with --assembly";
	if (job->objdump_params && !job->assembly)
		return "--objdump-params needs --assembly";
	if (annotate->search.base_dirs.count && !annotate->search.search_dirs.count)
		return "--base-dirs needs --search-dirs";
	return NULL;
}

static struct error *load(struct job *job)
{
	struct profile_request *request = &job->view.profile.request;
	const struct profile_spec *spec = &job->view.profile.spec;

	request->keep = PROFILE_CPUS | (job->assembly ? 0 : PROFILE_LINES);
	job->view.symbols.addresses = true;
	job->annotate.command_line = job->view.command_line;
	job->annotate.demangle = request->demangle;
	job->annotate.search.root = profile_root(request, profile_folder(request, spec));

	struct error *err = profile_load(request, spec, &job->profile);
	if (err)
		return err;
	profile_warn(job->profile, false);
	err = columns_plan(job->profile, &job->view.columns, &job->columns);
	if (err)
		return err;
	symbol_table_sum(&job->columns, &job->view.symbols, &job->table);
	return symbol_table_check_names(&job->table);
}

static struct error *run(struct cli *cli)
{
	_cleanup_(job_free) struct job job = { 0 };

	struct error *err = view_options_parse(cli, &job.view);
	if (err)
		return err;
	vec_for_each(arg, &cli->options)
		apply(arg, &job);

	const char *conflict = find_conflict(&job);
	err = conflict ? view_options_refuse(cli, conflict) : load(&job);
	if (err)
		return err;
	return (job.assembly ? annotate_assembly : annotate_source)(stdout, &job.table,
								    &job.annotate);
}

#define USAGE "--source|--assembly [OPTION]... [SPEC]... [BINARY]"
#define DESCRIPTION                                                                                \
	"Shows the samples beside source lines, instructions or both.\n\n" PROFILE_SPEC_HELP

const struct command command_annotate = {
	.name = "annotate",
	.summary = "show samples beside source lines and instructions",
	.usage = USAGE,
	.description = DESCRIPTION,
	.options = options,
	.shared_options = profile_option_table,
	.examples = "  sonde annotate --source ./program\n"
		    "  sonde annotate --source --assembly -i hot_loop ./program\n"
		    "  sonde annotate --source -o annotated -b /build/src -d ~/src ./program\n",
	.run = run,
};

const struct command command_opannotate = {
	.name = "opannotate",
	.usage = USAGE,
	.description = DESCRIPTION,
	.options = options,
	.shared_options = profile_option_table,
	.examples = "  opannotate --source --output-dir=annotated ./program\n"
		    "  opannotate --assembly -t 5 ./program\n",
	.run = run,
};
