/* Decides, before any code is made, where each global lies and how it is shared. */
#include <sys/stat.h>

#include "lib/base/remedy.h"
#include "trace/codegen/codegen.h"
#include "trace/tree/node.h"

enum {
	INITIAL_PID_NAMESPACE = 0xEFFFFFFCU
};

static void survey_expr(struct build *build, const struct expr *expr, bool value_is_used);

static void survey_children(struct build *build, const struct expr *expr)
{
	survey_expr(build, expr->a, true);
	survey_expr(build, expr->b, true);
	survey_expr(build, expr->c, true);
	for (unsigned i = 0; i < expr->arg_count; i++)
		survey_expr(build, expr->args[i], true);
}

static void note_use(struct build *build, const struct variable *variable, bool only_adds)
{
	if (!variable || !variable->is_global)
		return;

	struct home *home = &build->homes[variable->index];
	home->is_drained = (home->is_drained || !home->is_used) && only_adds;
	home->is_used = true;
}

static void note_keys(struct home *home, const struct expr *element)
{
	for (unsigned i = 0; i < element->arg_count; i++) {
		const struct expr *key = element->args[i];

		home->has_other_keys[i] |=
			key->kind != EXPR_BUILTIN || key->builtin->id != BUILTIN_EXECNAME;
	}
}

static void survey_change(struct build *build, const struct expr *target)
{
	if (!target)
		return;
	note_use(build, target->variable, false);
	survey_children(build, target);
}

static void survey_expr(struct build *build, const struct expr *expr, bool value_is_used)
{
	if (!expr)
		return;
	if (expr->kind == EXPR_ASSIGN) {
		bool adds = expr->op == OP_ADD || expr->op == OP_SUBTRACT;
		bool samples = expr->op == OP_SAMPLE;

		note_use(build, expr->a->variable, samples || (adds && !value_is_used));
		if (expr->a->variable && expr->a->variable->is_global) {
			build->homes[expr->a->variable->index].is_written = true;
			note_keys(&build->homes[expr->a->variable->index], expr->a);
		}
		survey_children(build, expr->a);
		survey_expr(build, expr->b, true);
		return;
	}
	if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_IN)
		note_use(build, expr->variable, false);
	survey_children(build, expr);
}

static void survey_loop(struct build *build, const struct foreach *loop)
{
	note_use(build, loop->array, false);
	survey_expr(build, loop->histogram, true);
	survey_expr(build, loop->limit, true);
	survey_change(build, loop->value);
	for (unsigned i = 0; i < loop->key_count; i++) {
		survey_change(build, loop->keys[i]);
		survey_expr(build, loop->slice[i], true);
	}
}

static void survey(struct build *build, const struct stmt *stmt)
{
	for (; stmt; stmt = stmt->next) {
		/* An element that is deleted and made again is known by its new order. */
		if (stmt->kind == STMT_TRY ||
		    (stmt->kind == STMT_DELETE && stmt->expr->variable->key_count == 0))
			survey_change(build, stmt->expr);
		else
			survey_expr(build, stmt->expr, stmt->kind != STMT_EXPR);
		if (stmt->kind == STMT_DELETE && stmt->expr->variable->key_count)
			build->homes[stmt->expr->variable->index].is_pruned = true;
		survey_expr(build, stmt->init, false);
		survey_expr(build, stmt->step, false);
		if (stmt->kind == STMT_FOREACH)
			survey_loop(build, stmt->foreach);
		survey(build, stmt->body);
		survey(build, stmt->otherwise);
	}
}

static bool note_interpreted(struct expr *expr, void *context)
{
	struct build *build = context;

	if (expr->kind == EXPR_VARIABLE && expr->variable->is_global)
		build->homes[expr->variable->index].is_interpreted = true;
	return true;
}

static void survey_interpreted(struct build *build)
{
	const struct script *script = build->script;
	struct visitor visitor = { note_interpreted, NULL, build };

	for (unsigned i = 0; i < script->function_count; i++)
		walk_stmt(script->functions[i]->routine.body, &visitor);
	for (unsigned i = 0; i < script->probe_count; i++)
		if (!probe_is_compiled(script->probes[i]))
			walk_stmt(script->probes[i]->routine.body, &visitor);
}

static void lay_out(struct build *build, const struct variable *variable)
{
	struct home *home = &build->homes[variable->index];

	for (unsigned i = 0; i < variable->key_count; i++) {
		home->key_offsets[i] = home->key_size;
		home->key_size += variable->key_types[i] != TYPE_STRING ? 8
				  : home_has_short_key(home, i)		? COMM_BYTES
									: build->text_size;
	}
	if (variable->type == TYPE_STATS)
		home->cell_size =
			sizeof(struct cell) + 8 * (size_t)variable->histogram.bucket_count;
	else
		home->cell_size =
			CELL_VALUE + (variable->type == TYPE_STRING ? build->text_size : 8);
	home->has_stand_ins = variable->key_count && home->is_interpreted && !home->is_drained &&
			      (home->is_written || home->is_pruned);
	build->largest_cell = MAX(build->largest_cell, home->cell_size);
	if (variable->key_count == 0) {
		home->offset = build->constants_end;
		build->constants_end += home->cell_size * (home->is_drained ? 2 : 1);
	}
}

unsigned build_program_mark(const struct build *build, const char *path)
{
	for (unsigned i = 0; i < build->programs.count; i++)
		if (streq(build->programs.items[i].path, path))
			return MARK_TARGET << (i + 1);
	return 0;
}

static struct error *prepare_for_lives(struct build *build, const struct probe *probe)
{
	const char *path = probe->sites[0].path;
	struct stat status;

	if (!build->types.has_tasks)
		return remedy_kernel_types(
			error_at(probe->place, "this kernel does not describe its types"));
	if (!path || build_program_mark(build, path))
		return NULL;
	if (build->programs.count == MARKED_PROGRAMS)
		return error_at(probe->place, "begin and end probes can name at most %d programs",
				MARKED_PROGRAMS);
	if (stat(path, &status) != 0)
		return error_os(errno, "cannot read %s", path);
	vec_push(&build->programs, (struct marked_program){ path, status.st_ino, status.st_size });
	return NULL;
}

struct error *build_init(struct build *build, const struct script *script)
{
	struct stat namespace;
	bool has_types = false;

	*build = (struct build){
		.script = script,
		.text_size = ALIGN_UP(script->limits.string_size, 8),
		.homes = xcalloc(script->global_count + 1, sizeof(struct home)),
		.constants_end = sizeof(struct control),
		.area_count = AREAS_PER_CPU * sysconf(_SC_NPROCESSORS_CONF) + AREAS_TRIED,
	};
	build->largest_cell = CELL_VALUE + build->text_size;
	if (stat("/proc/self/ns/pid", &namespace) == 0 &&
	    namespace.st_ino != INITIAL_PID_NAMESPACE) {
		build->namespace_device = namespace.st_dev;
		build->namespace = namespace.st_ino;
	}
	for (unsigned i = 0; i < script->function_count; i++)
		if (script->functions[i]->in_kernel)
			survey(build, script->functions[i]->routine.body);
	for (unsigned i = 0; i < script->probe_count; i++) {
		const struct probe *probe = script->probes[i];

		if (probe_is_compiled(probe))
			survey(build, probe->routine.body);
		if (probe->kind >= PROBE_USER && !has_types) {
			build->types = kernel_types_read();
			has_types = true;
		}
		if (probe->kind == PROBE_USER && probe->at_return)
			build->sends_returns = build->types.has_returns;

		struct error *err =
			probe->kind >= PROBE_PROCESS_BEGIN ? prepare_for_lives(build, probe) : NULL;
		if (err)
			return err;
	}

	survey_interpreted(build);

	struct error *err = build_trace_handles(build);
	if (err)
		return err;
	for (unsigned i = 0; i < script->global_count; i++)
		if (build->homes[i].is_used)
			lay_out(build, script->globals[i]);
	build->shared_size = build->constants_end;
	return NULL;
}

void build_time_probes(struct build *build)
{
	build->timings = build->constants_end;
	build->constants_end += build->script->probe_count * sizeof(struct timing);
	build->shared_size = build->constants_end;
}

void build_free(struct build *build)
{
	free(build->homes);
	vec_free(&build->programs);
	vec_free(&build->notes);
	strset_free(&build->constants);
	vec_free(&build->constant_places);
}
