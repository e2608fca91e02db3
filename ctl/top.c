/* sonde top: a recording into a folder of its own, and a view that reads it as it grows. */
#include <poll.h>
#include <signal.h>

#include "ctl/commands.h"
#include "ctl/sampling_options.h"
#include "ctl/scratch.h"
#include "daemon/recording.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "report/load.h"
#include "report/top/screen.h"
#include "report/top/terminal.h"

enum {
	KEY_WINDOW = SAMPLING_KEY_LIMIT,
	KEY_DELAY = 'd',
	KEY_WAIT_MS = 100, /* the longest that a signal or the end of a process goes unnoticed */
};

struct top {
	int64_t window, delay, next_update;
	struct profile_request request;
	struct profile_spec spec;
	struct profile_loader *loader;
	struct top_screen *screen;
	bool user_left;
	struct error *err;
};

static struct error *update(struct top *top, struct collector *collector)
{
	struct error *err = collector_flush(collector);

	if (!err && !top->loader)
		err = profile_loader_open(&top->request, &top->spec, &top->loader);
	if (!err && !top->screen)
		err = top_screen_open(profile_loader_profile(top->loader), top->window,
				      &top->screen);
	if (!err)
		err = profile_loader_advance(top->loader);
	if (!err)
		top_screen_update(top->screen);
	top->next_update = clock_ns(CLOCK_MONOTONIC) + top->delay;
	return err;
}

static bool attend(void *context, struct collector *collector)
{
	struct top *top = context;
	struct pollfd keyboard = { STDIN_FILENO, POLLIN, 0 };

	if (!ms_until(top->next_update) && (top->err = update(top, collector)))
		return false;
	poll(&keyboard, 1, MIN(ms_until(top->next_update), KEY_WAIT_MS));
	top->user_left = (keyboard.revents & ~POLLIN) || !top_screen_read_keys(top->screen);
	return !top->user_left;
}

static struct error *watch(struct top *top, struct collector_settings *settings)
{
	_cleanup_(scratch_removep) char *folder = NULL;
	struct error *err = scratch_create("top", &folder);
	if (err)
		return err;

	struct recording recording = {
		.settings = settings, .folder = folder, .attend = attend, .context = top
	};
	top->request.folder = folder;
	err = recording_run(&recording);
	top_screen_close(top->screen);
	profile_loader_close(top->loader);
	if (top->err) {
		error_free(err);
		return top->err;
	}
	if (!err && recording.user_only)
		log_note("only user code was sampled; for the kernel too, run as root");
	if (!err && !top->user_left) {
		_cleanup_free_ char *summary = recording_summary(&recording);

		log_note("the recording ended: %s", summary);
	}
	return err;
}

static struct error *run_top(struct cli *cli)
{
	_cleanup_(collector_settings_free) struct collector_settings settings =
		collector_settings_default();
	struct top top = {
		.window = 5 * NS_PER_SECOND,
		.delay = NS_PER_SECOND,
		.request = { .demangle = DEMANGLE_SMART, .keep = PROFILE_CALLERS },
	};
	struct error *err;

	/* The folder is temporary, and may be in memory. */
	settings.slice_length = 60 * NS_PER_SECOND;
	settings.image_cap = MIB(256);
	vec_for_each(arg, &cli->options) {
		if (arg->key == KEY_WINDOW || arg->key == KEY_DELAY)
			err = cli_duration(arg, arg->key == KEY_WINDOW ? &top.window : &top.delay);
		else
			err = sampling_option_apply(&settings, arg);
		if (err)
			return err;
	}
	if (cli->word_count)
		return cli_usage_error(cli, "unexpected word '%s'; name a process with -p",
				       cli->words[0]);
	if (sampling_options_count_targets(cli) > 1)
		return cli_usage_error(cli, "more than one thing to watch was named");
	top.window = MAX(top.window, top.delay);
	return terminal_check() ?: sampling_options_finish(&settings) ?: watch(&top, &settings);
}

static const struct cli_option options[] = {
	{ "window", KEY_WINDOW, "TIME", "how far back the list looks (5s)" },
	{ "delay", KEY_DELAY, "TIME", "the time between updates (1s)" },
	{ 0 },
};

const struct command command_top = {
	.name = "top",
	.summary = "watch the hot functions live",
	.usage = "[OPTION]... [-p PID | --cgroup=PATH]",
	.description = "Watches the whole machine, unless a process or cgroup is named.  Keys:\n"
		       "  Up, Down     choose a function      Enter, Left  its callers, and back\n"
		       "  s, t, n, i   sort by self, total, name or image; again to reverse\n"
		       "  a            all samples so far, or the recent ones      z  forget them\n"
		       "  p            pause        e  the next event        q  quit\n",
	.options = sampling_options,
	.shared_options = options,
	.examples = "  sonde top -p 1234\n"
		    "  sudo sonde top -F 99 --window=30s\n"
		    "  sudo sonde top --cgroup=system.slice/nginx.service\n",
	.run = run_top,
};
