/* sonde stat and ocount: count events for a command, processes, CPUs or the machine. */
#include "ctl/commands.h"
#include "events/count_choice.h"
#include "events/counting.h"
#include "events/hit/resolve.h"
#include "events/listing.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

enum {
	KEY_FORMAT = CLI_LONG_ONLY,
	KEY_DURATION,
};

#define OCOUNT_INTERVAL_STEP (100 * NS_PER_MS)

struct request {
	struct counting_options options;
	bool by_cpu, by_thread, verbose;
};

static void request_free(struct request *request)
{
	event_vec_free(&request->options.events);
	vec_free(&request->options.processes);
	vec_free(&request->options.threads);
}

static struct error *parse_ids(const struct cli_arg *arg, pid_vec *ids)
{
	_cleanup_(string_vec_free) string_vec parts = { 0 };

	split_list(arg->value, ',', &parts);
	vec_for_each(part, &parts) {
		bool repeated = false;
		uint64_t id;

		if (!parse_u64(*part, &id) || !id || id > INT32_MAX)
			return cli_bad_value(arg,
					     "ids with commas between them, such as 1234,1240");
		vec_for_each(old, ids)
			repeated |= *old == (pid_t)id;
		if (!repeated)
			vec_push(ids, (pid_t)id);
	}
	return parts.count ? NULL : cli_bad_value(arg, "at least one id");
}

/* LENGTH[:N], where a bare number is milliseconds. */
static struct error *parse_interval(const struct cli *cli, const struct cli_arg *arg,
				    struct counting_options *options)
{
	_cleanup_free_ char *copy = xstrdup(arg->value);
	char *limit = copy;
	const char *length = strsep(&limit, ":");
	double bare;
	_cleanup_free_ char *with_unit =
		xformat("%s%s", length, parse_decimal(length, &bare) ? "ms" : "");

	if (!parse_duration(with_unit, &options->interval) || options->interval < NS_PER_MS ||
	    (limit && (!parse_u64(limit, &options->interval_limit) || !options->interval_limit)))
		return cli_bad_value(arg,
				     "at least 1 ms, then how many if wanted: 500, 2s or 500:10");
	if (cli->compat)
		options->interval =
			MAX(1, (options->interval / (OCOUNT_INTERVAL_STEP / 2) + 1) / 2) *
			OCOUNT_INTERVAL_STEP;
	return NULL;
}

static struct error *parse_format(const struct cli_arg *arg, enum count_format *ret)
{
	int format = 0;
	struct error *err =
		cli_choice(arg, (const char *[]){ "text", "csv", "json", "ocount", NULL }, &format);

	*ret = (enum count_format)format;
	return err;
}

static struct error *apply_option(const struct cli *cli, const struct cli_arg *arg,
				  struct request *request)
{
	struct counting_options *options = &request->options;

	switch (arg->key) {
	case 'e':
		return event_vec_parse(&options->events, arg->value,
				       cli->compat ? EVENT_COUNTED_OCOUNT : EVENT_COUNTED);
	case 'p':
		return parse_ids(arg, &options->processes);
	case 'r':
		return parse_ids(arg, &options->threads);
	case 'C':
		if (!cpuset_parse(arg->value, &options->cpus) || !cpuset_count(&options->cpus))
			return cli_bad_value(arg, "a list of CPUs, such as 0,2-5");
		break;
	case 'a':
	case 's':
		options->whole_machine = true;
		break;
	case 'i':
	case 'I':
		return parse_interval(cli, arg, options);
	case KEY_DURATION:
		return cli_duration(arg, &options->duration);
	case KEY_FORMAT:
		return parse_format(arg, &options->format);
	case 'b':
		options->format = COUNT_FORMAT_BRIEF;
		break;
	case 'f':
	case 'o':
		options->output_path = arg->value;
		break;
	case 'c':
		request->by_cpu = true;
		break;
	case 't':
		request->by_thread = true;
		break;
	case 'V':
		request->verbose = true;
		break;
	}
	return NULL;
}

static struct error *check_target(const struct cli *cli, const struct request *request)
{
	const struct counting_options *options = &request->options;
	int of_cpus = options->whole_machine + (cpuset_count(&options->cpus) > 0);
	int of_threads = (options->processes.count > 0) + (options->threads.count > 0);

	if (!of_cpus && !of_threads && !options->command)
		return cli_usage_error(cli, "give a command to run, or one of -p, -r, -C and -s");
	if (of_cpus + of_threads + (cli->compat && options->command) > 1)
		return cli_usage_error(cli, "give only one of %s-p, -r, -C and -s",
				       cli->compat ? "a command, " : "");
	/* In perf stat, -r 5 COMMAND runs it five times. */
	if (options->threads.count && options->command)
		return error_hint(
			cli_usage_error(cli, "-r lists threads, and does not repeat a command"),
			"to count threads for a time, use --duration");
	if (request->by_cpu && !of_cpus)
		return cli_usage_error(cli, "--separate-cpu goes with --system-wide or --cpu-list");
	if (request->by_thread && !of_threads)
		return cli_usage_error(
			cli, "--separate-thread goes with --process-list or --thread-list");
	return NULL;
}

static void announce(void)
{
	log_note("counting; Ctrl-C ends it");
}

static void announce_as_ocount(void)
{
	printf("ocount: Press Ctl-c or 'kill -SIGINT %d' to stop counting\n", getpid());
	fflush(stdout);
}

static struct error *run(struct cli *cli)
{
	_cleanup_(request_free) struct request request = {
		.options.format = cli->compat ? COUNT_FORMAT_OCOUNT : COUNT_FORMAT_TEXT,
		.options.command = cli->word_count ? cli->words : NULL,
	};
	struct counting_options *options = &request.options;
	struct error *err = NULL;

	vec_for_each(arg, &cli->options) {
		if (arg->key == 'u')
			return cli_run(&(struct cli){ .command = cli->command, .compat = true }, 2,
				       (char *[]){ "ocount", "--help", NULL });
		if (!err)
			err = apply_option(cli, arg, &request);
	}
	if (!err)
		err = check_target(cli, &request);
	if (!err && !options->events.count)
		err = (cli->compat ? count_choose_cycles : count_choose_usual)(&options->events);
	if (!err)
		err = hit_resolve_events(&options->events)
			      ?: count_fit_privileges(&options->events);
	vec_for_each(event, &options->events) {
		if (!err)
			err = event_check_available(event, EVENT_COUNTED);
	}
	if (err)
		return err;

	count_warn_of_idle_flags(&options->events);
	vec_for_each(event, &options->events) {
		if (request.verbose)
			listing_print_encodings(stderr, event, false);
	}
	options->separate = request.by_cpu || request.by_thread;
	if (!options->command && cli->compat)
		options->announce = announce_as_ocount;
	else if (!options->command && !options->duration && !options->interval_limit)
		options->announce = announce;
	return counting_run(options, &cli->exit_status);
}

static const struct cli_option shared_options[] = {
	{ "process-list", 'p', "PIDS", "count these processes, and what they start" },
	{ "thread-list", 'r', "TIDS", "count these threads alone" },
	{ "cpu-list", 'C', "CPUS", "count all that runs on these CPUs, such as 0,2-5" },
	{ "system-wide", 's', NULL, "count the whole machine" },
	{ "separate-thread", 't', NULL, "a row for each thread of -p or -r" },
	{ "separate-cpu", 'c', NULL, "a row for each CPU of -C or -s" },
	{ "time-interval", 'i', "MS[:N]", "print and zero the counts every MS, at most N times" },
	{ "output-file", 'f', "FILE", "write there, not to standard output" },
	{ "brief-format", 'b', NULL, "lines of [CPU or thread,]event,count,percent" },
	{ "verbose", 'V', NULL, "show how each event is encoded" },
	{ 0 },
};

const struct command command_stat = {
	.name = "stat",
	.summary = "count events, without sampling",
	.usage = "[OPTION]... [--] [COMMAND [ARG]...]",
	.description =
		"Counts events for COMMAND and what it starts, and passes on its exit status.\n"
		"With another target, COMMAND only sets how long to count.  A value marked ~ is an\n"
		"estimate: there were more events than counters, so they took turns.\n",
	.options =
		(const struct cli_option[]){
			{ "event", 'e', "SPEC,...",
			  "what to count (see 'sonde events' and 'sonde probes');\n"
			  "by default CPU time, faults, cycles, branches and\ncache misses" },
			{ "events", 'e', "SPEC,...", NULL },
			{ "all", 'a', NULL, "the same as --system-wide" },
			{ "pid", 'p', "PIDS", NULL },
			{ "interval", 'I', "MS[:N]", NULL },
			{ "output", 'o', "FILE", NULL },
			{ "duration", KEY_DURATION, "TIME",
			  "stop counting after this long, such as 10s" },
			{ "format", KEY_FORMAT, "FORMAT",
			  "text (the default), csv, json or ocount" },
			{ 0 },
		},
	.shared_options = shared_options,
	.examples =
		"  sonde stat make\n"
		"  sonde stat -e cycles,instructions,LLC-loads,LLC-load-misses -p 1234 -i 1000\n"
		"  sonde stat -a --separate-cpu --duration=5s --format=json\n",
	.runs_program = true,
	.run = run,
};

const struct command command_ocount = {
	.name = "ocount",
	.usage = "[OPTION]... [COMMAND [ARG]...]",
	.description = "Counts events for one target: a command, -p, -r, -C or -s.\n",
	.options =
		(const struct cli_option[]){
			{ "events", 'e', "SPEC,...", "each as NAME[:UNITMASK[:KERNEL[:USER]]]" },
			{ "version", 'v', NULL, "show the version" },
			{ NULL, 'u', NULL, NULL },
			{ 0 },
		},
	.shared_options = shared_options,
	.examples = "  ocount --events=CPU_CLK_UNHALTED,INST_RETIRED ./program\n",
	.runs_program = true,
	.run = run,
};
