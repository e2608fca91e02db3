#include "trace/passes.h"

#include "lib/base/rights.h"
#include "trace/shipped.h"
#include <signal.h>
#include <wordexp.h>

#include "events/probe/answers.h"
#include "events/probe/other_kernel.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "trace/kept/contents.h"
#include "trace/kept/file.h"
#include "trace/stap/unparse.h"
#include "trace/tree/node.h"

struct job {
	struct trace_request request;
	struct library *library;
	struct unit *unit;
	const struct script *script;
	struct globals *globals;
	struct kernel *kernel;
	struct sheet build; /* that is being run or kept */
	int status;
};

/* A plain command runs without a shell, so that target() is the program itself. */
static void split_command(struct job *job)
{
	struct arena *arena = &job->library->arena;
	const char *line = job->request.command_line;
	wordexp_t expanded = { 0 };
	/* A caller's variables are only for the shell to see. */
	bool needs_shell = job->request.session.environment && strpbrk(line, "$~");
	bool is_expanded = !needs_shell && wordexp(line, &expanded, WRDE_NOCMD) == 0;
	bool is_plain = is_expanded && expanded.we_wordc && !strchr(expanded.we_wordv[0], '=');
	const char *const by_shell[] = { "sh", "-c", line, NULL };
	const char *const *words = is_plain ? (const char *const *)expanded.we_wordv : by_shell;
	char **command = NULL;
	unsigned count = 0;

	for (; *words; words++)
		arena_push(arena, command, count, arena_strdup(arena, *words));
	arena_push(arena, command, count, NULL);
	if (is_expanded)
		wordfree(&expanded);
	job->request.session.command = command;
	job->request.check.program = command[0];
}

static struct error *find_target(struct job *job)
{
	pid_t pid = job->request.session.pid;

	if (job->request.command_line)
		split_command(job);
	if (!pid)
		return NULL;
	if (kill(pid, 0) < 0 && errno == ESRCH)
		return error_new("there is no process %d", pid);
	job->request.check.program = arena_format(&job->library->arena, "/proc/%d/exe", pid);
	return NULL;
}

static struct error *parse_build(struct job *job)
{
	_cleanup_free_ char *path = NULL;
	const struct source *source = NULL;
	struct error *err = build_file_find(job->request.path, job->request.only_approved, &path)
		?: build_file_read(path, &job->build)
		?: contents_restore(&job->build, &job->request, job->library, &source);

	return err ?: stap_parse(&job->library->reader, source, &job->unit);
}

static struct error *parse(struct job *job)
{
	WITH_OWN_RIGHTS;
	const struct trace_request *request = &job->request;
	struct library *library = job->library;
	_cleanup_free_ char *path = NULL;
	const struct source *source = NULL;
	struct error *err = NULL;

	if (request->is_build)
		return parse_build(job);
	for (size_t i = 0; i < request->tapset_folder_count && !err; i++)
		err = library_add_folder(library, request->tapset_folders[i]);
	if (!err)
		err = library_add_own_tapsets(library);
	if (request->text)
		source = library_source(library, "<input>", request->text);
	else if (!err)
		err = shipped_find(request->path, &path) ?: library_read(library, path, &source);
	if (err)
		return err;
	err = (request->listing ? stap_parse_points : stap_parse)(&library->reader, source,
								  &job->unit);
	if (!err && !request->listing && request->last_pass == PASS_PARSE)
		stap_unparse(stdout, job->unit);
	return err;
}

/*
 * A user who could swap a probed file for a link could put breakpoints into any program.  Nor is
 * such a user's file parsed.  The build fails even if the probe is optional.
 */
static struct error *check_probed_file(const char *path)
{
	struct error *err = check_only_root_can_change(path);

	if (!err || err->errnum == ENOENT)
		return err;
	answers_fail(error_context(err, "members of stapusr may probe only root's files"));
	return error_new("%s is not root's", path);
}

static struct error *check(struct job *job)
{
	const struct trace_request *request = &job->request;
	struct error *err = find_target(job);

	if (err)
		return err;
	if (request->listing)
		return list_points(job->library, job->unit, &request->check,
				   request->listing == LIST_VARIABLES, stdout);
	if (request->only_approved)
		probe_target_restrict(check_probed_file);
	if (request->is_build)
		answers_replay(&job->build);
	else if (request->keep_as)
		answers_record(&job->build);

	struct error *of_script =
		check_script(job->library, job->unit, &request->check, &job->script);
	err = answers_end();
	error_keep_first(&err, of_script);
	if (!err && request->last_pass == PASS_CHECK)
		script_describe(job->script, stdout);
	return err;
}

static struct error *keep(struct job *job)
{
	WITH_OWN_RIGHTS;
	const char *name = job->request.keep_as;
	_cleanup_free_ char *path =
		xformat("%s%s", name, ends_with(name, BUILD_SUFFIX) ? "" : BUILD_SUFFIX);

	contents_keep(&job->build, &job->request, job->library, job->unit->source);

	struct error *err = build_file_write(path, &job->build);
	if (!err && job->request.last_pass < PASS_RUN)
		puts(path);
	return err;
}

static struct error *translate(struct job *job)
{
	struct error *err = kernel_compile(job->script, &job->request.kernel, &job->kernel);

	return err || !job->request.keep_as ? err : keep(job);
}

static struct error *load(struct job *job)
{
	job->globals = globals_create(job->script);
	return kernel_load(job->kernel, job->globals);
}

static struct error *run(struct job *job)
{
	job->request.session.announces_start = job->request.verbose;
	return session_run(job->script, job->globals, job->kernel, &job->request.session,
			   &job->status);
}

static struct error *report_warnings(struct job *job)
{
	bool is_fatal = job->request.warnings_are_errors && job->library->warnings.count;

	vec_for_each(warning, &job->library->warnings)
		(job->request.session.hide_warnings && !is_fatal ? error_free
								 : log_error_as_warning)(*warning);
	job->library->warnings.count = 0;
	return is_fatal ? error_new("-W makes these warnings errors") : NULL;
}

static void report_pass(const struct job *job, enum pass pass, int64_t elapsed_ns)
{
	fprintf(stderr, "Pass %d: ", pass);
	if (pass == PASS_PARSE)
		fprintf(stderr, "parsed the script");
	else if (pass == PASS_CHECK && job->script)
		fprintf(stderr, "analysed %u probes, %u functions, %u globals and %zu tapsets",
			job->script->probe_count, job->script->function_count,
			job->script->global_count, job->library->units.count - 1);
	else if (pass == PASS_TRANSLATE)
		fprintf(stderr, "translated to %zu eBPF instructions",
			kernel_instruction_count(job->kernel));
	else
		fputs(pass == PASS_CHECK  ? "listed"
		      : pass == PASS_LOAD ? "loaded"
					  : "run completed",
		      stderr);
	fprintf(stderr, " in %.1f ms.\n", (double)elapsed_ns / NS_PER_MS);
}

struct error *trace_run(const struct trace_request *request, int *ret_status)
{
	static struct error *(*const passes[])(struct job *) = { NULL,	    parse, check,
								 translate, load,  run };
	enum pass last = request->listing ? PASS_CHECK : request->last_pass;
	struct job job = { .request = *request };
	struct error *err = request->release ? other_kernel_choose(request->release) : NULL;

	/* What is meant for another machine is not loaded into this one's kernel. */
	if (request->release || (request->keep_as && last == PASS_LOAD))
		job.request.last_pass = last = MIN(last, PASS_TRANSLATE);
	job.library = library_create(request->args, request->arg_count, request->version);
	for (enum pass pass = PASS_PARSE; pass <= last && !err; pass++) {
		int64_t start = clock_ns(CLOCK_MONOTONIC);

		err = passes[pass](&job);
		error_keep_first(&err, report_warnings(&job));
		if (request->verbose && !err)
			report_pass(&job, pass, clock_ns(CLOCK_MONOTONIC) - start);
	}
	kernel_destroy(job.kernel);
	globals_destroy(job.globals);
	library_destroy(job.library);
	sheet_free(&job.build);
	*ret_status = job.status;
	return err;
}
