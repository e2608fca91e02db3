/* sonde ctl, and opcontrol. */
#include "ctl/commands.h"
#include "ctl/sampling_options.h"
#include "daemon/saved_settings.h"
#include "daemon/service.h"
#include "events/hit/resolve.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "lib/store/access.h"
#include "lib/store/folder.h"
#include "lib/store/reader.h"

enum {
	KEY_SETUP = SAMPLING_KEY_LIMIT,
	KEY_START_DAEMON,
	KEY_RESET,
	KEY_SAVE,
	KEY_STATUS,
	KEY_INIT,
	KEY_DEINIT,
	KEY_SESSION_DIR,
	KEY_SLICE,
	KEY_IMAGE_CAP,
	KEY_ROTATE,
	KEY_KEEP,
	KEY_CPU_TYPE,
	KEY_FORMAT,
	KEY_BUFFER_SIZE,
	KEY_BUFFER_WATERSHED,
	KEY_KERNEL_RANGE,
	KEY_XEN,
	KEY_ACTIVE_DOMAINS,
	KEY_S390_BUFFER,
};

static const struct cli_option actions[] = {
	{ "setup", KEY_SETUP, NULL, "save the settings that are given with it" },
	{ "start", 's', NULL, "start the daemon if need be, and sample" },
	{ "start-daemon", KEY_START_DAEMON, NULL, "start the daemon without sampling" },
	{ "dump", 'd', NULL, "return when every sample so far is in the session" },
	{ "stop", 't', NULL, "dump, and pause" },
	{ "shutdown", 'h', NULL, "dump, and end the daemon" },
	{ "reset", KEY_RESET, NULL, "empty the current session" },
	{ "save", KEY_SAVE, "NAME", "keep the current session as session:NAME" },
	{ "status", KEY_STATUS, NULL, "show the daemon, its settings and its losses" },
	{ "list-events", 'l', NULL, "list the events, or those that match a word after it" },
	{ "init", KEY_INIT, NULL, "do nothing: there is no driver to load" },
	{ "deinit", KEY_DEINIT, NULL, "the same as --shutdown" },
	{ 0 },
};

static const struct cli_option settings_options[] = {
	{ "event", 'e', "SPEC",
	  "NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], a probe such as\n'uprobe:PATH:FUNC [ARG]...', or default; may be repeated" },
	{ "callgraph", 'c', "DEPTH", "keep this many frames of each stack; 0 for none (0)" },
	{ "image", 'i', "PATHS", "sample only these programs or libraries, or all" },
	{ "separate", 'p', "LIST",
	  "what reports show apart: none, library, kernel,\nthread, cpu or all" },
	{ "vmlinux", KEY_VMLINUX, "FILE", "the running kernel, with its debug data" },
	{ "no-vmlinux", KEY_NO_VMLINUX, NULL, "name the kernel's functions from kallsyms alone" },
	{ "frequency", 'F', "HZ", "samples a second, for events without a count (999)" },
	{ "slice", KEY_SLICE, "TIME", "how finely samples are dated (10s)" },
	{ "stack-size", KEY_STACK_SIZE, "SIZE", "how much stack is copied for each sample (64K)" },
	{ "cpu-buffer-size", KEY_RING_SAMPLES, "N",
	  "how many samples each CPU's ring holds; 0 to fit" },
	{ "image-cap", KEY_IMAGE_CAP, "SIZE", "the most that kept binaries may take (2G)" },
	{ "rotate", KEY_ROTATE, "TIME", "begin a new session this often, or none" },
	{ "keep", KEY_KEEP, "SIZE|TIME",
	  "remove the rotated sessions beyond this, such as\n2G or 7d, or none; one of each may be given" },
	{ "session-dir", KEY_SESSION_DIR, "DIR", "the folder of the daemon and its sessions" },
	{ "cpu-type", KEY_CPU_TYPE, "TYPE", "with --list-events: another CPU's events" },
	{ "format", KEY_FORMAT, "FORMAT", "with --list-events: text or json" },
	{ "verbose", 'V', "[LIST]", "log every request" },
	{ "version", 'v', NULL, NULL },
	{ "buffer-size", KEY_BUFFER_SIZE, "N", NULL },
	{ "buffer-watershed", KEY_BUFFER_WATERSHED, "N", NULL },
	{ "kernel-range", KEY_KERNEL_RANGE, "START,END", NULL },
	{ "xen", KEY_XEN, "FILE", NULL },
	{ "active-domains", KEY_ACTIVE_DOMAINS, "LIST", NULL },
	{ "s390hwsampbufsize", KEY_S390_BUFFER, "N", NULL },
	{ 0 },
};

struct request {
	struct cli *cli;
	const char *folder;
	const struct cli_arg *action; /* NULL if there are only settings */
	bool has_settings, has_folder, has_setup, verbose;
};

static bool is_action(const struct cli_arg *arg)
{
	return arg->option >= actions && arg->option < actions + ARRAY_SIZE(actions);
}

static struct error *sort_options(struct request *request)
{
	struct cli *cli = request->cli;
	const struct cli_arg *for_listing = NULL;

	vec_for_each(arg, &cli->options) {
		if (arg->key == KEY_SESSION_DIR && !arg->value[0])
			return cli_bad_value(arg, "the path of a folder");
		if (arg->key == KEY_SESSION_DIR) {
			request->folder = arg->value;
			request->has_folder = true;
		} else if (arg->key == KEY_SETUP) {
			request->has_setup = true;
		} else if (arg->key == 'V') {
			request->verbose = true;
		} else if (arg->key == KEY_CPU_TYPE || arg->key == KEY_FORMAT) {
			for_listing = arg;
		} else if (!is_action(arg)) {
			request->has_settings = true;
		} else if (request->action && request->action->key != arg->key) {
			return cli_usage_error(
				cli, "--%s and --%s cannot go together: one action at a time",
				request->action->option->name, arg->option->name);
		} else {
			request->action = arg;
		}
	}

	int key = request->action ? request->action->key : 0;
	bool starts = key == 's' || key == KEY_START_DAEMON;
	if (key != 'l' && cli->word_count)
		return cli_usage_error(cli, "unexpected word '%s'", cli->words[0]);
	if (key != 'l' && for_listing)
		return cli_usage_error(cli, "--%s goes only with --list-events",
				       for_listing->option->name);
	if (key && !starts && (request->has_settings || request->has_setup))
		return cli_usage_error(cli, "settings go alone or with --start, not with --%s",
				       request->action->option->name);
	if (!key && !request->has_settings && !request->has_folder)
		return cli_usage_error(cli, request->has_setup
						    ? "--setup needs at least one setting"
						    : "no action or setting was given");
	if (request->verbose && !starts)
		return cli_usage_error(cli, "--verbose goes only with --start or --start-daemon");
	return NULL;
}

static struct error *apply_setting(struct collector_settings *settings, const struct cli_arg *arg)
{
	struct cli_arg as_shared = *arg;

	switch (arg->key) {
	case 'e':
		if (strcasecmp(arg->value, "default") != 0)
			break;
		return NULL;
	case 'i':
		as_shared.key = KEY_IMAGE;
		if (!streq(arg->value, "all"))
			break;
		string_vec_free(&settings->images);
		return NULL;
	case 'c':
		as_shared.key = KEY_CALLGRAPH;
		break;
	case 'p':
		return separation_parse(arg->value, &settings->separate)
			       ? NULL
			       : cli_bad_value(
					 arg,
					 "a list of none, library, kernel, thread, cpu and all");
	case KEY_SLICE:
		return cli_duration(arg, &settings->slice_length);
	case KEY_IMAGE_CAP:
		return cli_size(arg, &settings->image_cap);
	case KEY_ROTATE:
		return retention_parse_rotate(&settings->retention, arg->value)
			       ? NULL
			       : cli_bad_value(arg, RETENTION_ROTATE_FORMS);
	case KEY_KEEP:
		return retention_parse_keep(&settings->retention, arg->value)
			       ? NULL
			       : cli_bad_value(arg, RETENTION_KEEP_FORMS);
	case KEY_XEN:
	case KEY_ACTIVE_DOMAINS:
	case KEY_S390_BUFFER:
		return error_hint(error_new("--%s is not supported: it configures a sampler of "
					    "OProfile's old driver",
					    arg->option->name),
				  "leave it out");
	default:
		break;
	}
	return sampling_option_apply(settings, &as_shared);
}

/* Nothing is saved unless all of it is sound. */
static struct error *set_up(const struct request *request)
{
	_cleanup_(collector_settings_free) struct collector_settings settings = { 0 };
	struct error *err = access_check_folder(request->folder)
				    ?: saved_settings_load(request->folder, &settings);
	bool has_events = false;

	/* The events of one call replace all earlier ones, and so do its images and --keep. */
	vec_for_each(arg, &request->cli->options) {
		has_events |= arg->key == 'e';
		if (arg->key == 'e')
			event_vec_free(&settings.events);
		if (arg->key == 'i')
			string_vec_free(&settings.images);
		if (arg->key == KEY_KEEP)
			retention_parse_keep(&settings.retention, "none");
	}
	for (size_t i = 0; !err && i < request->cli->options.count; i++)
		err = apply_setting(&settings, &request->cli->options.items[i]);
	for (size_t i = 0; !err && has_events && i < settings.events.count; i++)
		err = event_check_available(&settings.events.items[i], EVENT_SAMPLED);
	if (!err && has_events)
		err = hit_resolve_events(&settings.events);
	return err ?: saved_settings_store(request->folder, &settings);
}

static void print_line(const char *label, const char *text)
{
	fputs(label, stdout);
	quote_terminal(stdout, text);
	putchar('\n');
}

static void say_if_default_event(const char *folder)
{
	_cleanup_(collector_settings_free) struct collector_settings settings = { 0 };
	_cleanup_(error_freep) struct error *err = saved_settings_load(folder, &settings);

	if (err || settings.events.count)
		return;
	error_free(sampling_options_finish(&settings));
	print_line("Using default event: ", settings.events.items[0].spec);
}

/* Anew for each start, since the programs may have been rebuilt. */
static struct error *plan_probes(const char *folder)
{
	_cleanup_(collector_settings_free) struct collector_settings settings = { 0 };

	return saved_settings_load(folder, &settings) ?: hit_resolve_events(&settings.events) ?: saved_plans_store(folder, &settings.events);
}

static struct error *start(const struct request *request, bool sample)
{
	_cleanup_free_ char *log = control_log_path(request->folder);
	struct daemon_state state;

	struct error *err = access_check_folder(request->folder);
	if (err)
		return err;
	/* A daemon that cannot write says so here, but it is running all the same. */
	err = control_ask(request->folder, CONTROL_STATUS, NULL, &state);
	bool launching = !state.pid;
	if (!launching)
		error_free(take_ptr(err));
	if (!err && sample && (!state.sampling || request->has_settings))
		err = plan_probes(request->folder);
	if (!err && launching)
		err = control_launch(request->folder, request->verbose);
	if (err)
		return err;
	if (sample)
		err = control_ask(request->folder,
				  request->has_settings ? CONTROL_RESTART : CONTROL_START, NULL,
				  &state);
	if (err && launching)
		error_free(control_ask(request->folder, CONTROL_SHUTDOWN, NULL, &state));
	if (err)
		return err;

	if (!state.sampling)
		say_if_default_event(request->folder);
	if (launching && request->cli->compat)
		puts("Using 2.6+ OProfile kernel interface.\nReading module info.");
	print_line("Using log file ", log);
	if (launching)
		puts("Daemon started.");
	else if (!sample || (state.sampling && !request->has_settings))
		log_note("the daemon is %s already", sample ? "sampling" : "running");
	if (sample)
		puts("Profiler running.");
	return NULL;
}

static struct error *stop(const struct request *request, enum control_action action)
{
	struct daemon_state state;
	struct error *err = control_ask(request->folder, action, NULL, &state);

	if (err)
		return err;
	if (!state.pid && action == CONTROL_DUMP)
		return error_hint(error_new("no daemon is running in %s", request->folder),
				  "start one with --start, or name its folder with --session-dir");
	if (!state.pid)
		puts("Daemon not running");
	if (state.pid && action != CONTROL_DUMP)
		puts(action == CONTROL_STOP ? "Stopping profiling."
					    : "Stopping profiling.\nKilling daemon.");
	return NULL;
}

static struct error *change_session(const struct request *request, enum control_action action)
{
	const char *name = request->action->value;
	struct daemon_state state = { 0 };
	struct error *err = name ? session_name_check(name) : NULL;

	if (!err)
		err = control_ask(request->folder, action, name, &state);
	if (!err && state.pid)
		puts("Signalling daemon... done");
	if (err || state.pid)
		return err;

	_cleanup_(service_free) struct service service = { .folder = request->folder };
	_cleanup_close_ int lock = -1;
	return folder_lock(request->folder, &lock) ?: service_do(&service, action, name);
}

static struct error *print_losses(const char *folder)
{
	_cleanup_free_ char *path = folder_session_path(folder, SESSION_CURRENT);
	_cleanup_(store_reader_closep) struct store_reader *reader = NULL;
	uint64_t totals[LOSS_CAUSE_LIMIT] = { 0 };

	if (!folder_has_session(folder, SESSION_CURRENT))
		return NULL;

	struct error *err = store_reader_open(path, &reader) ?: store_reader_read_losses(reader);
	if (err)
		return err;
	vec_for_each(loss, &store_reader_contents(reader)->losses)
		totals[loss->cause < LOSS_CAUSE_LIMIT ? loss->cause : 0] += loss->count;
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++) {
		_cleanup_free_ char *text = loss_describe(cause, totals[cause]);

		if (totals[cause])
			puts(text);
	}
	return NULL;
}

static void print_settings(const char *folder, const struct collector_settings *settings)
{
	_cleanup_free_ char *absolute = path_absolute(folder), *images = NULL;
	_cleanup_free_ char *separate = separation_describe(settings->separate);

	print_line("Session-dir: ", absolute);
	for (size_t i = 0; i < settings->events.count; i++) {
		printf("Event %zu", i);
		print_line(": ", settings->events.items[i].spec);
	}
	for (char *comma; (comma = strchr(separate, ','));)
		*comma = ' ';
	print_line("Separate options: ", separate);
	print_line("vmlinux file: ", settings->vmlinux ?: "none");
	vec_for_each(image, &settings->images)
		append_format(&images, "%s%s", images ? "," : "", *image);
	print_line("Image filter: ", images ?: "none");
	printf("Call-graph depth: %u\n", settings->max_depth);
	if (settings->frequency != EVENT_DEFAULT_FREQUENCY)
		printf("Frequency: %u Hz\n", settings->frequency);

	_cleanup_free_ char *limits = NULL;
	retention_describe(&settings->retention, &limits);
	for (char *rest = limits; rest && *rest;)
		print_line("Limit: --", strsep(&rest, "\n"));
}

static struct error *show_status(const struct request *request)
{
	_cleanup_(collector_settings_free) struct collector_settings settings = { 0 };
	struct daemon_state state;
	struct error *err = control_ask(request->folder, CONTROL_STATUS, NULL, &state);

	if (err && !state.pid)
		return err;
	if (state.pid)
		printf("Daemon %s: pid %d\n", state.sampling ? "running" : "paused", state.pid);
	else
		puts("Daemon not running");
	if (err)
		print_line(err->errnum == EAGAIN ? "Sampling will go on once this is mended: "
						 : "Samples are held in memory: ",
			   err->message);
	error_free(err);

	err = saved_settings_load(request->folder, &settings);
	if (err)
		return err;
	print_settings(request->folder, &settings);
	return print_losses(request->folder);
}

static void say_if_sampling(const char *folder)
{
	struct daemon_state state;

	error_free(control_ask(folder, CONTROL_STATUS, NULL, &state));
	if (state.sampling)
		log_note("the daemon is sampling: the new settings hold after --stop and --start");
}

static struct error *run(struct cli *cli)
{
	struct request request = { .cli = cli, .folder = folder_for_daemon(cli->compat) };
	struct error *err = sort_options(&request);

	if (!err && (request.has_settings || !request.action))
		err = set_up(&request);
	if (err)
		return err;
	switch (request.action ? request.action->key : KEY_SETUP) {
	case 's':
	case KEY_START_DAEMON:
		return start(&request, request.action->key == 's');
	case 'd':
		return stop(&request, CONTROL_DUMP);
	case 't':
		return stop(&request, CONTROL_STOP);
	case 'h':
	case KEY_DEINIT:
		return stop(&request, CONTROL_SHUTDOWN);
	case KEY_RESET:
		return change_session(&request, CONTROL_RESET);
	case KEY_SAVE:
		return change_session(&request, CONTROL_SAVE);
	case KEY_STATUS:
		return show_status(&request);
	case 'l':
		return events_list(cli);
	case KEY_SETUP:
		say_if_sampling(request.folder);
		return NULL;
	default:
		return NULL;
	}
}

const struct command command_ctl = {
	.name = "ctl",
	.summary = "set up, start and stop the daemon that profiles the whole machine",
	.usage = "[ACTION] [SETTING]...",
	.description =
		"One action at a time.  Settings go alone or with --start, and persist in the\n"
		"session folder, which is /var/lib/sonde unless --session-dir names another.\n"
		"Here -h shuts down; help is -? or --help.\n",
	.options = actions,
	.shared_options = settings_options,
	.examples = "  sudo sonde ctl --setup --event=cpu-clock:1000000 --callgraph=64\n"
		    "  sudo sonde ctl --start; sleep 10; sudo sonde ctl --stop\n"
		    "  sudo sonde report -l /usr/bin/python3\n"
		    "  sudo sonde ctl --save=before\n",
	.run = run,
};

const struct command command_opcontrol = {
	.name = "opcontrol",
	.usage = "[ACTION] [SETTING]...",
	.description = "OProfile's way to run 'sonde ctl'.  The folder is /var/lib/oprofile.\n",
	.options = actions,
	.shared_options = settings_options,
	.examples = "  opcontrol --no-vmlinux --start; sleep 10; opcontrol --shutdown; opreport\n",
	.run = run,
};
