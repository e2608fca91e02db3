/* sonde hits: each recorded hit of a probe, with its arguments. */
#include "report/hits.h"

#include "ctl/commands.h"
#include "ctl/profile_options.h"

enum {
	KEY_FORMAT = CLI_LONG_ONLY
};

static struct error *run(struct cli *cli)
{
	_cleanup_(profile_options_free) struct profile_options profile = { 0 };
	struct error *err = profile_options_parse(cli, &profile);
	int format = HITS_AS_TEXT;
	bool with_stacks = false;

	vec_for_each(arg, &cli->options) {
		with_stacks |= arg->key == 'g';
		if (!err && arg->key == KEY_FORMAT)
			err = cli_choice(arg, (const char *[]){ "text", "json", NULL }, &format);
	}
	if (!err && profile.is_difference)
		err = cli_usage_error(cli, "hits cannot show the difference of two sessions");
	return err
		       ?: hits_print(stdout, &profile.request, &profile.spec,
				     &(struct hits_options){ format, with_stacks });
}

const struct command command_hits = {
	.name = "hits",
	.summary = "list the recorded hits of probes, with their arguments",
	.usage = "[OPTION]... [SPEC]...",
	.description =
		"Each line has the seconds from the start, the thread's name, its process and\n"
		"thread ids, the CPU, the probe and its arguments.\n\n" PROFILE_SPEC_HELP,
	.options =
		(const struct cli_option[]){
			{ "format", KEY_FORMAT, "FORMAT",
			  "text (the default), or json for one object a line" },
			{ "stack", 'g', NULL, "add each hit's stack, innermost first" },
			{ "stacks", 'g', NULL, NULL },
			{ 0 },
		},
	.shared_options = profile_option_table,
	.examples = "  sudo sonde record -e 'uprobe:./shop:settle qty id=order->id' -- ./shop\n"
		    "  sudo sonde hits --stack time:0-0.5\n"
		    "  sudo sonde hits --format=json 'event:*settle' | jq .args.qty\n",
	.run = run,
};
