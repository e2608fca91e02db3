/* sonde usdt, and the two modes of dtrace that builds use. */
#include "ctl/commands.h"
#include "events/usdt/build.h"

enum {
	KEY_IGNORED = CLI_LONG_ONLY
};

/* getopt reads -64 as -6 with the value 4, and -fPIC as -f with the value PIC. */
static const struct cli_option options[] = {
	{ NULL, 'h', NULL, "make a header, with macros that fire the probes" },
	{ NULL, 'G', NULL, "make an object, to link into the program" },
	{ NULL, 's', "FILE", "the provider file" },
	{ NULL, 'o', "OUT", "what to make (default: FILE's base name, with .h or .o)" },
	{ NULL, 'C', NULL, "run the C preprocessor on FILE first" },
	{ NULL, 'I', "DIR", "for -C: look for included files there" },
	{ NULL, 'D', "NAME[=VALUE]", "for -C: define a macro" },
	{ NULL, 'U', "NAME", "for -C: undefine one" },
	{ NULL, 'V', NULL, NULL },
	{ NULL, '3', "2", NULL },
	{ NULL, '6', "4", NULL },
	{ NULL, 'f', "PIC", NULL },
	{ NULL, 'k', NULL, NULL },
	{ NULL, 'x', "OPTION", NULL },
	{ "no-pyparsing", KEY_IGNORED, NULL, NULL },
	{ "types", KEY_IGNORED, NULL, NULL },
	{ 0 },
};

static bool asks_for_tracing(const struct cli_arg *arg)
{
	if (arg->key == 'f')
		return strcasecmp(arg->value, "pic") != 0 && strcasecmp(arg->value, "pie") != 0;
	return arg->key < CLI_LONG_ONLY && strchr("cilmnPp", arg->key);
}

static struct error *run(struct cli *cli)
{
	_cleanup_(usdt_build_free) struct usdt_build build = { 0 };
	bool wants_header = false;

	vec_for_each(arg, &cli->options) {
		if (arg->key == 'V') {
			cli_print_version();
			return NULL;
		}
		if (asks_for_tracing(arg))
			return cli_usage_error(
				cli, "-%c is for tracing, and does not go with -h or -G", arg->key);
		if ((arg->key == '3' || arg->key == '6') && !streq(arg->value, arg->option->value))
			return cli_usage_error(cli, "unknown option '-%c%s'", arg->key, arg->value);
		wants_header |= arg->key == 'h';
		build.wants_object |= arg->key == 'G';
		build.preprocess |= arg->key == 'C';
		if (arg->key == 'o')
			build.output = arg->value;
		if (arg->key == 's')
			vec_push(&build.sources, xstrdup(arg->value));
		if (arg->key == 'I' || arg->key == 'D' || arg->key == 'U') {
			vec_push(&build.preprocessor_words, xformat("-%c", arg->key));
			vec_push(&build.preprocessor_words, xstrdup(arg->value));
		}
	}
	if (wants_header == build.wants_object)
		return cli_usage_error(cli, "give either -h, for a header, or -G, for an object");
	if (!build.sources.count)
		return cli_usage_error(cli, "name the provider file with -s FILE");
	return usdt_build_run(&build);
}

#define USAGE "-h|-G [-C] -s FILE [-o OUT] [OBJECT]..."
#define DESCRIPTION                                                                                \
	"Builds static probes into a C or C++ program.  FILE declares them:\n\n"                   \
	"  provider kiln { probe batch__done(const char *name, int pots); };\n\n"                  \
	"The header then has KILN_BATCH_DONE(name, pots) and KILN_BATCH_DONE_ENABLED().\n"         \
	"-G runs $CC with $CFLAGS, and -C runs $CPP.  OBJECTs are left alone, and -32,\n"          \
	"-64, -fPIC, -k and -x OPTION are accepted and have no effect.\n"

const struct command command_usdt = {
	.name = "usdt",
	.summary = "build static probes into a program",
	.usage = USAGE,
	.description = DESCRIPTION,
	.options = options,
	.examples = "  sonde usdt -h -s probes.d && sonde usdt -G -s probes.d\n"
		    "  cc -o kiln kiln.c probes.o\n"
		    "  sonde record --event=usdt:./kiln:kiln:batch-done -- ./kiln\n",
	.run = run,
};
