/* The sonde program: finds the command by its first word, or by the name it was called by. */
#include "ctl/commands.h"
#include "ctl/complete.h"
#include "ctl/man_page.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/suggest.h"

static const struct command *const commands[] = {
	&command_record,   &command_report,  &command_annotate, &command_export,  &command_top,
	&command_ctl,	   &command_stat,    &command_events,	&command_probes,  &command_hits,
	&command_syscalls, &command_trace,   &command_dtrace,	&command_archive, &command_usdt,
	&command_compare,  &command_latency, &command_import,	&command_push,	  &command_doctor,
};

static const struct command *const old_tools[] = {
	&command_opannotate, &command_oparchive, &command_opcontrol, &command_operf,
	&command_opgprof,    &command_ophelp,	 &command_opreport,  &command_ocount,
	&command_dtrace,     &command_stap,	 &command_staprun,
};

static const struct command *find(const struct command *const *table, size_t count,
				  const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (streq(table[i]->name, name))
			return table[i];
	return NULL;
}

static void print_overview(FILE *out)
{
	fputs("Usage: sonde COMMAND [OPTION]...\n\n"
	      "A profiler and tracer for Linux: whole stacks and right names, with no set-up.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  sonde record -- ./program && sonde report -l\n"
	      "  sonde record -o flames.html -p 1234 --duration=10s\n\n"
	      "'sonde COMMAND --help' describes one command.\n",
	      out);
}

static struct error *unknown_command(const char *name)
{
	struct suggestion near = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		suggestion_offer(&near, commands[i]->name);
	return error_hint(suggestion_hint(&near, error_usage("unknown command '%s'", name)),
			  "see 'sonde --help'");
}

static struct error *dispatch(struct cli *cli, int argc, char **argv)
{
	cli->command = find(old_tools, ARRAY_SIZE(old_tools), path_base(argv[0]));
	if (cli->command) {
		cli->compat = true;
		log_set_program(cli->command->name);
		return cli_run(cli, argc, argv);
	}
	if (argc < 2) {
		print_overview(stderr);
		cli->exit_status = EXIT_USAGE;
		return NULL;
	}
	if (streq(argv[1], "--version") || streq(argv[1], "-v")) {
		cli_print_version();
		return NULL;
	}
	/* These two are for the shells' completion and for the build. */
	if (streq(argv[1], "--complete")) {
		complete(argv + 2, commands, ARRAY_SIZE(commands));
		return NULL;
	}
	if (streq(argv[1], "--write-man-pages") && argc == 3)
		return man_pages_write(argv[2], commands, ARRAY_SIZE(commands));

	bool help = streq(argv[1], "help") || streq(argv[1], "--help") || streq(argv[1], "-h");
	if (help && argc == 2) {
		print_overview(stdout);
		return NULL;
	}

	char *name = argv[help ? 2 : 1];
	cli->command = find(commands, ARRAY_SIZE(commands), name);
	if (!cli->command)
		return unknown_command(name);
	if (help)
		return cli_run(cli, 2, (char *[]){ name, "--help", NULL });
	return cli_run(cli, argc - 1, argv + 1);
}

/* A result that was not written in full is a failure, unless its reader left by choice. */
static struct error *finish_output(void)
{
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return NULL;
	return error_os(errno, "cannot write to standard output");
}

int main(int argc, char **argv)
{
	struct cli cli = { .argv = argv };

	if (argc < 1)
		return EXIT_USAGE;

	struct error *err = dispatch(&cli, argc, argv);
	if (!err)
		err = finish_output();
	return err ? log_error(err) : cli.exit_status;
}
