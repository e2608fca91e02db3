#include "events/hit/timed.h"

#include "events/hit/spec.h"

#define CALL_ENTRY "tracepoint:syscalls:sys_enter_"
#define CALL_EXIT "tracepoint:syscalls:sys_exit_"

static const struct timed_form {
	const char *typed, *entry, *exit;
} forms[] = {
	{ "uprobe:", "uprobe:", "uretprobe:" }, { "uretprobe:", "uprobe:", "uretprobe:" },
	{ "kprobe:", "kprobe:", "kretprobe:" }, { "kretprobe:", "kprobe:", "kretprobe:" },
	{ "syscall:", CALL_ENTRY, CALL_EXIT },	{ CALL_ENTRY, CALL_ENTRY, CALL_EXIT },
	{ CALL_EXIT, CALL_ENTRY, CALL_EXIT },
};

static struct error *parse_pair(event_vec *events, const struct timed_form *form, const char *rest)
{
	_cleanup_free_ char *entry = xformat("%s%s", form->entry, rest);

	if (entry[hit_spec_length(entry)] ||
	    (streq(form->entry, CALL_ENTRY) && strpbrk(rest, "*?[")))
		return error_hint(error_new("'%s' names more than one probe", rest),
				  "time one at a time");

	struct error *err = event_vec_parse(events, entry, EVENT_SAMPLED);
	if (err)
		return err;

	_cleanup_free_ char *exit =
		xformat("%s%s", form->exit, vec_last(events)->name + strlen(form->entry));
	return event_vec_parse(events, exit, EVENT_SAMPLED);
}

struct error *timed_probe_parse(event_vec *events, const char *text, bool *ret_is_syscall)
{
	for (const struct timed_form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		const char *rest = skip_prefix(text, form->typed);

		*ret_is_syscall = streq(form->entry, CALL_ENTRY);
		if (rest)
			return parse_pair(events, form, rest);
	}
	return error_hint(error_new("'%s' is nothing that has an entry and a return", text),
			  "the forms are uprobe:PATH:FUNC, kprobe:[MODULE:]FUNC and syscall:NAME");
}
