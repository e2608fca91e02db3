/* D scripts.  What the parser accepts must become a script that the engine accepts too. */
#include "tests/fuzz/fuzz.h"

#include "trace/check/check.h"
#include "trace/d/program.h"

/* Every clause goes to BEGIN, since to match probes is to read the kernel and other processes. */
static void check_translation(struct d_program *program)
{
	struct d_probe probe = { { "dtrace", "", "", "BEGIN" }, .point = "begin" };

	for (unsigned i = 0; i < program->clause_count; i++)
		arena_push(&program->arena, probe.clauses, probe.clause_count, i);
	arena_push(&program->arena, program->probes, program->probe_count, probe);

	_cleanup_free_ char *text = d_script(program);
	_cleanup_(library_destroyp) struct library *library = library_create(NULL, 0, NULL);
	const struct check_options options = { .limits = limits_default() };
	const struct script *script;
	struct unit *unit;
	_cleanup_(error_freep) struct error *err =
		stap_parse(&library->reader, library_source(library, "fuzz.stp", text), &unit);

	/* ppid() is in a tapset, and those are not loaded. */
	if (!err && !strstr(text, "ppid()"))
		err = check_script(library, unit, &options, &script);
	if (err && !strstr(err->message, "nest")) {
		fprintf(stderr, "%s\n%s\n", err->message, err->hint ?: "");
		abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *text = xmemdup0(data, size);
	char *args[] = { "7", "x + \"y\"" };
	struct d_program program = { .args = args, .arg_count = ARRAY_SIZE(args), .target = 1 };
	struct d_input input = { .name = "fuzz.d", .text = text, .last_field = D_NAME };

	if (accepted(d_parse(&program, &input)))
		check_translation(&program);
	arena_free(&program.arena);
	return 0;
}
