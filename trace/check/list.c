/* What -l, -L and -p2 print. */
#include "lib/base/quote.h"
#include "trace/check/lower.h"

static void append_alias_variables(struct checker *c, struct match *match, char **line)
{
	const struct routine *routine = &match->probe.routine;

	/* One site is enough to give each a type. */
	match->probe.site_count = 1;
	c->script->probe_count = 0;
	bind_match(c, match);
	if (!c->err)
		add_probes(c, match);
	collect_reached(c);
	infer_types(c);
	for (unsigned i = 0; i < routine->local_count; i++)
		if (routine->locals[i]->name[0] != '_' && routine->locals[i]->type)
			append_format(line, " %s:%s", routine->locals[i]->name,
				      type_name(routine->locals[i]->type));
}

static void append_target_variables(struct checker *c, const struct match *match, unsigned site,
				    char **line)
{
	const struct probe_variable *variables = NULL;
	size_t count = site_variables(
		&(struct lowering){ .checker = c, .match = match, .site = site }, &variables);
	struct probe_value value;

	if (match->probe.at_return) {
		_cleanup_(error_freep) struct error *err =
			asked_returned(match->origins[site], &value);

		if (!err)
			append_format(line, " $return:%s", value.type->name);
	}
	for (size_t i = 0; i < count; i++)
		if (!variables[i].problem)
			append_format(line, " $%s:%s", variables[i].name, variables[i].type->name);
}

static void list_match(struct checker *c, struct match *match, bool with_variables,
		       string_vec *lines)
{
	for (unsigned i = 0; i < (match->by_alias ? 1 : match->probe.site_count); i++) {
		char *line =
			xstrdup(match->by_alias ? match->probe.name : match->probe.sites[i].point);

		if (with_variables && match->by_alias && !c->err)
			append_alias_variables(c, match, &line);
		if (with_variables && !probe_is_syscall(&match->probe))
			append_target_variables(c, match, i, &line);
		vec_push(lines, line);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *list_points(struct library *library, struct unit *unit,
			  const struct check_options *options, bool with_variables, FILE *out)
{
	_cleanup_(string_vec_free) string_vec lines = { 0 };
	_cleanup_vec_ match_vec matches = { 0 };
	struct check_options lenient = *options;
	struct checker c;

	lenient.skip_bad_variables = true;
	checker_start(&c, library, unit, &lenient);
	expand_probe(&c, unit, unit->probes, &matches);
	vec_for_each(match, &matches)
		list_match(&c, match, with_variables, &lines);
	checker_finish(&c);
	if (c.err || !lines.count)
		return c.err ? c.err : error_new("no probe point matches");
	vec_sort(&lines, compare_lines);
	vec_for_each(line, &lines) {
		if (line > lines.items && streq(line[-1], *line))
			continue;
		quote_terminal(out, *line);
		putc('\n', out);
	}
	return NULL;
}

void script_describe(const struct script *script, FILE *out)
{
	fputs("# globals\n", out);
	for (unsigned i = 0; i < script->global_count; i++) {
		const struct variable *global = script->globals[i];

		fprintf(out, "%s:%s", global->name, type_name(global->type));
		for (unsigned k = 0; k < global->key_count; k++)
			fprintf(out, "%s%s", k ? ", " : " [", type_name(global->key_types[k]));
		fputs(global->key_count ? "]\n" : "\n", out);
	}
	fputs("# functions\n", out);
	for (unsigned i = 0; i < script->function_count; i++) {
		const struct function *function = script->functions[i];

		fprintf(out, "%s:%s (", function->name, type_name(function->type));
		for (unsigned k = 0; k < function->parameter_count; k++)
			fprintf(out, "%s%s:%s", k ? ", " : "", function->routine.locals[k]->name,
				type_name(function->routine.locals[k]->type));
		fputs(")\n", out);
	}
	fputs("# probes\n", out);
	for (unsigned i = 0; i < script->probe_count; i++) {
		for (unsigned k = 0; k < script->probes[i]->site_count; k++) {
			quote_terminal(out, script->probes[i]->sites[k].point);
			putc('\n', out);
		}
	}
}
