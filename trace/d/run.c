#include "trace/d/run.h"

#include "lib/base/quote.h"
#include "trace/check/check.h"
#include "trace/d/report.h"
#include "trace/kernel/names.h"
#include "trace/run/session.h"

#define SCRIPT_NAME "<translated D>"

enum {
	MESSAGE_HEAD = 8,	    /* what a message may put before a string */
	SHORTEST_STRING_SIZE = 128, /* for the message about a fault */
};

static struct error *list(const struct d_program *program, const char *path)
{
	struct output output = { .path = path, .appends = true };
	struct error *err = output_open(&output);

	if (err)
		return err;
	fprintf(output.file, "%5s %10s %17s %33s %s\n", "ID", "PROVIDER", "MODULE", "FUNCTION",
		"NAME");
	for (unsigned i = 0; i < program->probe_count; i++) {
		const char *const *fields = program->probes[i].fields;
		_cleanup_free_ char *line = xformat("%5u %10s %17s %33s %s", i + 1, fields[0],
						    fields[1], fields[2], fields[3]);

		quote_terminal(output.file, line);
		putc('\n', output.file);
	}
	err = output_flush(&output);
	output_close(&output);
	return err;
}

/* Takes an error that may point into the script, and makes it name the line of D instead. */
static struct error *in_terms_of_d(const struct d_program *program, const char *script,
				   struct error *err)
{
	const char *place = err ? strstr(err->message, SCRIPT_NAME ":") : NULL, *at = script;

	if (!place)
		return err;
	place += strlen(SCRIPT_NAME ":");
	for (unsigned long line = strtoul(place, NULL, 10); line > 1 && strchr(at, '\n'); line--)
		at = strchr(at, '\n') + 1;

	const struct d_span *span = program->spans + program->span_count - 1;
	while (span->offset > (size_t)(at - script))
		span--;

	/* Up to the caret, the hint quotes the script. */
	const char *remedy = err->hint ? strstr(err->hint, "^\n") : NULL;
	struct error *moved = error_new("%s", place + strspn(place, "0123456789: "));
	if (remedy && !strstr(remedy, SCRIPT_NAME))
		moved = error_hint(moved, "%s", remedy + 2);
	error_free(err);
	return d_error_at(span->origin, moved);
}

static void announce(const struct d_input *input)
{
	fprintf(stderr, "dtrace: %s '%.*s' matched %u probe%s\n",
		input->name ? "script" : "description",
		(int)(input->name ? strlen(input->name) : strcspn(input->text, "{/;")),
		input->name ?: input->text, input->match_count, input->match_count == 1 ? "" : "s");
}

static struct error *check(struct d_program *program, struct library *library, const char *text,
			   const struct script **ret)
{
	struct check_options options = { .limits = limits_default() };
	struct limits *limits = &options.limits;
	struct unit *unit = NULL;

	/* D has no loops, but printing an aggregation does. */
	limits->actions = 1 << 20;
	limits->actions_interruptible = INT32_MAX;
	limits->skipped = INT64_MAX;
	limits->backtrace = (int64_t)MAX(MAX(program->frames, program->user_frames),
					 MAX(program->most_frames, D_DEFAULT_FRAMES));

	int64_t longest = MAX((int64_t)program->string_size ?: D_DEFAULT_STRING_SIZE,
			      program->has_stacks ? limits->backtrace * D_FRAME_TEXT : 0);
	limits->string_size = MAX(longest + MESSAGE_HEAD, SHORTEST_STRING_SIZE);
	return library_add_own_tapsets(library)
		?: stap_parse(&library->reader, library_source(library, SCRIPT_NAME, text), &unit)
		?: check_script(library, unit, &options, ret);
}

static bool probes_others(const struct d_program *program)
{
	for (unsigned i = 0; i < program->probe_count; i++)
		if (program->probes[i].pid && program->probes[i].pid != program->target)
			return true;
	return false;
}

static struct error *trace(struct d_program *program, const struct d_request *request,
			   const struct script *script, int *ret_status)
{
	struct globals *globals = globals_create(script);
	struct d_report report = { .program = program };
	const struct session_options options = {
		.held = request->child->pid ? request->child : NULL,
		.pid = request->child->pid ? 0 : program->target,
		.output = { .path = request->output, .appends = true },
		.take_message = d_report_message,
		.message_context = &report,
		.probes_others = probes_others(program),
		.tells_of_exit = !program->quiet,
	};
	struct error *err = kernel_compile(
		script, &(struct kernel_options){ .buffer_size = program->buffer_size },
		&report.kernel);

	if (!err && !request->only_compiles) {
		err = kernel_load(report.kernel, globals);
		for (size_t i = 0; i < request->input_count && !err && !program->quiet; i++)
			announce(&request->inputs[i]);
		names_use_dtrace_layout();
		err = err ?: session_run(script, globals, report.kernel, &options, ret_status);
		*ret_status = *ret_status ?: report.status;
	}
	d_report_finish(&report);
	kernel_destroy(report.kernel);
	globals_destroy(globals);
	return err;
}

struct error *d_run(struct d_program *program, const struct d_request *request, int *ret_status)
{
	_cleanup_(library_destroyp) struct library *library = library_create(NULL, 0, NULL);
	const struct script *script = NULL;
	struct error *err = NULL;

	for (size_t i = 0; i < request->input_count && !err; i++)
		err = d_parse(program, &request->inputs[i]);
	err = err ?: d_match(program);
	if (err || request->lists)
		return err ?: list(program, request->output);

	_cleanup_free_ char *text = d_script(program);
	return in_terms_of_d(program, text,
			     check(program, library, text, &script)
				     ?: trace(program, request, script, ret_status));
}
