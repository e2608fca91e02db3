/* sonde doctor. */
#include "ctl/commands.h"
#include "daemon/ring_set.h"
#include "events/machine.h"
#include "lib/base/parse.h"
#include "lib/base/quote.h"

static const struct check {
	const char *name, *use;
	struct error *(*run)(void);
} checks[] = {
	{ "own programs", "record and stat", machine_check_user_sampling },
	{ "kernel time", "kernel frames and off-cpu", machine_check_kernel_sampling },
	{ "whole machine", "ctl, top and record -a", machine_check_whole_sampling },
	{ "PMU", "cycles, cache misses and other hardware events", machine_check_counters },
	{ "locked memory", "rings that hold deep stacks at the full rate", ring_set_check_memory },
	{ "kernel addresses", "names of kernel functions", machine_check_kernel_addresses },
	{ "tracefs", "tracepoints", machine_check_tracefs },
	{ "uprobes", "probes in programs, and USDT", machine_check_uprobes },
	{ "kprobes", "probes on kernel functions", machine_check_kprobes },
	{ "eBPF", "scripts, syscalls and Python frames", machine_check_ebpf },
	{ "BTF", "kernel types without a debug package", machine_check_kernel_types },
	{ "libc debug file", "names of the C library's inner functions",
	  machine_check_libc_debug_data },
	{ "kernel debug file", "kernel source lines, locals and inline frames",
	  machine_check_kernel_debug_data },
};

static void print_indented(const char *label, const char *text)
{
	_cleanup_(string_vec_free) string_vec lines = { 0 };

	split_list(text, '\n', &lines);
	vec_for_each(line, &lines) {
		printf("       %s ", label);
		quote_terminal(stdout, *line);
		putchar('\n');
	}
}

static struct error *run(struct cli *cli)
{
	if (cli->word_count)
		return cli_usage_error(cli, "unexpected argument '%s'", cli->words[0]);
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		_cleanup_(error_freep) struct error *lack = check->run();

		printf("%-4s %-18s %s\n", lack ? "no" : "yes", check->name, check->use);
		if (!lack)
			continue;
		print_indented("why:", lack->message);
		print_indented("fix:", lack->hint ?: "");
		if (check->run == machine_check_user_sampling)
			cli->exit_status = EXIT_FAILURE;
	}
	return NULL;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "show what this machine allows, and how to get the rest",
	.usage = "",
	.description =
		"Tries each thing that sonde can use, as the calling user, and changes nothing.\n"
		"The status is 1 only if not even one's own programs can be sampled.\n",
	.options = (const struct cli_option[]){ { 0 } },
	.examples = "  sonde doctor\n"
		    "  sudo sonde doctor\n",
	.run = run,
};
