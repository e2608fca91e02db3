/* sonde syscalls: a log of system calls, with strace's options. */
#include <limits.h>

#include "ctl/commands.h"
#include "events/syscalls/session.h"
#include "lib/base/parse.h"

enum {
	KEY_TRACE = CLI_LONG_ONLY,
	KEY_BUFFER_SIZE,
	DEFAULT_STRING_LIMIT = 32,
};

#define DEFAULT_BUFFER_SIZE MIB(64)

static void options_free(struct syscall_session_options *options)
{
	vec_free(&options->pids);
}

static struct error *add_pids(const struct cli_arg *arg, pid_vec *pids)
{
	_cleanup_free_ char *copy = xstrdup(arg->value);
	size_t before = pids->count;
	char *rest = copy, *word;

	/* Blanks too, for -p "$(pidof program)". */
	while ((word = strsep(&rest, ", \t\n"))) {
		uint64_t pid;

		if (!*word)
			continue;
		if (!parse_u64(word, &pid) || pid == 0 || pid > INT_MAX)
			return cli_bad_value(arg, "process ids, such as 1234 or 1234,1240");
		vec_push(pids, (pid_t)pid);
	}
	return pids->count > before ? NULL : cli_bad_value(arg, "a process id");
}

static struct error *apply_expression(const struct cli_arg *arg, struct tracer_options *tracer)
{
	const char *set = skip_prefix(arg->value, "trace=");

	if (streq(arg->value, "signal=none") || streq(arg->value, "signal=all")) {
		tracer->with_signals = streq(arg->value, "signal=all");
		return NULL;
	}
	if (!set && strchr(arg->value, '='))
		return cli_bad_value(arg, "trace=SET, signal=none or signal=all");
	return syscall_selection_parse(set ? set : arg->value, &tracer->selection);
}

static struct error *set_buffer_size(const struct cli_arg *arg, size_t *ret)
{
	uint64_t size;

	if (!parse_size(arg->value, &size) || size < MIB(1) || size > MIB(1024))
		return cli_bad_value(arg, "a size from 1M to 1G");
	for (*ret = MIB(1); *ret < size;)
		*ret *= 2;
	return NULL;
}

static struct error *apply_option(const struct cli_arg *arg,
				  struct syscall_session_options *options)
{
	struct call_log_options *log = &options->log;
	struct error *err = NULL;
	uint64_t limit = 0;

	switch (arg->key) {
	case 'e':
		return apply_expression(arg, &options->tracer);
	case KEY_TRACE:
		return syscall_selection_parse(arg->value, &options->tracer.selection);
	case KEY_BUFFER_SIZE:
		return set_buffer_size(arg, &options->tracer.buffer_size);
	case 'p':
		return add_pids(arg, &options->pids);
	case 's':
		err = cli_number(arg, 0, INT_MAX, &limit);
		log->string_limit = MIN(limit, SYSCALL_MAX_STRING_LIMIT);
		break;
	case 'o':
		if (arg->value[0] == '|' || arg->value[0] == '!')
			return cli_bad_value(arg,
					     "a file; for a pipe, write -o >(COMMAND) in bash");
		options->output = arg->value;
		break;
	case 'A':
		options->append = true;
		break;
	case 'f':
		if (options->tracer.follow)
			return error_hint(
				error_usage("-ff, a file for each process, is not supported"),
				"with -f and -o, each line starts with its thread's id");
		options->tracer.follow = true;
		break;
	case 'c':
	case 'C':
		log->with_summary = true;
		log->with_lines = arg->key == 'C';
		break;
	case 't':
		log->time = MIN(log->time + 1, LOG_SINCE_EPOCH);
		break;
	case 'T':
		log->with_durations = true;
		break;
	case 'q':
		log->without_ends = options->quiet;
		options->quiet = true;
		break;
	default:
		break;
	}
	return err;
}

static struct error *run(struct cli *cli)
{
	_cleanup_(options_free) struct syscall_session_options options = {
		.tracer = { .with_signals = true, .buffer_size = DEFAULT_BUFFER_SIZE },
		.log = { .with_lines = true, .string_limit = DEFAULT_STRING_LIMIT },
		.command = cli->word_count ? cli->words : NULL,
	};
	struct error *err = syscall_selection_parse("all", &options.tracer.selection);

	vec_for_each(arg, &cli->options) {
		if (!err)
			err = apply_option(arg, &options);
	}
	if (err)
		return err;
	if (!options.command && options.pids.count == 0)
		return cli_usage_error(cli, "name a command to run, or a process with -p");

	options.tracer.with_memory = options.log.with_lines;
	options.tracer.string_limit = (uint32_t)options.log.string_limit;
	options.log.always_tid = options.output && (options.tracer.follow ||
						    options.pids.count + !!options.command > 1);
	return syscall_session_run(&options, &cli->exit_status);
}

const struct command command_syscalls = {
	.name = "syscalls",
	.summary = "log a program's system calls, without stopping it",
	.usage = "[OPTION]... [--] [COMMAND [ARG]...]",
	.description =
		"Logs the system calls of COMMAND, or of running processes, as strace does, and\n"
		"passes on COMMAND's exit status.  The program is never stopped: calls that the log\n"
		"cannot keep up with are dropped, and counted where they are missing.\n",
	.options =
		(const struct cli_option[]){
			{ NULL, 'e', "trace=SET",
			  "only these calls: names, /REGEX, %file, %desc, %process,\n"
			  "%memory, %signal, %network; !SET for all others" },
			{ "trace", KEY_TRACE, "SET", NULL },
			{ "output", 'o', "FILE", "write there, not to standard error" },
			{ "output-append-mode", 'A', NULL, "add to the end of FILE" },
			{ "follow-forks", 'f', NULL, "also trace threads and child processes" },
			{ "attach", 'p', "PIDS", "trace these running processes" },
			{ "pid", 'p', "PIDS", NULL },
			{ "summary-only", 'c', NULL, "only count calls, errors and time" },
			{ "summary", 'C', NULL, "the log, and then that table" },
			{ NULL, 't', NULL,
			  "show the time of day; -tt with microseconds,\n-ttt since 1970" },
			{ "syscall-times", 'T', NULL, "show how long each call took" },
			{ "string-limit", 's', "BYTES", "show this much of each string (32)" },
			{ "quiet", 'q', NULL, "say nothing of attaching; -qq nor of exits" },
			{ "buffer-size", KEY_BUFFER_SIZE, "SIZE",
			  "for calls that wait to be logged (64M)" },
			{ 0 },
		},
	.examples = "  sonde syscalls -e trace=open -o log ./program\n"
		    "  sonde syscalls -f -tt -T -e trace=%network -p 1234\n"
		    "  sonde syscalls -c -f make\n",
	.runs_program = true,
	.run = run,
};
