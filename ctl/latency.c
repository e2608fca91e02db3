/* sonde latency: a recording of entries and returns, and then the lengths of the calls. */
#include <inttypes.h>

#include "ctl/commands.h"
#include "ctl/sampling_options.h"
#include "ctl/scratch.h"
#include "daemon/recording.h"
#include "events/hit/timed.h"
#include "lib/base/log.h"
#include "report/latency/calls.h"

enum {
	KEY_DURATION = SAMPLING_KEY_LIMIT,
	KEY_SLOWEST,
	KEY_FORMAT,
};

enum {
	DEFAULT_SLOWEST = 3,
	MOST_SLOWEST = 1000,
};

struct view {
	uint64_t slowest;
	int as_json;
};

static struct error *apply(struct recording *recording, struct view *view,
			   const struct cli_arg *arg)
{
	switch (arg->key) {
	case KEY_DURATION:
		return cli_duration(arg, &recording->duration);
	case KEY_SLOWEST:
		return cli_number(arg, 0, MOST_SLOWEST, &view->slowest);
	case KEY_FORMAT:
		return cli_choice(arg, (const char *[]){ "text", "json", NULL }, &view->as_json);
	default:
		return sampling_option_apply(recording->settings, arg);
	}
}

static struct error *choose_target(const struct cli *cli, struct recording *recording)
{
	int targets = sampling_options_count_targets(cli);

	if (!cli->word_count)
		return cli_usage_error(
			cli, "name what to time, such as uprobe:./shop:settle or syscall:read");
	if (targets > 1 || (!targets && cli->word_count == 1))
		return cli_usage_error(
			cli,
			"name one thing to watch: a command after --, -p PID, --cgroup=PATH or -a");
	if (cli->word_count > 1)
		recording->command = cli->words + 1;
	if (!targets)
		recording->settings->target = TARGET_COMMAND;
	return NULL;
}

static void announce(const struct recording *recording)
{
	if (!recording->command && !recording->duration)
		log_note("timing calls; press Ctrl-C to stop");
}

static void warn_of_gaps(const struct calls *calls)
{
	profile_warn(calls->profile, calls->slowest.count > 0);
	if (profile_samples_lost(calls->profile))
		log_warning(
			"with hits lost, calls are missing, and two may have been taken for one");
	if (calls->unfinished)
		log_warning("calls that were not seen to return: %" PRIu64
			    " (inlined, left by a jump or still running)",
			    calls->unfinished);
	if (calls->unbegun)
		log_warning("calls that were not seen to begin: %" PRIu64, calls->unbegun);
}

static struct error *show(struct calls *calls, const struct recording *recording,
			  const struct view *view)
{
	struct error *err = recording->totals.samples ? calls_read(calls, recording->folder) : NULL;

	if (err)
		return err;
	if (calls->profile)
		warn_of_gaps(calls);
	if (!calls->lengths.count)
		return error_hint(
			error_new("no call both began and returned in the recorded processes"),
			"watch for longer, or see with 'sonde record' which functions run");
	(view->as_json ? calls_print_json : calls_print_text)(stdout, calls);
	return NULL;
}

static struct error *run(struct cli *cli)
{
	_cleanup_(collector_settings_free) struct collector_settings settings =
		collector_settings_default();
	_cleanup_(scratch_removep) char *folder = NULL;
	struct recording recording = { .settings = &settings, .on_start = announce };
	struct view view = { .slowest = DEFAULT_SLOWEST };
	struct error *err = NULL;
	bool is_syscall = false;

	for (size_t i = 0; !err && i < cli->options.count; i++)
		err = apply(&recording, &view, &cli->options.items[i]);
	if (!err)
		err = choose_target(cli, &recording)
			      ?: timed_probe_parse(&settings.events, cli->words[0], &is_syscall);
	if (!err)
		err = sampling_options_finish(&settings) ?: scratch_create("latency", &folder);
	recording.folder = folder;
	if (!err)
		err = recording_run(&recording);
	if (err)
		return err;
	cli->exit_status = recording.exit_status;

	_cleanup_(calls_free) struct calls calls = { .entry_event = settings.events.items[0].name,
						     .can_nest = !is_syscall,
						     .most_slowest = view.slowest };
	return show(&calls, &recording, &view);
}

static const struct cli_option options[] = {
	{ "pid", 'p', "PID", "watch a running process" },
	{ "all", 'a', NULL, "watch the whole machine" },
	{ "cgroup", KEY_CGROUP, "PATH", "watch a cgroup" },
	{ "duration", KEY_DURATION, "TIME", "stop after this long, such as 10s" },
	{ "slowest", KEY_SLOWEST, "N", "show the stacks of so many calls (3)" },
	{ "stack-size", KEY_STACK_SIZE, "SIZE", "the stack to copy at each hit (32K)" },
	{ "format", KEY_FORMAT, "FORMAT", "text (the default) or json" },
	{ 0 },
};

const struct command command_latency = {
	.name = "latency",
	.summary = "show how long each call of a function or system call takes",
	.usage = "[OPTION]... PROBE [-p PID | -a | --cgroup=PATH | -- COMMAND [ARG]...]",
	.description =
		"PROBE is uprobe:PATH:FUNC, kprobe:[MODULE:]FUNC or syscall:NAME, with any\n"
		"arguments to show for the slowest calls.  Times are by the wall clock, and\n"
		"include some microseconds for the probes.  The exit status is the command's.\n",
	.options = options,
	.examples = "  sudo sonde latency 'uprobe:./shop:settle id=order->id' -- ./shop\n"
		    "  sudo sonde latency syscall:fsync -p 1234 --duration=30s\n"
		    "  sudo sonde latency kprobe:vfs_read -a --format=json\n",
	.run = run,
};
