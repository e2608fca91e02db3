/* sonde dtrace, and dtrace.  -h and -G are handed to sonde usdt. */
#include "ctl/commands.h"
#include "events/usdt/build.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "trace/check/library.h"
#include "trace/d/run.h"

static const struct cli_option options[] = {
	{ NULL, 'n', "PROGRAM", "trace probes by [[[PROVIDER:]MODULE:]FUNCTION:]NAME" },
	{ NULL, 'f', "PROGRAM", "the same, by a description that ends at the function" },
	{ NULL, 'm', "PROGRAM", "at the module" },
	{ NULL, 'P', "PROGRAM", "at the provider" },
	{ NULL, 's', "FILE", "a script; with -h or -G, a provider file" },
	{ NULL, 'c', "COMMAND", "run a command as $target, and stop when it ends" },
	{ NULL, 'p', "PID", "take a process as $target, and stop when it ends" },
	{ NULL, 'l', NULL, "list the probes, and do not trace" },
	{ NULL, 'e', NULL, "only compile" },
	{ NULL, 'q', NULL, "print only what actions print" },
	{ NULL, 'Z', NULL, "allow descriptions that match nothing" },
	{ NULL, 'o', "FILE", "append the output to this; with -h or -G, what to make" },
	{ NULL, 'x', "OPTION[=VALUE]", "set an option, as #pragma D option does" },
	{ NULL, 'C', NULL, "run the C preprocessor on files first, with -I, -D and -U" },
	{ NULL, 'h', NULL, "make a header, as sonde usdt does" },
	{ NULL, 'G', NULL, "make an object, as sonde usdt does" },
	{ NULL, 'I', "DIR", NULL },
	{ NULL, 'D', "NAME[=VALUE]", NULL },
	{ NULL, 'U', "NAME", NULL },
	{ NULL, 'V', NULL, NULL },
	{ NULL, '3', "2", NULL },
	{ NULL, '6', "4", NULL },
	{ NULL, 'k', NULL, NULL },
	{ "no-pyparsing", CLI_LONG_ONLY, NULL, NULL },
	{ "types", CLI_LONG_ONLY, NULL, NULL },
	{ 0 },
};

struct job {
	struct d_program program;
	struct d_request request;
	struct usdt_build cpp;
	struct child child;
	string_vec command;
	VEC(struct d_input) inputs;
	struct library *files;
};

static struct error *read_script(struct job *job, struct d_input *input)
{
	const struct source *source;
	struct error *err = library_read(job->files, input->name, &source);

	if (err)
		return err;
	input->text = source->text;
	if (!job->cpp.preprocess)
		return NULL;

	/* The preprocessor would refuse a #! line, so it gets a copy. */
	const char *text =
		skip_prefix(input->text, "#!") ? strchrnul(input->text, '\n') : input->text;
	_cleanup_close_ int copy = memory_file(text, strlen(text));
	_cleanup_free_ char *path = xformat("/proc/%d/fd/%d", getpid(), copy);
	_cleanup_free_ char *result = NULL;
	size_t size;

	vec_push(&job->cpp.preprocessor_words,
		 xformat("-I%.*s.", (int)(path_base(input->name) - input->name), input->name));
	err = usdt_preprocess(&job->cpp, path, &result, &size);
	if (!err)
		input->text = arena_strdup(&job->program.arena, result);
	return err;
}

static struct error *set_target(struct job *job, const struct cli *cli, const struct cli_arg *arg)
{
	uint64_t pid = 0;

	if (job->program.target || job->command.count)
		return cli_usage_error(cli, "give only one -c or -p");
	if (arg->key == 'p') {
		struct error *err = cli_number(arg, 1, INT32_MAX, &pid);

		job->program.target = (pid_t)pid;
		return err;
	}
	split_list(arg->value, ' ', &job->command);
	return job->command.count ? NULL : cli_bad_value(arg, "a command");
}

static struct error *apply(struct job *job, const struct cli *cli, const struct cli_arg *arg)
{
	static const char by_field[] = "Pmfn";
	const char *field = arg->key < CLI_LONG_ONLY ? strchr(by_field, arg->key) : NULL;

	job->request.lists |= arg->key == 'l';
	job->request.only_compiles |= arg->key == 'e';
	job->program.quiet |= arg->key == 'q';
	job->program.allows_no_match |= arg->key == 'Z';
	job->cpp.preprocess |= arg->key == 'C';
	if (field)
		vec_push(&job->inputs,
			 (struct d_input){ .text = arg->value, .last_field = field - by_field });
	else if (arg->key == 's')
		vec_push(&job->inputs,
			 (struct d_input){ .name = arg->value, .last_field = D_NAME });
	else if (arg->key == 'o')
		job->request.output = arg->value;
	else if (arg->key == 'I' || arg->key == 'D' || arg->key == 'U')
		vec_push(&job->cpp.preprocessor_words, xformat("-%c%s", arg->key, arg->value));
	else if (arg->key == 'x')
		return d_set_option(&job->program, arg->value);
	else if (arg->key == 'c' || arg->key == 'p')
		return set_target(job, cli, arg);
	return NULL;
}

static struct error *trace(struct job *job, struct cli *cli)
{
	struct error *err = NULL;

	vec_for_each(arg, &cli->options)
		err = err ?: apply(job, cli, arg);
	vec_for_each(input, &job->inputs)
		if (!err && input->name)
			err = read_script(job, input);
	if (err)
		return err;
	if (!job->inputs.count && !job->request.lists)
		return cli_usage_error(cli,
				       "give a program with -n or -s, or one of -l, -h and -G");
	if (!job->inputs.count)
		vec_push(&job->inputs, (struct d_input){ .text = ":::", .last_field = D_NAME });
	if (job->command.count) {
		vec_push(&job->command, NULL);
		err = child_start(job->command.items, &job->child);
		job->program.command = job->command.items[0];
		job->program.target = job->child.pid;
	}
	job->request.inputs = job->inputs.items;
	job->request.input_count = job->inputs.count;
	job->request.child = &job->child;
	return err ?: d_run(&job->program, &job->request, &cli->exit_status);
}

/* In DTrace's form, which other programs look for. */
static int report(struct error *err)
{
	_cleanup_free_ char *lines =
		xformat("%s%s%s", err->message, err->hint ? "\n" : "", err->hint ?: "");

	log_set_program("dtrace");
	for (char *rest = lines; rest;)
		log_note("%s", strsep(&rest, "\n"));
	error_free(err);
	return EXIT_FAILURE;
}

static struct error *run(struct cli *cli)
{
	vec_for_each(arg, &cli->options)
		if (arg->key == 'h' || arg->key == 'G' || arg->key == 'V')
			return command_usdt.run(cli);

	struct job job = { .program = { .args = cli->words, .arg_count = cli->word_count },
			   .files = library_create(NULL, 0, NULL) };
	struct error *err = trace(&job, cli);

	if (err && err->exit_status != EXIT_USAGE)
		cli->exit_status = report(take_ptr(err));
	child_abandon(&job.child);
	string_vec_free(&job.command);
	vec_free(&job.inputs);
	usdt_build_free(&job.cpp);
	library_destroy(job.files);
	arena_free(&job.program.arena);
	return err;
}

const struct command command_dtrace = {
	.name = "dtrace",
	.summary = "run a script in DTrace's language, D",
	.usage = "[OPTION]... {-n PROGRAM | -s FILE}... [ARGUMENT]...",
	.description = "Probes in the kernel and in processes need root.\n"
		       "Ctrl-C fires END and prints the aggregations.\n",
	.options = options,
	.examples =
		"  sonde dtrace -n 'syscall:::entry /pid == $target/ { @[probefunc] = count(); }' -c ls\n"
		"  sonde dtrace -l -P sched\n",
	.run = run,
};
