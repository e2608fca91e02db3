/* sonde record, and operf. */
#include "ctl/commands.h"
#include "ctl/export.h"
#include "ctl/sampling_options.h"
#include "daemon/recording.h"
#include "events/off_cpu.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/base/quote.h"
#include "lib/base/remedy.h"
#include "lib/store/folder.h"
#include "lib/store/rows.h"

enum {
	KEY_DURATION = SAMPLING_KEY_LIMIT,
	KEY_SESSION_DIR,
	KEY_SLICE,
	KEY_APPEND,
	KEY_IMAGE_CAP,
	KEY_BY_THREAD,
	KEY_BY_CPU,
	KEY_OUTPUT = 'o',
};

static const struct cli_option options[] = {
	{ "duration", KEY_DURATION, "TIME", "stop after this long, such as 10s" },
	{ "output", KEY_OUTPUT, "FILE", "also export, in the format that the ending names" },
	{ "session-dir", KEY_SESSION_DIR, "DIR", "where the session goes (./sonde_data)" },
	{ "append", KEY_APPEND, NULL, "add to the current session" },
	{ "slice", KEY_SLICE, "TIME", "how finely samples are dated (100ms)" },
	{ "image-cap", KEY_IMAGE_CAP, "SIZE", "the most that kept binaries may take (2G)" },
	{ 0 },
};

static const struct cli_option operf_options[] = {
	{ "system-wide", 's', NULL, "profile the whole machine" },
	{ "pid", 'p', "PID", "profile a running process" },
	{ "events", 'e', "SPECS", "NAME:COUNT[:UNITMASK[:KERNEL[:USER]]], with commas between" },
	{ "callgraph", 'g', NULL, "record call graphs" },
	{ "vmlinux", 'k', "FILE", "the running kernel, with its debug data" },
	{ "session-dir", 'd', "DIR", "where the session goes (./oprofile_data)" },
	{ "append", 'a', NULL, "add to the current session" },
	{ "separate-thread", 't', NULL, "have reports show each thread apart" },
	{ "separate-cpu", 'c', NULL, "have reports show each CPU apart" },
	{ "lazy-conversion", 'l', NULL, "accepted and ignored" },
	{ "verbose", 'V', "LIST", "accepted and ignored" },
	{ "version", 'v', NULL, "print the version" },
	{ "usage", 'u', NULL, "print this text" },
	{ 0 },
};

static struct error *apply(struct recording *recording, const struct cli_arg *arg,
			   const char **output)
{
	switch (arg->key) {
	case KEY_DURATION:
		return cli_duration(arg, &recording->duration);
	case KEY_SLICE:
		return cli_duration(arg, &recording->settings->slice_length);
	case KEY_IMAGE_CAP:
		return cli_size(arg, &recording->settings->image_cap);
	case KEY_SESSION_DIR:
		recording->folder = arg->value;
		return arg->value[0] ? NULL : cli_bad_value(arg, "the path of a folder");
	case KEY_APPEND:
		recording->append = true;
		return NULL;
	case KEY_BY_THREAD:
	case KEY_BY_CPU:
		recording->settings->separate |=
			arg->key == KEY_BY_CPU ? SEPARATE_CPU : SEPARATE_THREAD;
		return NULL;
	case KEY_OUTPUT:
		*output = arg->value;
		return export_check_file_name(arg->value);
	default:
		return sampling_option_apply(recording->settings, arg);
	}
}

static char *join_for_shell(char *const *words)
{
	char *line = NULL;

	for (; *words; words++) {
		_cleanup_free_ char *word = quoted_for_shell(*words);

		append_format(&line, "%s%s", line ? " " : "", word);
	}
	return line;
}

/* With another target, a command only says how long to record. */
static struct error *choose_target(struct cli *cli, struct recording *recording)
{
	struct collector_settings *settings = recording->settings;
	int targets = sampling_options_count_targets(cli);
	uint64_t depth;

	if (targets + (cli->compat && cli->word_count) > 1)
		return cli_usage_error(cli, "more than one thing to record was named");
	if (!targets && !cli->word_count && !settings->images.count)
		return cli_usage_error(cli, "nothing to record: give a command, %s",
				       cli->compat ? "--pid or --system-wide"
						   : "-p PID, --cgroup=PATH or -a");
	if (cli->word_count && cli->options.count &&
	    vec_last(&cli->options)->key == KEY_CALLGRAPH && !vec_last(&cli->options)->value &&
	    parse_u64(cli->words[0], &depth))
		return cli_usage_error(cli, "a depth is written as --callgraph=%s", cli->words[0]);
	if (cli->word_count)
		recording->command = cli->words;
	if (!targets && cli->word_count) {
		settings->target = TARGET_COMMAND;
		settings->command_line = join_for_shell(cli->words);
	}
	return NULL;
}

static void warn_if_user_only(const struct recording *recording)
{
	if (recording->user_only)
		log_error_as_warning(remedy_paranoid(
			error_new("only user code is sampled, not the kernel"), REACH_KERNEL));
}

static void announce(const struct recording *recording)
{
	warn_if_user_only(recording);
	if (!recording->command && !recording->duration)
		log_note("recording; press Ctrl-C to stop");
}

static void announce_as_operf(const struct recording *recording)
{
	warn_if_user_only(recording);
	if (!recording->command) {
		printf("operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n", getpid());
		fflush(stdout);
	}
	log_note("Profiler started");
}

static struct error *record(struct cli *cli, struct recording *recording, const char **output)
{
	struct error *err = NULL;

	for (size_t i = 0; !err && i < cli->options.count; i++)
		err = apply(recording, &cli->options.items[i], output);
	if (!err)
		err = choose_target(cli, recording);
	if (!err)
		err = sampling_options_finish(recording->settings);
	if (!err)
		err = recording_run(recording);
	cli->exit_status = recording->exit_status;
	return err;
}

static char *next_step(const struct recording *recording, const char *output)
{
	const event_vec *events = &recording->settings->events;

	if (!recording->totals.samples && events->count == 1 && off_cpu_among(events))
		return xstrdup("no thread waited");
	if (!recording->totals.samples && event_vec_has_probes(events))
		return xstrdup("no probe was hit in the recorded processes");
	if (!recording->totals.samples)
		return xstrdup("run for longer, or sample more often with -F");
	if (output)
		return xformat("see %s", output);

	const char *view = events->count == 1 && off_cpu_among(events) ? "--waits"
			   : streq(events->items[0].unit, "bytes")     ? "-l --inclusive"
								       : "-l";
	if (streq(recording->folder, folder_for_record(false)))
		return xformat("next: sonde report %s", view);

	_cleanup_free_ char *folder = quoted_for_shell(recording->folder);
	return xformat("next: sonde report %s --session-dir=%s", view, folder);
}

static struct error *run_record(struct cli *cli)
{
	_cleanup_(collector_settings_free) struct collector_settings settings =
		collector_settings_default();
	struct recording recording = { .settings = &settings,
				       .folder = folder_for_record(false),
				       .on_start = announce };
	const char *output = NULL;
	struct error *err = record(cli, &recording, &output);

	if (err)
		return err;
	if (output && recording.totals.samples)
		err = export_session_to_file(recording.folder, output);

	_cleanup_free_ char *summary = recording_summary(&recording);
	_cleanup_free_ char *next = next_step(&recording, err ? NULL : output);
	log_note("%s; %s", summary, next);
	return err;
}

/* operf's letters, as the keys of record's options. */
static int key_for_operf(int letter)
{
	static const struct {
		int letter, key;
	} keys[] = { { 's', 'a' },	   { 'a', KEY_APPEND },	   { 'd', KEY_SESSION_DIR },
		     { 'k', KEY_VMLINUX }, { 't', KEY_BY_THREAD }, { 'c', KEY_BY_CPU } };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].letter == letter)
			return keys[i].key;
	return letter;
}

static struct error *write_operf_log(const char *folder, const char *summary)
{
	_cleanup_free_ char *samples = xformat("%s/samples", folder);
	_cleanup_free_ char *path = xformat("%s/operf.log", samples);
	_cleanup_free_ char *text = xformat("%s\n", summary);

	return make_folders(samples, 0750) ?: file_replace(path, text, strlen(text), 0640);
}

static struct error *run_operf(struct cli *cli)
{
	_cleanup_(collector_settings_free) struct collector_settings settings =
		collector_settings_default();
	struct recording recording = { .settings = &settings,
				       .folder = folder_for_record(true),
				       .on_start = announce_as_operf };
	const char *output = NULL;

	settings.max_depth = 0;
	settings.separate = SEPARATE_LIBRARY | SEPARATE_KERNEL;
	vec_for_each(arg, &cli->options)
		arg->key = key_for_operf(arg->key);

	struct error *err = record(cli, &recording, &output);
	if (err)
		return err;

	_cleanup_free_ char *summary = recording_summary(&recording);
	log_note("%s", summary);
	fputs("\nProfiling done.\n", stderr);
	return write_operf_log(recording.folder, summary);
}

const struct command command_record = {
	.name = "record",
	.summary = "profile a command, a process, a cgroup or the machine",
	.usage = "[OPTION]... [-a | -p PID | --cgroup=PATH] [-- COMMAND [ARG]...]",
	.description =
		"Samples with whole stacks until the command or the processes end, --duration\n"
		"is over, or Ctrl-C is pressed.  With -a, -p or --cgroup, a command only says\n"
		"how long to record.  The exit status is the command's.  The session that was\n"
		"there is kept as session:previous.\n",
	.options = sampling_options,
	.shared_options = options,
	.examples = "  sonde record -- g++ -O2 -c big.cc && sonde report -l\n"
		    "  sonde record -p 1234 --duration=10s -o flames.html\n"
		    "  sudo sonde record -a -F 99 -- sleep 30\n"
		    "  sonde record --event=page-faults:1 -- ./program\n",
	.runs_program = true,
	.run = run_record,
};

const struct command command_operf = {
	.name = "operf",
	.usage = "[OPTION]... [--system-wide | --pid PID | COMMAND [ARG]...]",
	.description = "OProfile's way to run 'sonde record'.\n",
	.options = operf_options,
	.examples = "  operf -g ./program && opreport -l\n",
	.runs_program = true,
	.run = run_operf,
};
