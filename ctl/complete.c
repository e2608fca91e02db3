#include "ctl/complete.h"

#include "events/catalogue.h"

/* Offers what starts with the end of word, from the offset kept. */
struct typed {
	const char *word;
	size_t kept;
};

static void offer(struct typed typed, const char *candidate)
{
	if (skip_prefix(candidate, typed.word + typed.kept))
		printf("%.*s%s\n", (int)typed.kept, typed.word, candidate);
}

static void offer_events(struct typed typed)
{
	static const char *const others[] = { "alloc",	    "kprobe:", "kretprobe:", "tracepoint:",
					      "uretprobe:", "uprobe:", "usdt:" };
	_cleanup_(catalogue_free) struct catalogue catalogue = { 0 };
	const char *comma = strrchr(typed.word, ',');

	if (comma)
		typed.kept = (size_t)(comma + 1 - typed.word);
	error_free(catalogue_load(&(struct event_machine){ 0 }, NULL, &catalogue));
	vec_for_each(entry, &catalogue.entries)
		if (!entry->problem || entry->countable)
			offer(typed, entry->name);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		offer(typed, others[i]);
}

static bool takes_events(const struct cli_option *option)
{
	return option->name && (streq(option->name, "event") || streq(option->name, "events"));
}

static void offer_for_option(const struct cli_option *option, const char *previous,
			     const char *word)
{
	bool needs_value = option->value && option->value[0] != '[';
	_cleanup_free_ char *plain = xformat("--%s", option->name ?: "");
	_cleanup_free_ char *full = xformat("%s%s", plain, needs_value ? "=" : "");
	const char letter[] = { '-', (char)option->key, '\0' };

	if (takes_events(option) && skip_prefix(word, full))
		offer_events((struct typed){ word, strlen(full) });
	else if (takes_events(option) && (streq(previous, plain) || streq(previous, letter)))
		offer_events((struct typed){ word, 0 });
	else if (word[0] == '-' && option->help)
		offer((struct typed){ word, 0 }, option->name ? full : letter);
}

void complete(char *const *words, const struct command *const *commands, size_t count)
{
	_cleanup_vec_ cli_option_list options = { 0 };
	size_t last = 0;

	if (!words[0])
		return;
	for (; words[last + 1]; last++)
		if (streq(words[last], "--"))
			return;
	for (size_t i = 0; i < count; i++) {
		if (!last || (last == 1 && streq(words[0], "help")))
			offer((struct typed){ words[last], 0 }, commands[i]->name);
		else if (streq(words[0], commands[i]->name))
			cli_list_options(commands[i], &options);
	}
	vec_for_each(option, &options)
		offer_for_option(*option, words[last - 1], words[last]);
}
