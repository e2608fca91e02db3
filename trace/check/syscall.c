/* The point under every system call alias, __syscall("NAME"), and its target variables. */
#include "events/syscalls/types.h"
#include "trace/check/lower.h"
#include "trace/check/syscall_names.h"

enum {
	NEVER_CALLED =
		SYSCALL_ABI_COUNT * SYSCALL_NUMBER_LIMIT, /* plus the number that it is like */
};

static const struct syscall *call_at(const struct site *site)
{
	return syscall_by_number(site->offset % NEVER_CALLED / SYSCALL_NUMBER_LIMIT,
				 (int64_t)(site->offset % SYSCALL_NUMBER_LIMIT))
		       ?: syscall_unknown();
}

static void add_site(struct checker *c, struct probe *probe, const char *name, uint64_t offset)
{
	arena_push(c->arena, probe->sites, probe->site_count,
		   (struct site){ .point = probe->name,
				  .function = arena_format(c->arena, "sys_%s", name),
				  .system = SYSCALL_SYSTEM,
				  .name = probe->at_return ? "sys_exit" : "sys_enter",
				  .offset = offset });
}

static void add_every_call(struct checker *c, struct probe *probe)
{
	for (unsigned offset = 0; offset < NEVER_CALLED; offset++) {
		const struct syscall *call = call_at(&(struct site){ .offset = offset });

		if (call->name)
			add_site(c, probe, call->name, offset);
		else if (offset < SYSCALL_NUMBER_LIMIT)
			add_site(c, probe, arena_format(c->arena, "syscall_%u", offset), offset);
	}
}

static void add_call(struct checker *c, struct probe *probe, const char *name, const char *shown)
{
	const struct syscall *native = syscall_by_name(SYSCALL_NATIVE, name);
	const struct syscall *narrow = syscall_by_name(SYSCALL_32_BIT, name);

	if (native)
		add_site(c, probe, shown, native->number);
	/* The old mmap and select of 32-bit programs have their arguments in memory. */
	if (narrow && (!native || narrow->argument_count > 1 || native->argument_count <= 1))
		add_site(c, probe, shown, SYSCALL_NUMBER_LIMIT + narrow->number);
}

struct error *match_syscall(struct checker *c, const struct point *point, struct match *match,
			    match_vec *matches)
{
	const char *name = point_string(point, "__syscall");
	const struct syscall_synonym *synonym = syscall_synonyms;
	struct probe *probe = &match->probe;

	while (synonym->name && !streq(synonym->name, name))
		synonym++;
	probe->at_return = point_find(point, "return");
	if (streq(name, "*"))
		add_every_call(c, probe);
	else if (!synonym->name)
		add_call(c, probe, name, name);
	else if (match->by_glob)
		return error_new("no wildcard matches %s, which is short for %s", name,
				 synonym->call);
	else if (synonym->fires)
		add_call(c, probe, synonym->call, name);
	else
		add_site(c, probe, name,
			 NEVER_CALLED + syscall_by_name(SYSCALL_NATIVE, synonym->call)->number);
	if (!probe->site_count)
		return error_new("there is no system call %s", name);
	vec_push(matches, *match);
	return NULL;
}

static struct expr *register_at(struct arena *arena, struct place place, unsigned index)
{
	struct expr *value = expr_new(arena, EXPR_REGISTER, place);

	value->number = FIRST_SYSCALL_REGISTER + index;
	return value;
}

static struct expr *applied(struct arena *arena, struct expr *a, enum operation op, int64_t b)
{
	return expr_operation(arena, op, a, expr_number(arena, a->place, b));
}

static struct expr *argument_value(struct arena *arena, struct place place,
				   const struct syscall *call, unsigned position)
{
	const struct syscall_argument *argument = &call->arguments[position];
	struct expr *value = register_at(arena, place, argument->index);
	char letter = script_argument_letter(argument);
	bool is_narrow = call->abi != SYSCALL_NATIVE;

	if (is_narrow && argument->type->is_64_bits)
		return expr_operation(arena, OP_BIT_OR, value,
				      applied(arena, register_at(arena, place, argument->index + 1),
					      OP_SHIFT_LEFT, 32));
	if (strchr("dag", letter) || (is_narrow && letter == 'l'))
		return applied(arena, applied(arena, value, OP_SHIFT_LEFT, 32), OP_SHIFT_RIGHT, 32);
	if (strchr("uom", letter) || argument->constants)
		return applied(arena, value, OP_BIT_AND, UINT32_MAX);
	return value;
}

/* A letter for each register.  In a 32-bit call, w and a dash stand for a number in two. */
static const char *form_of(struct arena *arena, const struct syscall *call)
{
	char form[2 * SYSCALL_MAX_ARGUMENTS + 1] = "", *end = form;

	for (unsigned i = 0; i < call->argument_count; i++) {
		char letter = script_argument_letter(&call->arguments[i]);

		if (call->abi == SYSCALL_NATIVE)
			*end++ = letter;
		else if (call->arguments[i].type->is_64_bits)
			end = stpcpy(end, "w-");
		else
			*end++ = (char)(letter == 'l' ? 'd' : letter == 'v' ? 'p' : letter);
	}
	return arena_strdup(arena, form);
}

/* For return_str(). */
static int radix_of(const struct syscall *call)
{
	const char *type = call->result ? call->result->name : "";

	return streq(type, "hex") ? 2 : streq(type, "mode") ? 3 : 1;
}

struct expr *syscall_fact(const struct lowering *l, const struct expr *target)
{
	const struct site *site = &l->match->probe.sites[l->site];
	const struct syscall *call = call_at(site);
	struct arena *arena = l->checker->arena;

	if (streq(target->text, "$name"))
		return expr_string(arena, target->place, site->function + strlen("sys_"));
	if (streq(target->text, "$form"))
		return expr_string(arena, target->place, form_of(arena, call));
	if (streq(target->text, "$radix"))
		return expr_number(arena, target->place, radix_of(call));
	if (streq(target->text, "$number"))
		return expr_number(arena, target->place,
				   call->name ? script_syscall_number(call)
					      : (int64_t)site->offset);
	if (streq(target->text, "return") && l->match->probe.at_return && !l->in_entry)
		return register_at(arena, target->place, SYSCALL_MAX_ARGUMENTS);
	return NULL;
}

struct error *syscall_variable(const struct lowering *l, const struct expr *target,
			       struct expr **ret)
{
	const struct site *site = &l->match->probe.sites[l->site];
	const struct syscall *call = call_at(site);
	_cleanup_free_ char *names = NULL;

	for (unsigned i = 0; i < call->argument_count; i++) {
		struct argument_name name = script_argument_name(call, i);

		if (streq(name.text, target->text)) {
			*ret = argument_value(l->checker->arena, target->place, call, i);
			return NULL;
		}
		append_format(&names, " $%s", name.text);
	}

	struct error *err = error_at(target->place, "%s has no $%s", site->point, target->text);
	return names ? error_hint(err, "it has%s", names) : err;
}

struct own_search {
	const struct source *aliases;
	bool found;
};

static bool note_own_variable(struct stmt *stmt, void *context)
{
	static const char *const common[] = { "name", "argstr", "retval", "retstr" };
	struct own_search *search = context;
	bool is_common = false;

	if (stmt->kind != STMT_EXPR || stmt->place.source != search->aliases)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(common) && stmt->expr->kind == EXPR_ASSIGN; i++)
		is_common |= streq(stmt->expr->a->text, common[i]);
	search->found |= !is_common;
	return true;
}

/* Whether its alias, with the unused assignments gone, is the same as every other call's. */
static bool is_like_all(const struct match *match)
{
	struct own_search search = { .aliases = match->layer->unit->source };

	if (!probe_is_syscall(&match->probe) || !search.aliases->is_generated)
		return false;
	walk_stmt(match->probe.routine.body, &(struct visitor){ NULL, note_own_variable, &search });
	return !search.found;
}

static bool same_users(const struct match *a, const struct match *b)
{
	const struct layer *left = a->layer->user, *right = b->layer->user;

	while (left && right && left->item == right->item && left->condition == right->condition) {
		left = left->user;
		right = right->user;
	}
	return !left && !right && a->probe.at_return == b->probe.at_return;
}

void join_syscall_matches(struct checker *c, match_vec *matches)
{
	struct match *leader = NULL;
	size_t kept = 0;

	vec_for_each(match, matches) {
		bool may_join = is_like_all(match);

		if (may_join && leader && same_users(leader, match)) {
			for (unsigned i = 0; i < match->probe.site_count; i++)
				arena_push(c->arena, leader->probe.sites, leader->probe.site_count,
					   match->probe.sites[i]);
			continue;
		}
		matches->items[kept++] = *match;
		if (may_join)
			leader = &matches->items[kept - 1];
	}
	matches->count = kept;
}
