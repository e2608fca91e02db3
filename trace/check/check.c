/* The order of the checker's passes, and what is done to globals between them. */
#include "lib/base/parse.h"
#include "trace/check/checker.h"

void checker_start(struct checker *c, struct library *library, struct unit *unit,
		   const struct check_options *options)
{
	*c = (struct checker){ .library = library,
			       .arena = &library->arena,
			       .options = options,
			       .unit = unit,
			       .script = arena_alloc(&library->arena, sizeof(struct script)) };
	c->script->limits = options->limits;
	if (!c->script->limits.actions_interruptible)
		c->script->limits.actions_interruptible = 10 * options->limits.actions;
	vec_push(&library->units, unit);
	checker_use(c, unit);
}

void checker_finish(struct checker *c)
{
	close_targets(c);
	vec_free(&c->used_units);
	vec_free(&c->bound_functions);
	strset_free(&c->format_texts);
	vec_free(&c->formats);
}

void checker_warn(struct checker *c, struct place place, struct error *err)
{
	bool is_needless = place.source->is_tapset;

	vec_for_each(earlier, &c->library->warnings)
		is_needless |= streq((*earlier)->message, err->message);
	if (is_needless)
		error_free(err);
	else
		vec_push(&c->library->warnings, err);
}

void checker_use(struct checker *c, struct unit *unit)
{
	if (unit->used)
		return;
	unit->used = true;
	vec_push(&c->used_units, unit);
	check_declarations(c, unit);
}

static void prune_match(struct checker *c, struct match *match)
{
	struct probe *probe = &match->probe;

	warn_of_unassigned(c, &probe->routine, 0);
	drop_unused_assignments(c, &probe->routine);
	hoist_guard(c, match);
}

static void add_items(struct checker *c, struct unit *scope, const struct unit *unit)
{
	_cleanup_vec_ match_vec matches = { 0 };

	for (unsigned i = 0; i < unit->probe_count && !c->err; i++)
		expand_probe(c, scope, &unit->probes[i], &matches);
	vec_for_each(match, &matches)
		if (!c->err)
			bind_match(c, match);
	if (!c->err)
		find_function_effects(c);
	vec_for_each(match, &matches)
		if (!c->err)
			prune_match(c, match);
	if (!c->err)
		join_syscall_matches(c, &matches);
	vec_for_each(match, &matches)
		if (!c->err)
			add_probes(c, match);
}

/* After the checks, so that mistakes in such a probe are found all the same. */
static void drop_useless_probes(struct checker *c)
{
	struct script *script = c->script;
	unsigned kept = 0;

	for (unsigned i = 0; i < script->probe_count; i++) {
		struct probe *probe = script->probes[i];

		if (c->options->keep_all || stmt_has_effect(probe->routine.body)) {
			probe->index = kept;
			script->probes[kept++] = probe;
		} else if (probe->kind != PROBE_NEVER) {
			checker_warn(c, probe->place,
				     error_at(probe->place,
					      "this probe has no effect, so it is left out"));
		}
	}
	script->probe_count = kept;
	if (!kept)
		checker_fail(c, error_new("the script has no probe that does anything"));
}

static struct error *preset_global(struct checker *c, struct variable *global, const char *value)
{
	bool negative = *value == '-';
	uint64_t magnitude;
	bool is_number = parse_u64(value + negative, &magnitude);

	if (global->key_count || global->type == TYPE_STATS)
		return error_usage("-G cannot set '%s', which is not a number or a string",
				   global->name);
	if (global->type == TYPE_LONG && !is_number)
		return error_usage("-G needs a number for '%s', not '%s'", global->name, value);
	global->initial = is_number && global->type != TYPE_STRING
				  ? expr_number(c->arena, global->place,
						(int64_t)(negative ? -magnitude : magnitude))
				  : expr_string(c->arena, global->place, value);
	return NULL;
}

static struct error *apply_preset(struct checker *c, const char *preset)
{
	size_t length = strcspn(preset, "=");
	struct suggestion near = { .typed = arena_copy(c->arena, preset, length) };

	if (!preset[length])
		return error_usage("-G takes NAME=VALUE, not '%s'", preset);
	vec_for_each(unit, &c->used_units) {
		for (unsigned i = 0; i < (*unit)->global_count; i++) {
			struct variable *global = (*unit)->globals[i];

			if (streq(global->name, near.typed))
				return preset_global(c, global, preset + length + 1);
			suggestion_offer(&near, global->name);
		}
	}
	return suggestion_hint(&near, error_usage("the script has no global '%s'", near.typed));
}

static const char *conversion_of(enum type type)
{
	return type == TYPE_STRING ? "\\\"%s\\\"" : "%d";
}

/* Appends the statement that prints a global. */
static void write_display(char **text, const struct variable *global)
{
	_cleanup_free_ char *keys = xstrdup(""), *label = xstrdup(global->name), *element = NULL;

	for (unsigned i = 0; i < global->key_count; i++) {
		append_format(&keys, ", __key%u", i);
		append_format(&label, "%c%s%s", i ? ',' : '[', conversion_of(global->key_types[i]),
			      i + 1 == global->key_count ? "]" : "");
	}
	element = *keys ? xformat("%s[%s]", global->name, keys + 1) : xstrdup(global->name);
	if (*keys)
		append_format(text, "foreach ([%s] in %s-) ", keys + 1, global->name);
	if (global->type != TYPE_STATS) {
		append_format(text, "printf(\"%s=%s\\n\"%s, %s);\n", label,
			      conversion_of(global->type), keys, element);
		return;
	}
	append_format(text,
		      "if (@count(%3$s)) printf(\"%1$s @count=%%d @min=%%d @max=%%d @sum=%%d "
		      "@avg=%%d\\n\"%2$s, @count(%3$s), @min(%3$s), @max(%3$s), @sum(%3$s), "
		      "@avg(%3$s)) else printf(\"%1$s @count=0x0\\n\"%2$s);\n",
		      label, keys, element);
}

/* A global that is written and never read is printed by an end probe of its own. */
static void display_unread_globals(struct checker *c)
{
	for (unsigned i = 0; i < c->unit->global_count && !c->err; i++) {
		const struct variable *global = c->unit->globals[i];
		_cleanup_free_ char *text = NULL;
		struct unit *unit;

		if (!script_has_global(c->script, global)) {
			checker_warn(c, global->place,
				     error_at(global->place, "'%s' is never used", global->name));
			continue;
		}
		if (global->read || !global->written)
			continue;
		append_format(&text, "probe end {\n");
		write_display(&text, global);
		append_format(&text, "}");
		checker_fail(c, stap_parse(&c->library->reader,
					   library_source(c->library, "<unread global>", text),
					   &unit));
		if (!c->err)
			add_items(c, c->unit, unit);
	}
}

/* From scratch, since code that has been dropped has left its marks. */
static void note_all_uses(struct checker *c)
{
	const struct script *script = c->script;

	for (unsigned i = 0; i < script->global_count; i++)
		script->globals[i]->read = script->globals[i]->written = false;
	for (unsigned i = 0; i < script->probe_count; i++)
		note_uses(&script->probes[i]->routine);
	for (unsigned i = 0; i < script->function_count; i++)
		warn_of_unassigned(c, &script->functions[i]->routine,
				   script->functions[i]->parameter_count);
}

static void add_used_units(struct checker *c)
{
	for (size_t i = 0; i < c->used_units.count && !c->err; i++)
		add_items(c, c->used_units.items[i], c->used_units.items[i]);
}

static void apply_presets(struct checker *c)
{
	for (size_t i = 0; i < c->options->preset_count; i++)
		checker_fail(c, apply_preset(c, c->options->presets[i]));
}

struct error *check_script(struct library *library, struct unit *unit,
			   const struct check_options *options, const struct script **ret)
{
	static void (*const passes[])(struct checker *) = {
		add_used_units, collect_reached, note_all_uses,		 infer_types,
		apply_presets,	infer_types,	 display_unread_globals, infer_types,
		settle_types,	check_calls,	 drop_useless_probes,
	};
	struct checker c;

	checker_start(&c, library, unit, options);
	for (size_t i = 0; i < ARRAY_SIZE(passes) && !c.err; i++)
		passes[i](&c);
	*ret = c.script;
	checker_finish(&c);
	return c.err;
}
