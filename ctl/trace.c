/* sonde trace, stap and staprun. */
#include "ctl/trace.h"

#include "daemon/script_call.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "trace/kept/file.h"
#include "trace/passes.h"
#include "trace/shipped.h"

enum {
	OPTION_SKIP_BADVARS = CLI_LONG_ONLY,
	OPTION_SUPPRESS_ERRORS,
	OPTION_COMPATIBLE,
	OPTION_PROCFS,
	OPTION_SCRIPTS,
	OPTION_NEEDLESS,
	OPTION_REMOTE,
};

/* The rows that stap and staprun share. */
/* clang-format off */
#define RUN_OPTION_ROWS \
	{ NULL, 'c', "COMMAND", "run a command as the target, and stop when it ends" }, \
	{ NULL, 'x', "PID", "take a process as the target, and stop when it ends" }, \
	{ NULL, 'T', "SECONDS", "stop after this time" }, \
	{ NULL, 'o', "FILE", "write the script's output here" }, \
	{ NULL, 'S', "MB[,N]", "with -o: write FILE.0, FILE.1... of this size, and keep N" }, \
	{ NULL, 's', "MB", "size of the buffer for output from the kernel" }
#define VERBOSE_ROW { "verbose", 'v', NULL, "report each pass and its time" }
#define HIDE_WARNINGS_ROW { NULL, 'w', NULL, "hide warnings" }
#define PROCFS_ROW { "procfs", OPTION_PROCFS, "FOLDER", "serve the files of procfs probes here" }

static const struct cli_option run_options[] = {
	RUN_OPTION_ROWS,
	VERBOSE_ROW,
	HIDE_WARNINGS_ROW,
	PROCFS_ROW,
	{ NULL, 'V', NULL, NULL },
	{ 0 },
};
/* clang-format on */

static const struct cli_option options[] = {
	{ NULL, 'e', "SCRIPT", "run this text, and not a file" },
	RUN_OPTION_ROWS,
	{ "scripts", OPTION_SCRIPTS, NULL,
	  "list the scripts that come with sonde, which run by name" },
	{ NULL, 'l', "POINT", "list the probe points that match" },
	{ NULL, 'L', "POINT", "list them with their variables" },
	{ NULL, 'p', "N", "stop after pass 1 (parse), 2 (check), 3 (translate) or 4 (load)" },
	{ NULL, 'D', "NAME=VALUE", "set a limit, such as MAXACTION or MAXMAPENTRIES" },
	{ NULL, 'G', "NAME=VALUE", "give a global its first value" },
	{ NULL, 'I', "FOLDER", "look for tapsets here too" },
	{ NULL, 'm', "NAME", "keep the build as NAME.sonde; with -p4 or -r, do not run it" },
	{ NULL, 'r', "RELEASE", "build for another kernel: its release, or the path of its files" },
	VERBOSE_ROW,
	{ NULL, 't', NULL, "report each probe's hits and time at the end" },
	HIDE_WARNINGS_ROW,
	{ NULL, 'W', NULL, "make warnings about the script errors" },
	{ NULL, 'u', NULL, "keep assignments and probes that have no effect" },
	{ "skip-badvars", OPTION_SKIP_BADVARS, NULL,
	  "read a target variable that is not there as 0" },
	{ "suppress-handler-errors", OPTION_SUPPRESS_ERRORS, NULL,
	  "carry on after run-time errors" },
	{ "compatible", OPTION_COMPATIBLE, "VERSION", "set systemtap_v" },
	PROCFS_ROW,
	{ NULL, 'V', NULL, NULL },
	/* Symbols and unwind data are always read as they are needed. */
	{ NULL, 'd', "OBJECT", NULL },
	{ "ldd", OPTION_NEEDLESS, NULL, NULL },
	{ "all-modules", OPTION_NEEDLESS, NULL, NULL },
	/* These are refused by name. */
	{ NULL, 'g', NULL, NULL },
	{ "remote", OPTION_REMOTE, "HOST", NULL },
	{ "use-server", OPTION_REMOTE, "[SERVER]", NULL },
	{ 0 },
};

typedef VEC(const char *) word_vec;

static struct {
	char **environment; /* NULL if there is no caller */
	bool only_approved;
} caller;

void trace_act_for_caller(char **environment, bool only_approved)
{
	caller.environment = environment;
	caller.only_approved = only_approved;
}

static struct error *set_rotation(const struct cli_arg *arg, struct output *output)
{
	const char *comma = strchrnul(arg->value, ',');
	_cleanup_free_ char *size = xmemdup0(arg->value, comma - arg->value);
	uint64_t megabytes;

	if (!parse_u64(size, &megabytes) || !megabytes || megabytes > INT32_MAX ||
	    (*comma && !parse_u64(comma + 1, &output->files_kept)))
		return cli_bad_value(arg, "a size in megabytes, and perhaps a count: 100,3");
	output->size_limit = MIB(megabytes);
	return NULL;
}

static struct error *refuse(const struct cli_arg *arg)
{
	if (arg->key == 'g')
		return error_usage("guru mode (-g) is not supported: "
				   "sonde runs no embedded C and changes no traced memory");
	return error_usage("compile servers and remote hosts are not supported");
}

static struct error *apply_number(const struct cli_arg *arg, struct trace_request *request)
{
	uint64_t most = arg->key == 'p' ? PASS_RUN : arg->key == 's' ? 1024 : INT32_MAX, number = 0;
	struct error *err = cli_number(arg, 1, most, &number);

	if (arg->key == 'p')
		request->last_pass = number;
	else if (arg->key == 's')
		request->kernel.buffer_size = MIB(number);
	else
		request->session.pid = (pid_t)number;
	return err;
}

static struct error *apply(const struct cli *cli, const struct cli_arg *arg,
			   struct trace_request *request)
{
	switch (arg->key) {
	case 'e':
	case 'l':
	case 'L':
		if (request->text)
			return cli_usage_error(cli, "give only one of -e, -l and -L");
		request->text = arg->value;
		if (arg->key != 'e')
			request->listing = arg->key == 'l' ? LIST_POINTS : LIST_VARIABLES;
		break;
	case 'c':
		request->command_line = arg->value;
		break;
	case 'p':
	case 's':
	case 'x':
		return apply_number(arg, request);
	case 'T':
		return cli_duration(arg, &request->session.duration_ns);
	case 'o':
		request->session.output.path = arg->value;
		break;
	case 'S':
		return set_rotation(arg, &request->session.output);
	case 'D':
		return limits_set(&request->check.limits, arg->value);
	case 'm':
		if (!*path_base(arg->value))
			return cli_bad_value(arg, "a name for the build");
		request->keep_as = arg->value;
		break;
	case 'r':
		request->release = arg->value;
		break;
	case 'v':
		request->verbose = true;
		break;
	case 't':
		request->kernel.times_probes = true;
		break;
	case 'w':
		request->session.hide_warnings = true;
		break;
	case 'W':
		request->warnings_are_errors = true;
		break;
	case 'u':
		request->check.keep_all = true;
		break;
	case OPTION_SKIP_BADVARS:
		request->check.skip_bad_variables = true;
		break;
	case OPTION_SUPPRESS_ERRORS:
		request->session.hide_errors = true;
		request->check.limits.errors = request->check.limits.skipped = INT64_MAX;
		break;
	case OPTION_COMPATIBLE:
		request->version = arg->value;
		break;
	case OPTION_PROCFS:
		request->session.procfs_folder = arg->value;
		break;
	case 'g':
	case OPTION_REMOTE:
		return refuse(arg);
	default:
		break;
	}
	return NULL;
}

static struct error *check_build_options(const struct cli *cli)
{
	vec_for_each(arg, &cli->options) {
		const struct cli_option *known = run_options;

		while (known->key && known->key != arg->key)
			known++;
		if (!known->key && arg->key != 'G' && arg->key != 'p')
			return cli_usage_error(
				cli, "a kept build takes only the options of staprun, -G and -p");
	}
	for (int i = 1; i < cli->word_count; i++)
		if (!strchr(cli->words[i], '='))
			return cli_usage_error(cli, "a kept build takes NAME=VALUE, not '%s'",
					       cli->words[i]);
	return NULL;
}

/* Through sonded if it serves this user, and else with whatever rights this process has. */
static struct error *run_with_rights(struct cli *cli, struct trace_request *request)
{
	bool lacks_rights = !caller.environment && !request->release && script_call_is_needed();
	struct error *err = NULL;

	request->session.environment = caller.environment;
	request->only_approved = caller.only_approved;
	cli->exit_status = SCRIPT_DECLINED;
	if (lacks_rights)
		err = script_call_make(cli->argv, &cli->exit_status);
	if (err || cli->exit_status != SCRIPT_DECLINED ||
	    (caller.only_approved && !request->is_build))
		return err;
	err = trace_run(request, &cli->exit_status);
	if (!err || !lacks_rights || (err->errnum != EPERM && err->errnum != EACCES))
		return err;
	return error_hint(err,
			  "while sonded runs, members of stapdev may run any script, and members "
			  "of stapusr the builds in " APPROVED_BUILDS);
}

static struct error *run_trace(struct cli *cli)
{
	struct trace_request request = { .last_pass = PASS_RUN, .check.limits = limits_default() };
	_cleanup_vec_ word_vec presets = { 0 };
	_cleanup_vec_ word_vec folders = { 0 };

	vec_for_each(arg, &cli->options) {
		if (arg->key == 'V') {
			cli_print_version();
			return NULL;
		}
		if (arg->key == OPTION_SCRIPTS)
			return shipped_list(stdout);
		if (arg->key == 'G' || arg->key == 'I')
			vec_push(arg->key == 'G' ? &presets : &folders, arg->value);

		struct error *err = apply(cli, arg, &request);
		if (err)
			return err;
	}
	if (cli->command == &command_staprun && !cli->word_count)
		return cli_usage_error(cli, "give a build, as 'stap -m NAME' makes it");
	if (!request.text && !cli->word_count)
		return cli_usage_error(cli, "give a script: a file, or text after -e");
	if (request.command_line && request.session.pid)
		return cli_usage_error(cli, "-c and -x cannot both be given");
	if (request.session.output.size_limit && !request.session.output.path)
		return cli_usage_error(cli, "-S needs -o");
	request.path = request.text ? NULL : cli->words[0];
	request.args = cli->words + !request.text;
	request.arg_count = cli->word_count - !request.text;
	request.check.presets = presets.items;
	request.check.preset_count = presets.count;
	request.tapset_folders = folders.items;
	request.tapset_folder_count = folders.count;
	request.is_build = cli->command == &command_staprun ||
			   (request.path && ends_with(request.path, BUILD_SUFFIX));
	if (request.keep_as && (request.listing || request.last_pass < PASS_TRANSLATE))
		return cli_usage_error(cli, "-m cannot go with -l, -L, -p1 or -p2");
	return (request.is_build ? check_build_options(cli) : NULL)
		       ?: run_with_rights(cli, &request);
}

#define TRACE_COMMAND(command_name, typed)                                                         \
	{                                                                                          \
		.name = command_name, .summary = "run a script in SystemTap's language",           \
		.usage = "[OPTION]... {FILE | NAME | - | -e SCRIPT} [ARGUMENT]...",                \
		.description = "Handlers that fire in the kernel become eBPF, and need root.\n"    \
			       "Ctrl-C runs the script's end probes.\n",                           \
		.options = options,                                                                \
		.examples = "  " typed                                                             \
			    " -e 'probe process.function(\"*\") { log(ppfunc()) }' -c ./app\n"     \
			    "  " typed " -L 'kernel.trace(\"sched:*\")'\n",                        \
		.run = run_trace,                                                                  \
	}

const struct command command_trace = TRACE_COMMAND("trace", "sonde trace");
const struct command command_stap = TRACE_COMMAND("stap", "stap");

const struct command command_staprun = {
	.name = "staprun",
	.summary = "run a build that 'stap -m' has kept",
	.usage = "[OPTION]... BUILD [NAME=VALUE]...",
	.description = "BUILD is a file, or the name of one in " APPROVED_BUILDS ".\n"
		       "NAME=VALUE gives a global its first value.\n",
	.options = run_options,
	.examples = "  staprun -c ./app calls.sonde limit=10\n",
	.run = run_trace,
};
