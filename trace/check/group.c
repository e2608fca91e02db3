/*
 * A handler is lowered once for each site.  The copies that have one shape are then merged into one
 * probe, with an EXPR_BY_SITE wherever they differ: so a wildcard costs one program, not hundreds.
 */
#include "trace/check/lower.h"

/* One site's version of a node. */
struct version {
	unsigned site;
	union {
		struct expr *expr;
		struct stmt *stmt;
	};
};

typedef VEC(struct version) version_vec;

struct merger {
	struct checker *checker;
	unsigned site_count;
	struct strset strings;
};

/* What must agree for two nodes to be one, their operands apart. */
struct head {
	struct {
		int64_t number;
		const void *detail;
		uint32_t kind, op, arg_count, string;
	} key;
	version_vec versions;
};

static struct expr *merge_exprs(struct merger *m, const version_vec *versions);

static struct expr *merge_operands(struct merger *m, const version_vec *versions)
{
	struct expr *first = versions->items[0].expr;
	_cleanup_vec_ version_vec operands = { 0 };

	for (unsigned i = 0; i < expr_slot_count(first) && versions->count > 1; i++) {
		if (!*expr_slot(first, i))
			continue;
		operands.count = 0;
		vec_for_each(version, versions)
			vec_push(&operands, (struct version){ version->site,
							      { *expr_slot(version->expr, i) } });
		*expr_slot(first, i) = merge_exprs(m, &operands);
	}
	return first;
}

static void sort_by_head(struct merger *m, struct version version, struct table *heads)
{
	const struct expr *expr = version.expr;
	struct head head = { .key = { expr->number, expr->variable, expr->kind, expr->op,
				      expr->arg_count, 0 } };

	if (expr->kind == EXPR_STRING)
		head.key.string = strset_add(&m->strings, expr->text);

	struct head *known = table_insert(heads, &head.key, NULL);
	vec_push(&known->versions, version);
}

static struct expr *merge_exprs(struct merger *m, const version_vec *versions)
{
	struct arena *arena = m->checker->arena;
	struct table heads = TABLE_OF(struct head);
	struct expr *merged = NULL;
	unsigned *choices = NULL;

	vec_for_each(version, versions)
		sort_by_head(m, *version, &heads);
	if (heads.count > 1) {
		merged = expr_new(arena, EXPR_BY_SITE, versions->items[0].expr->place);
		merged->choices = choices = arena_alloc(arena, m->site_count * sizeof(*choices));
	}
	table_for_each(struct head, head, &heads) {
		struct expr *expr = merge_operands(m, &head->versions);

		if (choices) {
			vec_for_each(version, &head->versions)
				choices[version->site] = merged->arg_count;
			expr_add_arg(arena, merged, expr);
		} else {
			merged = expr;
		}
		vec_free(&head->versions);
	}
	table_free(&heads);
	return merged;
}

/* Merges into the first version.  Uses up the vector's contents. */
static void merge_stmts(struct merger *m, version_vec *versions)
{
	_cleanup_vec_ version_vec parts = { 0 };

	while (versions->count && versions->items[0].stmt) {
		struct expr **slots[MAX_STMT_SLOTS], **own[MAX_STMT_SLOTS];

		for (unsigned i = stmt_slots(versions->items[0].stmt, slots); i--;) {
			parts.count = 0;
			vec_for_each(version, versions) {
				stmt_slots(version->stmt, own);
				vec_push(&parts, (struct version){ version->site, { *own[i] } });
			}
			*slots[i] = merge_exprs(m, &parts);
		}
		for (int otherwise = 0; otherwise <= 1; otherwise++) {
			parts.count = 0;
			vec_for_each(version, versions)
				vec_push(&parts,
					 (struct version){
						 version->site,
						 .stmt = otherwise ? version->stmt->otherwise
								   : version->stmt->body });
			merge_stmts(m, &parts);
		}
		vec_for_each(version, versions)
			version->stmt = version->stmt->next;
	}
}

static void add_probe(struct checker *c, const struct probe *probe)
{
	struct probe *copy = arena_copy(c->arena, probe, sizeof(*probe));

	copy->index = c->script->probe_count;
	arena_push(c->arena, c->script->probes, c->script->probe_count, copy);
}

/*
 * @entry(E) becomes a local, and a second probe at the function's entry does
 *	saved[tid(), ++depth[tid()]] = E
 * The arrays wrap, so that calls which never return cannot fill them.
 */
struct entry_saver {
	struct checker *checker;
	struct probe *probe;
	struct variable *depths, *depth;
	struct stmt *saves, *restores;
};

static struct variable *hidden_array(struct checker *c, struct place place)
{
	struct variable array = {
		.name = "@entry", .place = place, .is_global = true, .wraps = true
	};

	return arena_copy(c->arena, &array, sizeof(array));
}

static struct expr *of_thread(struct arena *arena, struct variable *array, struct variable *depth)
{
	struct expr *element = expr_variable(arena, array->place, array);

	expr_add_arg(arena, element, expr_builtin(arena, array->place, BUILTIN_TID));
	return depth ? expr_add_arg(arena, element, expr_variable(arena, array->place, depth))
		     : element;
}

static struct stmt *setting(struct arena *arena, struct expr *target, struct expr *value)
{
	return stmt_of(arena, STMT_EXPR, expr_assign(arena, OP_NONE, target, value));
}

/* A return for which nothing is saved is passed over, and not given a wrong value. */
static struct stmt *leave_unless(struct arena *arena, struct expr *condition)
{
	return stmt_if(arena, expr_operation(arena, OP_NOT, condition, NULL),
		       stmt_new(arena, STMT_NEXT, condition->place));
}

static bool save_entry(struct expr *expr, void *context)
{
	struct entry_saver *s = context;
	struct arena *arena = s->checker->arena;

	if (expr->kind != EXPR_OPERATOR)
		return true;
	if (!s->depths) {
		s->depths = hidden_array(s->checker, expr->place);
		s->depth = add_local(s->checker, &s->probe->routine, "@depth", expr->place);
	}

	struct variable *saved = hidden_array(s->checker, expr->place);
	struct variable *local = add_local(s->checker, &s->probe->routine, "@entry", expr->place);
	struct stmt *restore =
		stmt_pair(arena,
			  setting(arena, expr_variable(arena, expr->place, local),
				  of_thread(arena, saved, s->depth)),
			  stmt_of(arena, STMT_DELETE, of_thread(arena, saved, s->depth)));
	struct expr *is_saved = of_thread(arena, saved, s->depth);

	is_saved->kind = EXPR_IN;
	s->saves = stmt_pair(arena, s->saves,
			     setting(arena, of_thread(arena, saved, s->depth), expr->a));
	s->restores = stmt_pair(arena, s->restores,
				stmt_pair(arena, leave_unless(arena, is_saved), restore));
	*expr = *expr_variable(arena, expr->place, local);
	return false;
}

static struct expr *step_depth(struct arena *arena, const struct entry_saver *s, enum operation op)
{
	return expr_assign(arena, op, of_thread(arena, s->depths, NULL),
			   expr_number(arena, s->depth->place, 1));
}

static struct stmt *restoring(struct arena *arena, const struct entry_saver *s)
{
	struct place place = s->depth->place;
	struct expr *depth = expr_assign(arena, OP_NONE, expr_variable(arena, place, s->depth),
					 of_thread(arena, s->depths, NULL));
	struct stmt *pop = stmt_if(
		arena, expr_operation(arena, OP_NOT, step_depth(arena, s, OP_SUBTRACT), NULL),
		stmt_of(arena, STMT_DELETE, of_thread(arena, s->depths, NULL)));

	return stmt_pair(arena, leave_unless(arena, depth), stmt_pair(arena, pop, s->restores));
}

static void add_entry_probe(struct checker *c, struct probe *probe,
			    const struct probe_site *const *origins)
{
	struct entry_saver s = { .checker = c, .probe = probe };
	struct arena *arena = c->arena;

	walk_stmt(probe->routine.body, &(struct visitor){ save_entry, NULL, &s });
	if (!s.depths)
		return;
	probe->routine.body = stmt_pair(arena, restoring(arena, &s), probe->routine.body);

	struct probe entry = *probe;
	entry.at_return = false;
	entry.routine.body = stmt_pair(arena,
				       setting(arena, expr_variable(arena, s.depth->place, s.depth),
					       step_depth(arena, &s, OP_ADD)),
				       s.saves);
	entry.sites = arena_copy(arena, probe->sites, probe->site_count * sizeof(struct site));
	for (unsigned i = 0; i < entry.site_count; i++)
		if (probe_is_syscall(probe))
			entry.sites[i].name = "sys_enter";
		else
			site_place_at(c, &entry.sites[i], &origins[i]->place);
	add_probe(c, &entry);
}

/* versions name their sites by their numbers in the match. */
static void add_group(struct checker *c, const struct match *match, version_vec *versions)
{
	_cleanup_vec_ probe_site_vec origins = { 0 };
	struct merger merger = { .checker = c, .site_count = versions->count };
	struct probe probe = match->probe;

	probe.site_count = probe.routine.local_count = 0;
	for (unsigned i = 0; i < match->probe.routine.local_count; i++)
		arena_push(c->arena, probe.routine.locals, probe.routine.local_count,
			   match->probe.routine.locals[i]);
	vec_for_each(version, versions) {
		vec_push(&origins, match->origins ? match->origins[version->site] : NULL);
		arena_push(c->arena, probe.sites, probe.site_count,
			   match->probe.sites[version->site]);
		version->site = probe.site_count - 1;
	}
	probe.routine.body = versions->items[0].stmt;
	if (versions->count > 1)
		merge_stmts(&merger, versions);
	strset_free(&merger.strings);
	if (probe.at_return)
		add_entry_probe(c, &probe, origins.items);
	add_probe(c, &probe);
}

static bool note_target_data(struct expr *expr, void *found)
{
	*(bool *)found |= expr->kind >= EXPR_TARGET;
	return true;
}

void add_probes(struct checker *c, const struct match *match)
{
	const struct probe *probe = &match->probe;
	_cleanup_vec_ VEC(version_vec) groups = { 0 };
	struct strset shapes = { 0 };
	bool has_target_data = false;

	walk_stmt(probe->routine.body,
		  &(struct visitor){ note_target_data, NULL, &has_target_data });
	if (!has_target_data) {
		add_probe(c, probe);
		return;
	}
	for (unsigned site = 0; site < probe->site_count && !c->err; site++) {
		struct lowering l = { .checker = c, .match = match, .site = site };
		struct stmt *body = stmt_copy(c->arena, probe->routine.body);
		struct error *err = lower_routine(&l, body, probe->routine.local_count);

		if (err && probe->site_count > 1)
			err = error_hint(err, "this is at %s; @defined() tests for a variable",
					 probe->sites[site].point);
		checker_fail(c, err);
		vec_push(&l.decisions, '\0');

		uint32_t shape = strset_add(&shapes, l.decisions.items);
		while (groups.count <= shape)
			vec_push(&groups, (version_vec){ 0 });
		vec_push(&groups.items[shape], (struct version){ site, .stmt = body });
		vec_free(&l.decisions);
	}
	vec_for_each(group, &groups) {
		if (!c->err)
			add_group(c, match, group);
		vec_free(group);
	}
	strset_free(&shapes);
}
