#include "ctl/profile_options.h"

#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/store/folder.h"

enum {
	KEY_SESSION_DIR = CLI_LONG_ONLY + 1000,
	KEY_SINCE = CLI_LONG_ONLY + 1900,
	KEY_UNTIL,
};

const struct cli_option profile_option_table[] = {
	{ "session-dir", KEY_SESSION_DIR, "DIR",
	  "where the sessions are: by default the folder of a recording\n"
	  "made here, or else the daemon's" },
	{ "since", KEY_SINCE, "WHEN",
	  "only samples from then on, in rotated sessions too:\n2h for two hours ago, 14:30, or '2026-01-31 14:30'" },
	{ "until", KEY_UNTIL, "WHEN", "only samples from before then, likewise" },
	{ "image-path", 'p', "DIRS", "look for binaries and debug files in these folders too" },
	{ "root", 'R', "DIR", "look for files under DIR too, by their recorded paths" },
	{ "demangle", 'D', "STYLE", "none, normal (the default), or smart for shorter C++ names" },
	{ "exclude-dependent", 'x', NULL, "drop a program's samples in libraries and the kernel" },
	{ "verbose", 'V', "LIST", NULL },
	{ "version", 'v', NULL, NULL },
	{ 0 },
};

static struct error *apply(const struct cli_arg *arg, struct profile_options *options)
{
	static const char *const styles[] = { [DEMANGLE_NONE] = "none",
					      [DEMANGLE_NORMAL] = "normal",
					      [DEMANGLE_SMART] = "smart",
					      NULL };
	struct profile_request *request = &options->request;
	struct error *err = NULL;
	int style = request->demangle;

	switch (arg->key) {
	case KEY_SESSION_DIR:
		request->folder = arg->value;
		return *arg->value ? NULL : cli_bad_value(arg, "the path of a folder");
	case PROFILE_KEY_FROM:
		request->from = arg->value;
		break;
	case KEY_SINCE:
	case KEY_UNTIL:
		return window_parse_time(arg->value, clock_ns(CLOCK_REALTIME),
					 arg->key == KEY_SINCE ? &options->spec.window.since
							       : &options->spec.window.until)
			       ? NULL
			       : cli_bad_value(arg, WINDOW_TIME_FORMS);
	case 'p':
		split_list(arg->value, ',', &options->image_dirs);
		break;
	case 'R':
		request->root = arg->value;
		break;
	case 'D':
		err = cli_choice(arg, styles, &style);
		request->demangle = style;
		break;
	case 'x':
		request->exclude_dependent = true;
		break;
	}
	return err;
}

static bool is_shared(const struct cli_option *option)
{
	for (const struct cli_option *row = profile_option_table; row->key; row++)
		if (row == option)
			return true;
	return option->key == PROFILE_KEY_FROM;
}

struct error *profile_options_parse(const struct cli *cli, struct profile_options *ret)
{
	ret->request.folder = folder_for_reading(cli->compat);
	ret->request.demangle = DEMANGLE_NORMAL;
	vec_for_each(arg, &cli->options) {
		struct error *err = is_shared(arg->option) ? apply(arg, ret) : NULL;

		if (err)
			return err;
	}
	if (ret->spec.window.until && ret->spec.window.since >= ret->spec.window.until)
		return error_hint(
			error_usage("--since is not earlier than --until"),
			"a length of time counts back from now, as in --since=2h --until=1h");
	ret->old_spec.window = ret->spec.window;
	vec_push(&ret->image_dirs, NULL);
	ret->request.image_dirs = (const char *const *)ret->image_dirs.items;
	return profile_spec_parse(cli->words, &ret->spec, &ret->old_spec, &ret->is_difference);
}

void profile_options_free(struct profile_options *options)
{
	profile_spec_free(&options->spec);
	profile_spec_free(&options->old_spec);
	string_vec_free(&options->image_dirs);
}
