#include "report/hits.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/quote.h"

struct printer {
	FILE *out;
	const struct hits_options *options;
	const struct profile *profile;
	const range_vec *times;
	profile_call_vec calls;
	uint64_t count;
};

/* The length of the JSON string or value that starts text, up to the comma or colon after it. */
static size_t item_length(const char *text)
{
	bool in_string = false;
	size_t length = 0;
	int depth = 0;

	for (char c; (c = text[length]); length++) {
		if (in_string && c == '\\' && text[length + 1])
			length++;
		else if (c == '"')
			in_string = !in_string;
		else if (!in_string && !depth && strchr(",:}", c))
			break;
		else if (!in_string)
			depth += (c == '{' || c == '[') - (c == '}' || c == ']');
	}
	return length;
}

/* JSON's escapes serve a terminal too, except the one that is there for the sake of HTML. */
static void print_part(FILE *out, const char *text, size_t length, size_t margin)
{
	static const char less_than[] = "\\u003c";
	_cleanup_free_ char *part =
		xmemdup0(text + MIN(margin, length), length - MIN(2 * margin, length));
	char *end = part;

	for (const char *next = part; *next;) {
		if (skip_prefix(next, less_than)) {
			*end++ = '<';
			next += strlen(less_than);
			continue;
		}
		if (*next == '\\' && next[1])
			*end++ = *next++;
		*end++ = *next++;
	}
	*end = '\0';
	quote_terminal(out, part);
}

static void print_value(FILE *out, const char *value, size_t length)
{
	const char *address = skip_prefix(value, "{\"unreadable\":");
	const char *start = skip_prefix(value, "{\"cut\":");

	if (address) {
		fputs("<unreadable ", out);
		print_part(out, address, item_length(address), 1);
		fputc('>', out);
	} else if (start) {
		print_part(out, start, item_length(start), 0);
		fputs("...", out);
	} else {
		bool is_pointer = skip_prefix(value, "\"0x") &&
				  strspn(value + 3, "0123456789abcdef") + 4 == length;

		print_part(out, value, length, is_pointer);
	}
}

void hits_print_arguments(FILE *out, const char *json)
{
	for (const char *next = json; (*next == '{' || *next == ',') && next[1] == '"';) {
		size_t length = item_length(++next);

		fputc(' ', out);
		print_part(out, next, length, 1);
		fputc('=', out);
		next += length + (next[length] == ':');
		length = item_length(next);
		print_value(out, next, length);
		next += length;
	}
}

static const char *probed_function(const struct printer *printer)
{
	return vec_last(&printer->calls)->function->name;
}

void hits_print_call(FILE *out, const struct profile_call *call)
{
	fputs("    ", out);
	quote_terminal(out, call->function->name);
	if (call->location->file) {
		fputs("  ", out);
		quote_terminal(out, call->location->file);
		fprintf(out, ":%u", call->location->line);
	}
	fputs(call->function->inlined ? "  (inlined)\n" : "\n", out);
}

static void print_as_text(const struct printer *printer, const struct profile_hit *hit)
{
	const struct profile *profile = printer->profile;
	const struct profile_thread *thread = &profile->threads.items[hit->thread];
	const char *probe = profile->events.items[hit->event].name;
	_cleanup_free_ char *comm = quoted_for_terminal(thread->comm);
	uint64_t time = (uint64_t)MAX(hit->time, profile->start) - (uint64_t)profile->start;
	FILE *out = printer->out;

	fprintf(out, "%4" PRIu64 ".%06" PRIu64 " %-15s %7u/%-7u [%03u] ",
		(uint64_t)(time / NS_PER_SECOND), (uint64_t)(time % NS_PER_SECOND / 1000), comm,
		thread->pid, thread->tid, hit->cpu);
	quote_terminal(out, probe);
	if (strcspn(probe, "*?") < strcspn(probe, "(") && !skip_prefix(probe, "usdt:")) {
		fputs(" in ", out);
		quote_terminal(out, probed_function(printer));
	}
	hits_print_arguments(out, hit->arguments);
	fputc('\n', out);
	for (size_t i = printer->calls.count; printer->options->with_stacks && i-- > 0;)
		hits_print_call(out, &printer->calls.items[i]);
}

static void print_as_json(const struct printer *printer, const struct profile_hit *hit)
{
	const struct profile_thread *thread = &printer->profile->threads.items[hit->thread];
	FILE *out = printer->out;

	fprintf(out, "{\"time\":%" PRId64 ",\"comm\":", hit->time);
	quote_json(out, thread->comm);
	fprintf(out, ",\"pid\":%u,\"tid\":%u,\"cpu\":%u,\"probe\":", thread->pid, thread->tid,
		hit->cpu);
	quote_json(out, printer->profile->events.items[hit->event].name);
	fputs(",\"function\":", out);
	quote_json(out, probed_function(printer));
	fprintf(out, ",\"args\":%s", hit->arguments);
	for (size_t i = printer->calls.count; printer->options->with_stacks && i-- > 0;) {
		fputs(i + 1 == printer->calls.count ? ",\"stack\":[" : ",", out);
		quote_json(out, printer->calls.items[i].function->name);
	}
	fputs(printer->options->with_stacks ? "]}\n" : "}\n", out);
}

static void print_hit(void *context, const struct profile_hit *hit)
{
	struct printer *printer = context;
	int64_t start = printer->profile->start;

	if (!spec_allows_number(printer->times, (uint64_t)MAX(hit->time, start) - (uint64_t)start))
		return;
	printer->count++;
	profile_expand_stack(printer->profile, hit->stack, &printer->calls);
	if (printer->options->format == HITS_AS_JSON)
		print_as_json(printer, hit);
	else
		print_as_text(printer, hit);
}

struct error *hits_print(FILE *out, const struct profile_request *request,
			 const struct profile_spec *spec, const struct hits_options *options)
{
	struct profile_request wanted = *request;
	struct profile_spec at_any_time = *spec;
	struct printer printer = { .out = out, .options = options, .times = &spec->times };

	/* A hit has a time of its own, which is finer than its slice's. */
	memset(&at_any_time.times, 0, sizeof(at_any_time.times));
	wanted.keep = options->with_stacks ? PROFILE_CALLERS | PROFILE_LINES : PROFILE_INLINES;

	_cleanup_(profile_loader_closep) struct profile_loader *loader = NULL;
	struct error *err = profile_loader_open(&wanted, &at_any_time, &loader);
	if (err)
		return err;
	printer.profile = profile_loader_profile(loader);
	err = profile_loader_visit_hits(loader, print_hit, &printer);
	vec_free(&printer.calls);
	if (err)
		return err;
	fflush(out);
	profile_warn(printer.profile, options->with_stacks);
	if (printer.count)
		return NULL;
	return profile_loader_hint_choices(
		loader, error_hint(error_new("no hit of a probe is selected in %s",
					     printer.profile->origin.source),
				   "record some with --event=uprobe:PATH:FUNC or another probe; "
				   "'sonde ctl --dump' brings in the daemon's latest"));
}
