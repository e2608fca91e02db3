#include "ctl/cli.h"

#include <inttypes.h>

#include "lib/base/parse.h"
#include "lib/base/suggest.h"

enum {
	KEY_HELP = 1 << 16,
	KEY_VERSION,
	HELP_COLUMN = 30
};

static const struct cli_option common_options[] = {
	{ "help", KEY_HELP, NULL, "show this text" },
	{ "usage", KEY_HELP, NULL, NULL },
	{ "version", KEY_VERSION, NULL, NULL },
	{ 0 },
};

void cli_list_options(const struct command *command, cli_option_list *list)
{
	const struct cli_option *tables[] = { command->options, command->shared_options,
					      common_options };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct cli_option *row = tables[i]; row && row->key; row++)
			vec_push(list, row);
}

static const struct cli_option *option_with_key(const cli_option_list *list, int key)
{
	vec_for_each(row, list) {
		if ((*row)->key == key)
			return *row;
	}
	return NULL;
}

static int value_kind(const struct cli_option *option)
{
	if (!option->value)
		return no_argument;
	return option->value[0] == '[' ? optional_argument : required_argument;
}

static char *spelling_of(const struct cli_option *option)
{
	return option->name ? xformat("--%s", option->name) : xformat("-%c", option->key);
}

char *cli_option_form(const struct cli_option *option)
{
	bool has_letter = option->key < CLI_LONG_ONLY;
	char *form = has_letter ? xformat("-%c", option->key) : xstrdup("  ");

	if (option->name)
		append_format(&form, "%s--%s", has_letter ? ", " : "  ", option->name);
	if (value_kind(option) == optional_argument)
		append_format(&form, "[=%s", option->value + 1);
	else if (option->value)
		append_format(&form, "%c%s", option->name ? '=' : ' ', option->value);
	return form;
}

static void print_option(const struct cli_option *option)
{
	_cleanup_free_ char *form = cli_option_form(option);
	int width = printf("  %s", form);

	if (width > HELP_COLUMN - 2) {
		putchar('\n');
		width = 0;
	}
	for (const char *line = option->help; *line; width = 0) {
		int length = (int)strcspn(line, "\n");

		printf("%*s%.*s\n", HELP_COLUMN - width, "", length, line);
		line += length + (line[length] == '\n');
	}
}

static void print_help(const struct cli *cli, const cli_option_list *list)
{
	const struct command *command = cli->command;

	printf("Usage: %s%s %s\n\n", cli->compat ? "" : "sonde ", command->name, command->usage);
	if (command->description)
		printf("%s\n", command->description);
	puts("Options:");
	vec_for_each(row, list) {
		if ((*row)->help)
			print_option(*row);
	}
	if (command->examples)
		printf("\nExamples:\n%s", command->examples);
}

void cli_print_version(void)
{
	puts(PACKAGE_STRING);
}

static struct error *point_to_help(const struct cli *cli, struct error *err)
{
	return error_hint(err, "see '%s%s --help'", cli->compat ? "" : "sonde ",
			  cli->command->name);
}

struct error *cli_usage_error(const struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *message = xvformat(format, args);
	va_end(args);
	return point_to_help(cli, error_usage("%s", message));
}

static struct error *unknown_long_option(const cli_option_list *list, const char *word)
{
	_cleanup_free_ char *name = xmemdup0(word, strcspn(word, "="));
	struct suggestion near = { .typed = name + strspn(name, "-") };
	struct error *err = error_usage("unknown option '%s'", name);

	vec_for_each(row, list) {
		if ((*row)->name)
			suggestion_offer(&near, (*row)->name);
	}
	return near.best ? error_hint(err, "did you mean '--%s'?", near.best) : err;
}

/* Explains why getopt_long() returned result, which is ':' or '?', for word. */
static struct error *explain_refusal(const cli_option_list *list, int result, const char *word)
{
	const struct cli_option *option = option_with_key(list, optopt);

	if (!option)
		return optopt ? error_usage("unknown option '-%c'", optopt)
			      : unknown_long_option(list, word);

	_cleanup_free_ char *spelling = spelling_of(option);
	if (result == ':')
		return error_usage("%s needs a value: %s", spelling, option->value);
	return error_usage("%s takes no value", spelling);
}

static struct error *parse_options(struct cli *cli, const cli_option_list *list, int count,
				   char **args)
{
	_cleanup_vec_ VEC(struct option) longs = { 0 };
	_cleanup_free_ char *letters = xstrdup(cli->command->runs_program ? "+:" : ":");

	vec_for_each(row, list) {
		const struct cli_option *option = *row;
		int kind = value_kind(option);

		if (option->name)
			vec_push(&longs, (struct option){ option->name, kind, NULL, option->key });
		if (option->key < CLI_LONG_ONLY)
			append_format(&letters, "%c%.*s", option->key, kind, "::");
	}
	vec_push(&longs, (struct option){ 0 });

	optind = 0;
	for (int key; (key = getopt_long(count, args, letters, longs.items, NULL)) != -1;) {
		if (key == '?' && (optopt == 'h' || optopt == '?') && !strchr(letters, optopt))
			key = KEY_HELP;
		if (key == '?' || key == ':')
			return point_to_help(cli, explain_refusal(list, key, args[optind - 1]));
		vec_push(&cli->options,
			 (struct cli_arg){ key, optarg, option_with_key(list, key) });
	}
	cli->words = args + optind;
	cli->word_count = count - optind;
	return NULL;
}

static struct error *answer_or_run(struct cli *cli, const cli_option_list *list)
{
	vec_for_each(arg, &cli->options) {
		if (arg->key == KEY_HELP || streq(arg->option->name ?: "", "usage")) {
			print_help(cli, list);
			return NULL;
		}
		if (arg->option->name && streq(arg->option->name, "version")) {
			cli_print_version();
			return NULL;
		}
	}
	return cli->command->run(cli);
}

struct error *cli_run(struct cli *cli, int count, char **args)
{
	_cleanup_vec_ cli_option_list list = { 0 };

	cli_list_options(cli->command, &list);

	struct error *err = parse_options(cli, &list, count, args);
	if (!err)
		err = answer_or_run(cli, &list);
	vec_free(&cli->options);
	return err;
}

struct error *cli_bad_value(const struct cli_arg *arg, const char *expected, ...)
{
	_cleanup_free_ char *spelling = spelling_of(arg->option);
	va_list args;

	va_start(args, expected);
	_cleanup_free_ char *remedy = xvformat(expected, args);
	va_end(args);
	return error_hint(error_usage("invalid value '%s' for %s", arg->value, spelling),
			  "expected %s", remedy);
}

struct error *cli_number(const struct cli_arg *arg, uint64_t min, uint64_t max, uint64_t *ret)
{
	if (parse_u64(arg->value, ret) && *ret >= min && *ret <= max)
		return NULL;
	return cli_bad_value(arg, "a whole number from %" PRIu64 " to %" PRIu64, min, max);
}

struct error *cli_duration(const struct cli_arg *arg, int64_t *ret)
{
	if (parse_duration(arg->value, ret) && *ret > 0)
		return NULL;
	return cli_bad_value(arg, "a length of time above zero, such as 500ms, 10s or 2m");
}

struct error *cli_size(const struct cli_arg *arg, uint64_t *ret)
{
	if (parse_size(arg->value, ret))
		return NULL;
	return cli_bad_value(arg, "a size, such as 4096, 64K or 2G");
}

struct error *cli_choice(const struct cli_arg *arg, const char *const *choices, int *ret)
{
	_cleanup_free_ char *names = NULL;
	struct suggestion near = { .typed = arg->value };

	for (int i = 0; choices[i]; i++) {
		if (streq(arg->value, choices[i])) {
			*ret = i;
			return NULL;
		}
		suggestion_offer(&near, choices[i]);
		append_format(&names, "%s%s", i ? ", " : "", choices[i]);
	}
	return suggestion_hint(&near, cli_bad_value(arg, "one of: %s", names));
}
