#include "events/syscalls/selection.h"

#include <regex.h>

#include "lib/base/parse.h"
#include "lib/base/suggest.h"

static const struct {
	const char *name;
	unsigned bits;
	bool needs_percent; /* else strace's older spelling, without it, works too */
} classes[] = {
	{ "file", SYSCALL_FILE, false },       { "desc", SYSCALL_DESC, false },
	{ "process", SYSCALL_PROCESS, false }, { "memory", SYSCALL_MEMORY, false },
	{ "signal", SYSCALL_SIGNAL, false },   { "network", SYSCALL_NETWORK, false },
	{ "net", SYSCALL_NETWORK, true },      { "ipc", SYSCALL_IPC, false },
	{ "creds", SYSCALL_CREDS, true },      { "clock", SYSCALL_CLOCK, true },
	{ "stat", SYSCALL_STAT, true },	       { "statfs", SYSCALL_STATFS, true },
};

/* One of the three is set. */
struct pattern {
	const char *name;
	unsigned classes;
	const regex_t *regex;
};

static bool matches(const struct pattern *pattern, const struct syscall *call)
{
	if (pattern->regex)
		return regexec(pattern->regex, call->name, 0, NULL, 0) == 0;
	if (!pattern->name)
		return call->classes & pattern->classes;
	if (streq(pattern->name, "open") && skip_prefix(call->name, "openat"))
		return true;
	return streq(pattern->name, call->name);
}

/* False if no call matches. */
static bool add_matches(const struct pattern *pattern, struct syscall_selection *selection)
{
	bool any = false;

	for (enum syscall_abi abi = 0; abi < SYSCALL_ABI_COUNT; abi++) {
		for (int number = 0; number < SYSCALL_NUMBER_LIMIT; number++) {
			const struct syscall *call = syscall_by_number(abi, number);

			if (call && matches(pattern, call))
				selection->has[abi][number] = any = true;
		}
	}
	return any;
}

static struct error *add_regex(const char *text, bool optional, struct syscall_selection *selection)
{
	regex_t regex;
	char reason[128];
	int status = regcomp(&regex, text, REG_EXTENDED | REG_NOSUB);

	if (status != 0) {
		regerror(status, &regex, reason, sizeof(reason));
		return error_usage("invalid regular expression '%s': %s", text, reason);
	}

	bool any = add_matches(&(struct pattern){ .regex = &regex }, selection);
	regfree(&regex);
	return any || optional ? NULL : error_usage("no system call matches '%s'", text);
}

static unsigned class_bits(const char *item)
{
	size_t percents = strspn(item, "%");

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (streq(item + percents, classes[i].name) &&
		    (percents > 0 || !classes[i].needs_percent))
			return classes[i].bits;
	return 0;
}

static struct error *unknown_item(const char *item)
{
	struct suggestion near = { .typed = item };

	if (*item == '%') {
		_cleanup_free_ char *known = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
			append_format(&known, " %%%s", classes[i].name);
		return error_hint(error_usage("unknown class of system calls '%s'", item),
				  "the classes are%s", known);
	}
	for (int number = 0; number < SYSCALL_NUMBER_LIMIT; number++) {
		const struct syscall *call = syscall_by_number(SYSCALL_NATIVE, number);

		if (call)
			suggestion_offer(&near, call->name);
	}
	if (syscall_exists_somewhere(item))
		return error_hint(suggestion_hint(&near, error_usage("this architecture has no "
								     "system call '%s'",
								     item)),
				  "write ?%s to leave it out where it is missing", item);
	return suggestion_hint(&near, error_usage("unknown system call '%s'", item));
}

static struct error *add_item(const char *item, struct syscall_selection *selection)
{
	bool optional = *item == '?';

	item += optional;
	if (*item == '/')
		return add_regex(item + 1, optional, selection);
	if (streq(item, "all"))
		memset(selection->has, true, sizeof(selection->has));
	if (streq(item, "all") || streq(item, "none"))
		return NULL;

	struct pattern pattern = { .classes = class_bits(item) };
	if (!pattern.classes)
		pattern.name = item;
	return add_matches(&pattern, selection) || optional ? NULL : unknown_item(item);
}

struct error *syscall_selection_parse(const char *text, struct syscall_selection *ret)
{
	_cleanup_(string_vec_free) string_vec items = { 0 };
	bool inverted = *text == '!';

	memset(ret, 0, sizeof(*ret));
	split_list(text + inverted, ',', &items);
	if (items.count == 0)
		return error_hint(error_usage("the set of system calls is empty"),
				  "name some, as in -e trace=open,close or -e trace=%%file");
	vec_for_each(item, &items) {
		struct error *err = add_item(*item, ret);
		if (err)
			return err;
	}
	for (enum syscall_abi abi = 0; abi < SYSCALL_ABI_COUNT; abi++)
		for (int number = 0; number <= SYSCALL_NUMBER_LIMIT; number++)
			ret->has[abi][number] ^= inverted;
	return NULL;
}
