/* sonde import. */
#include "report/import/import.h"

#include "ctl/commands.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "lib/store/folder.h"

enum {
	KEY_SESSION_DIR = CLI_LONG_ONLY,
	KEY_NAME,
};

static void append_word(char **line, const char *prefix, const char *text)
{
	_cleanup_free_ char *word = quoted_for_shell(text);

	append_format(line, " %s%s", prefix, word);
}

static struct error *run(struct cli *cli)
{
	const char *folder = NULL, *name = NULL;
	_cleanup_free_ char *summary = NULL;
	struct error *err = NULL;
	uint64_t frequency = 0;

	vec_for_each(arg, &cli->options) {
		if (arg->key == 'F')
			err = cli_number(arg, 1, NS_PER_SECOND, &frequency);
		else if (!*arg->value)
			err = cli_bad_value(arg, "a name");
		else
			*(arg->key == KEY_NAME ? &name : &folder) = arg->value;
		if (err)
			return err;
	}
	if (cli->word_count != 1)
		return cli_usage_error(cli, "name one file, or - for standard input");

	err = import_file(cli->words[0], folder ?: folder_for_record(false), name,
			  (uint32_t)frequency, &summary);
	if (err)
		return err;
	append_format(&summary, "; next: sonde report -l");
	if (folder)
		append_word(&summary, "--session-dir=", folder);
	if (name)
		append_word(&summary, "session:", name);
	log_note("%s", summary);
	return NULL;
}

const struct command command_import = {
	.name = "import",
	.summary = "make a session of another tool's profile",
	.usage = "[OPTION]... FILE",
	.description =
		"FILE has folded stacks, pprof or the text of 'perf script', with or without\n"
		"gzip; - is standard input.  The session that was there is kept as\n"
		"session:previous.\n",
	.options =
		(const struct cli_option[]){
			{ "name", KEY_NAME, "NAME",
			  "save it as session:NAME, and leave the others" },
			{ "frequency", 'F', "HZ",
			  "folded stacks count samples of CPU time, at this rate" },
			{ "session-dir", KEY_SESSION_DIR, "DIR",
			  "where the session goes (./sonde_data)" },
			{ 0 },
		},
	.examples = "  sonde import cpu.pb.gz && sonde export -o cpu.html\n"
		    "  perf script | sonde import - && sonde report -l\n"
		    "  sonde import --name=theirs -F 999 stacks.folded\n",
	.run = run,
};
