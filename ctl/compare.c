/* sonde compare. */
#include <libgen.h>
#include <sys/stat.h>

#include "ctl/commands.h"
#include "ctl/export.h"
#include "ctl/profile_options.h"
#include "ctl/sampling_options.h"
#include "ctl/scratch.h"
#include "daemon/recording.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/store/folder.h"
#include "report/compare/comparison.h"
#include "report/export/export.h"

enum {
	KEY_RUN = SAMPLING_KEY_LIMIT,
	KEY_REPEAT,
	KEY_FAIL_ABOVE,
	KEY_FORMAT,
	KEY_INCLUSIVE,
	KEY_TOP,
};

enum {
	EXIT_SLOWER = 3,
	DEFAULT_REPEATS = 5,
	MOST_REPEATS = 1000,
	DEFAULT_ROWS = 15,
};

struct job {
	struct comparison comparison;
	struct export_job picture;
	bool runs_commands;
	uint64_t repeats, rows;
	int as_json;
	char *scratch;
	string_vec words; /* of the spec */
	struct profile_options profile;
};

static void job_free(struct job *job)
{
	comparison_free(&job->comparison);
	profile_options_free(&job->profile);
	string_vec_free(&job->words);
	scratch_remove(job->scratch);
}

static struct error *take_limit(const struct cli_arg *arg, double *ret)
{
	size_t length = strlen(arg->value) - ends_with(arg->value, "%");
	_cleanup_free_ char *number = xmemdup0(arg->value, length);

	return parse_decimal(number, ret) ? NULL : cli_bad_value(arg, "a percentage, such as 5%%");
}

static struct error *take_picture(const struct cli_arg *arg, struct export_job *picture)
{
	struct error *err = export_check_file_name(arg->value)
				    ?: export_format_by_ending(arg->value, &picture->format);

	picture->path = arg->value;
	if (!err && !picture->format->shows_difference)
		return cli_bad_value(arg, "a name that ends with .html, .svg or .folded");
	return err;
}

static struct error *apply(struct job *job, const struct cli_arg *arg)
{
	switch (arg->key) {
	case KEY_RUN:
		job->runs_commands = true;
		return NULL;
	case KEY_REPEAT:
		return cli_number(arg, 1, MOST_REPEATS, &job->repeats);
	case KEY_FAIL_ABOVE:
		return take_limit(arg, &job->comparison.fail_above);
	case KEY_FORMAT:
		return cli_choice(arg, (const char *[]){ "text", "json", NULL }, &job->as_json);
	case KEY_INCLUSIVE:
		job->comparison.inclusive = true;
		return NULL;
	case KEY_TOP:
		return cli_number(arg, 0, UINT32_MAX, &job->rows);
	case 'o':
		return take_picture(arg, &job->picture);
	default:
		return NULL;
	}
}

static struct error *choose_sampling(const struct cli *cli, struct collector_settings *settings)
{
	struct error *err = NULL;

	vec_for_each(arg, &cli->options)
		if (!err && (arg->key == 'e' || arg->key == 'F'))
			err = sampling_option_apply(settings, arg);
	if (!err && !settings->events.count)
		err = event_vec_parse(&settings->events, "cpu-clock", EVENT_SAMPLED);
	return err ? err : sampling_options_finish(settings);
}

/* Standard output is for the result, and no run may take another's input. */
static struct error *record_one(const struct cli *cli, const char *folder, const char *command,
				const char *session)
{
	_cleanup_(collector_settings_free) struct collector_settings settings =
		collector_settings_default();
	_cleanup_free_ char *script = xformat("exec </dev/null >/dev/null; %s", command);
	struct recording recording = { .settings = &settings,
				       .folder = folder,
				       .command = (char *[]){ "sh", "-c", script, NULL } };

	settings.target = TARGET_COMMAND;
	settings.command_line = xstrdup(command);

	struct error *err = choose_sampling(cli, &settings) ?: recording_run(&recording);
	if (err)
		return err;
	if (recording.interrupted)
		return error_new("interrupted, so nothing is compared");
	if (recording.exit_status)
		return error_hint(
			error_new("'%s' ended with the status %d", command, recording.exit_status),
			"a run that fails is no measurement; if it is meant, add '|| true'");
	if (!recording.totals.samples)
		return error_hint(error_new("'%s' got no samples", command),
				  "run for longer, or sample more often with -F");
	return folder_rename_session(folder, SESSION_CURRENT, session);
}

static struct error *record_all(const struct cli *cli, struct job *job)
{
	struct error *err = scratch_create("compare", &job->scratch);

	for (uint64_t run = 0; !err && run < 2 * job->repeats; run++) {
		_cleanup_free_ char *session =
			xformat("%c-%ju", "AB"[run % 2], (uintmax_t)run / 2 + 1);

		if (isatty(STDERR_FILENO))
			log_note("run %s of %ju", session, (uintmax_t)job->repeats);
		err = record_one(cli, job->scratch, cli->words[run % 2], session);
	}
	return err;
}

/* As the words of a spec: a folder, a session's file, or else names of sessions. */
static void describe_side(const char *word, string_vec *words)
{
	_cleanup_free_ char *copy = xstrdup(word);
	const char *base = path_base(word);
	struct stat status;
	bool exists = stat(word, &status) == 0;

	vec_push(words, xstrdup("{"));
	if (exists && S_ISREG(status.st_mode) && ends_with(word, ".db")) {
		vec_push(words, xformat("archive:%s", dirname(copy)));
		vec_push(words, xformat("session:%.*s", (int)(strlen(base) - strlen(".db")), base));
	} else if (base != word || (exists && S_ISDIR(status.st_mode))) {
		vec_push(words, xformat("archive:%s", skip_prefix(word, "archive:") ?: word));
	} else {
		vec_push(words, strchr(word, ':') ? xstrdup(word) : xformat("session:%s", word));
	}
	vec_push(words, xstrdup("}"));
}

static bool is_program(const char *word)
{
	struct stat status;

	return strchr(word, '/') && !ends_with(word, ".db") && stat(word, &status) == 0 &&
	       S_ISREG(status.st_mode) && status.st_mode & S_IXUSR;
}

/* Everything becomes COMMON { A } { B }. */
static struct error *read_specs(const struct cli *cli, struct job *job)
{
	struct cli as_difference = *cli;
	bool has_braces = false;

	for (int i = 0; i < cli->word_count; i++)
		has_braces |= !job->runs_commands && streq(cli->words[i], "{");
	for (int i = has_braces ? 0 : 2; i < cli->word_count; i++)
		vec_push(&job->words, xstrdup(cli->words[i]));
	for (int i = 0; i < 2 && !has_braces && !job->runs_commands; i++)
		if (is_program(cli->words[i]))
			return error_hint(
				error_usage("%s is a program, not a session", cli->words[i]),
				"to run and compare two commands, add --run");
	if (!has_braces) {
		describe_side(job->runs_commands ? "session:A-*" : cli->words[0], &job->words);
		describe_side(job->runs_commands ? "session:B-*" : cli->words[1], &job->words);
	}
	vec_push(&job->words, NULL);
	as_difference.words = job->words.items;
	return profile_options_parse(&as_difference, &job->profile);
}

static struct error *draw(struct job *job)
{
	job->picture.request = job->profile.request;
	job->picture.input.spec = &job->profile.spec;
	job->picture.input.by_amount = job->comparison.sampled_alike;
	job->picture.old_spec = &job->profile.old_spec;
	if (!job->comparison.sampled_alike)
		log_warning(
			"the sides differ in their rate or their number of runs, so %s compares shares",
			job->picture.path);
	return export_run(&job->picture);
}

static struct error *check_usage(const struct cli *cli, const struct job *job)
{
	if (cli->word_count < 2)
		return cli_usage_error(cli, "name two sessions, or two commands after --run");
	vec_for_each(arg, &cli->options) {
		if (!job->runs_commands &&
		    (arg->key == KEY_REPEAT || arg->key == 'e' || arg->key == 'F'))
			return cli_usage_error(cli, "--%s needs --run", arg->option->name);
	}
	return NULL;
}

static struct error *run(struct cli *cli)
{
	_cleanup_(job_free) struct job job = { .comparison.fail_above = -1,
					       .repeats = DEFAULT_REPEATS,
					       .rows = DEFAULT_ROWS };
	struct error *err = NULL;

	for (size_t i = 0; !err && i < cli->options.count; i++)
		err = apply(&job, &cli->options.items[i]);
	if (!err)
		err = check_usage(cli, &job) ?: read_specs(cli, &job);
	if (!err && job.runs_commands) {
		err = record_all(cli, &job);
		job.profile.request.folder = job.scratch;
	}
	if (!err)
		err = comparison_make(&job.comparison, &job.profile.request, &job.profile.old_spec,
				      &job.profile.spec);
	if (err)
		return err;
	vec_for_each(caveat, &job.comparison.caveats)
		log_warning("%s", *caveat);
	if (job.as_json)
		comparison_print_json(stdout, &job.comparison);
	else
		comparison_print_text(stdout, &job.comparison, job.rows);
	cli->exit_status = comparison_fails(&job.comparison) ? EXIT_SLOWER : 0;
	return job.picture.path ? draw(&job) : NULL;
}

static const struct cli_option options[] = {
	{ "run", KEY_RUN, NULL, "A and B are shell commands, to be run in turn" },
	{ "repeat", KEY_REPEAT, "N", "run each so many times (5)" },
	{ "event", 'e', "SPEC", "what to record in the runs (cpu-clock)" },
	{ "frequency", 'F', "HZ", "samples a second in the runs (999)" },
	{ "fail-above", KEY_FAIL_ABOVE, "PERCENT",
	  "exit with 3 if B is slower by more, and beyond the noise" },
	{ "inclusive", KEY_INCLUSIVE, NULL, "count each function's callees with it" },
	{ "top", KEY_TOP, "N", "show so many functions (15)" },
	{ "format", KEY_FORMAT, "FORMAT", "text (the default) or json" },
	{ "output", 'o', "FILE", "also write a flame graph of the change: .html or .svg" },
	{ 0 },
};

const struct command command_compare = {
	.name = "compare",
	.summary = "say whether a change made a program slower, and where",
	.usage = "[OPTION]... [--run] A B [SPEC]...",
	.description =
		"Compares CPU time itself, not shares, with 95% confidence intervals.  A and B\n"
		"are sessions: a name, a session's file or a folder.  Several names, with commas\n"
		"or as a glob, are repeated runs.  Each SPEC narrows both sides.\n",
	.options = options,
	.shared_options = profile_option_table,
	.examples = "  sonde compare previous current\n"
		    "  sonde compare --run './old in.txt' './new in.txt' --fail-above=5%\n"
		    "  sonde compare 'before-*' 'after-*' comm:nginx -o change.html\n",
	.run = run,
};
