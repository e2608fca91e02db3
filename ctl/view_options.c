#include "ctl/view_options.h"

#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/quote.h"

#define SEPARATE_IMAGES (SEPARATE_LIBRARY | SEPARATE_KERNEL)
#define SEPARATE_ALL (SEPARATE_IMAGES | SEPARATE_THREAD | SEPARATE_CPU)

struct error *view_options_choices(const struct cli_arg *arg, const char *const *choices,
				   choice_vec *ret)
{
	_cleanup_(string_vec_free) string_vec items = { 0 };

	split_list(arg->value, ',', &items);
	if (!items.count)
		vec_push(&items, xstrdup(arg->value));
	vec_for_each(item, &items) {
		int choice;
		struct error *err = cli_choice(&(struct cli_arg){ arg->key, *item, arg->option },
					       choices, &choice);

		if (err)
			return err;
		vec_push(ret, choice);
	}
	return NULL;
}

static struct error *parse_separate(const struct cli_arg *arg, struct view_options *options)
{
	static const char *const names[] = { "lib", "library", "kernel",  "thread",
					     "cpu", "all",     "process", NULL };
	static const uint32_t flags[] = { SEPARATE_LIBRARY,
					  SEPARATE_LIBRARY,
					  SEPARATE_IMAGES,
					  SEPARATE_THREAD,
					  SEPARATE_CPU,
					  SEPARATE_ALL,
					  0 };
	_cleanup_vec_ choice_vec choices = { 0 };
	struct error *err = view_options_choices(arg, names, &choices);

	vec_for_each(choice, &choices) {
		options->profile.request.separate |= flags[*choice];
		options->columns.by_process |= streq(names[*choice], "process");
	}
	options->profile.request.by_process = options->columns.by_process;
	return err;
}

static struct error *parse_merge(const struct cli_arg *arg, struct view_options *options)
{
	enum {
		LIB,
		CPU,
		TID,
		TGID,
		UNIT_MASK,
		ALL
	};
	static const char *const names[] = { "lib", "cpu", "tid", "tgid", "unitmask", "all", NULL };
	_cleanup_vec_ choice_vec choices = { 0 };
	struct error *err = view_options_choices(arg, names, &choices);

	vec_for_each(choice, &choices) {
		bool all = *choice == ALL;

		options->profile.request.merge |= all || *choice == LIB ? SEPARATE_IMAGES : 0;
		options->profile.request.merge |= all || *choice == CPU ? SEPARATE_CPU : 0;
		options->columns.merge_threads |= all || *choice == TID;
		options->columns.merge_processes |= all || *choice == TGID;
		options->columns.merge_unit_masks |= all || *choice == UNIT_MASK;
	}
	return err;
}

static struct error *parse_threshold(const struct cli_arg *arg, double *ret)
{
	_cleanup_free_ char *number =
		xmemdup0(arg->value, strlen(arg->value) - ends_with(arg->value, "%"));

	if (parse_decimal(number, ret) && *ret <= 100)
		return NULL;
	return cli_bad_value(arg, "a percentage from 0 to 100, such as 0.5");
}

/* As in OProfile, a backslash keeps a comma, which C++ names have. */
static void split_names(const char *list, string_vec *names)
{
	_cleanup_(string_vec_free) string_vec parts = { 0 };
	bool joined = false;

	split_list(list, ',', &parts);
	vec_for_each(part, &parts) {
		if (!joined)
			vec_push(names, NULL);
		joined = ends_with(*part, "\\");
		if (joined)
			(*part)[strlen(*part) - 1] = ',';
		append_format(vec_last(names), "%s", *part);
	}
}

static struct error *apply(const struct cli_arg *arg, struct view_options *options)
{
	switch (arg->key) {
	case 'i':
		split_names(arg->value, &options->symbols.included);
		return NULL;
	case 'e':
		split_names(arg->value, &options->symbols.excluded);
		return NULL;
	case 't':
		return parse_threshold(arg, &options->symbols.threshold);
	case KEY_SEPARATE:
		return parse_separate(arg, options);
	case 'm':
		return parse_merge(arg, options);
	default:
		return NULL;
	}
}

struct error *view_options_parse(const struct cli *cli, struct view_options *ret)
{
	struct error *err = profile_options_parse(cli, &ret->profile);

	/* These two ask about a program's libraries, so for sonde they separate them too. */
	ret->profile.request.as_recorded =
		cli->compat ||
		!(ret->profile.request.exclude_dependent || ret->profile.spec.libraries.count);
	ret->symbols.lump_nameless = cli->compat;
	for (size_t i = 0; !err && i < cli->options.count; i++)
		err = apply(&cli->options.items[i], ret);
	ret->command_line = xstrdup(path_base(cli->argv[0]));
	for (char **word = cli->argv + 1; *word; word++) {
		_cleanup_free_ char *quoted = quoted_for_shell(*word);

		append_format(&ret->command_line, " %s", quoted);
	}
	return err;
}

void view_options_free(struct view_options *options)
{
	profile_options_free(&options->profile);
	symbol_rules_free(&options->symbols);
	free(options->command_line);
}

struct error *view_options_refuse(const struct cli *cli, const char *reason)
{
	struct error *err = cli_usage_error(cli, "%s", reason);

	if (cli->compat)
		err->exit_status = EXIT_FAILURE;
	return err;
}
