/* sonde probes. */
#include "ctl/commands.h"
#include "events/probe/listing.h"

static const struct cli_option options[] = {
	{ "verbose", 'v', NULL, "show every site's address, and where each variable is" },
	{ 0 },
};

static struct error *run(struct cli *cli)
{
	bool verbose = cli->options.count > 0;
	struct error *err = NULL;

	if (!cli->word_count)
		return cli_usage_error(
			cli, "name the probe points to list, such as ./program or 'kprobe:vfs_*'");
	for (int i = 0; i < cli->word_count && !err; i++)
		err = probe_list(stdout, cli->words[i], verbose);
	return err;
}

const struct command command_probes = {
	.name = "probes",
	.summary = "list probe points, with their arguments",
	.usage = "[OPTION]... PATTERN...",
	.description =
		"Each line starts with an event for record, stat and ctl.  A PATTERN is one of\n"
		"these, with * and ? as in a shell; without its first word, it is tried as each.\n\n"
		"  uprobe:PATH[:FUNCTION]      also uretprobe; PATH may be 'libc' or on $PATH\n"
		"  usdt:PATH[:PROVIDER:NAME]\n"
		"  kprobe:[MODULE:]FUNCTION    also kretprobe\n"
		"  tracepoint:[GROUP:]NAME\n\n"
		"FUNCTION may also be FUNCTION@FILE, FILE:LINE, FUNCTION@FILE:* or 0xADDRESS.\n",
	.options = options,
	.examples = "  sonde probes ./shop\n"
		    "  sonde probes 'uprobe:libc:*alloc' usdt:python3\n"
		    "  sonde probes -v uprobe:./shop:shop.c:42\n"
		    "  sonde probes 'kprobe:vfs_*' 'tracepoint:sched:*'\n",
	.run = run,
};
