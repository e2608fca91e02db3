/* sonde-run GROUP: runs one script for a member of stapdev or stapusr.  sonded starts it. */
#include "ctl/trace.h"
#include "daemon/script_call.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

static struct error *run_call(struct script_call *call, bool only_approved, int *ret_status)
{
	struct cli cli = { .argv = call->argv.items, .command = &command_trace };
	int count = (int)call->argv.count - 1;
	const char *name = count ? path_base(cli.argv[0]) : "";

	cli.compat = streq(name, "stap") || streq(name, "staprun");
	if (cli.compat) {
		cli.command = streq(name, "stap") ? &command_stap : &command_staprun;
		log_set_program(cli.command->name);
	} else if (count < 2) {
		return error_usage("the caller named no command");
	}
	/* It only finds the programs to probe: nothing is run with privilege. */
	for (char **setting = call->environment.items; *setting; setting++)
		if (skip_prefix(*setting, "PATH="))
			setenv("PATH", *setting + strlen("PATH="), true);
	trace_act_for_caller(call->environment.items, only_approved);

	struct error *err = cli_run(&cli, count - !cli.compat, cli.argv + !cli.compat);
	*ret_status = cli.exit_status;
	if (!err && fflush(stdout) != 0 && errno != EPIPE)
		err = error_os(errno, "cannot write to standard output");
	return err;
}

int main(int argc, char **argv)
{
	struct script_call call = { 0 };
	int status = 0;
	struct error *err =
		script_call_take(&call)
			?: run_call(&call, argc != 2 || !streq(argv[1], "stapdev"), &status);

	if (err)
		status = log_error(err);
	script_call_finish(&call, status);
	return status;
}
