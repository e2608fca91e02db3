/* Follows a probe's points through aliases, down to built-in points. */
#include <fnmatch.h>
#include <inttypes.h>

#include "trace/check/checker.h"

enum {
	MAX_MATCHES = 20000
};

struct candidate {
	struct unit *unit;
	const struct probe_item *alias;
	const struct point *name;
	unsigned used; /* how many parts of the point it stands for */
};

typedef VEC(struct candidate) candidate_vec;

const char *point_text(struct arena *arena, const struct point *point)
{
	_cleanup_free_ char *text = xstrdup("");

	for (unsigned i = 0; i < point->part_count; i++) {
		const struct expr *argument = point->parts[i].argument;

		append_format(&text, "%s%s", i ? "." : "", point->parts[i].name);
		if (argument && argument->kind == EXPR_STRING)
			append_format(&text, "(\"%s\")", argument->text);
		else if (argument)
			append_format(&text, "(%" PRId64 ")", argument->number);
	}
	return arena_strdup(arena, text);
}

static bool point_has_glob(const struct point *point)
{
	for (unsigned i = 0; i < point->part_count; i++)
		if (strchr(point->parts[i].name, '*'))
			return true;
	return false;
}

static bool same_argument(const struct expr *pattern, const struct expr *name)
{
	if (!pattern || !name || pattern->kind != name->kind)
		return pattern == name;
	return name->kind == EXPR_NUMBER ? pattern->number == name->number
					 : fnmatch(pattern->text, name->text, 0) == 0;
}

/* How many parts of point, from the start, match all of name; 0 if none do. */
static unsigned parts_matching(struct arena *arena, const struct point *point,
			       const struct point *name)
{
	for (unsigned i = 0; i < name->part_count; i++) {
		if (i == point->part_count)
			return 0;
		if (strstr(point->parts[i].name, "**"))
			return fnmatch(point_text(arena, point), point_text(arena, name), 0) == 0
				       ? point->part_count
				       : 0;
		if (fnmatch(point->parts[i].name, name->parts[i].name, 0) != 0 ||
		    !same_argument(point->parts[i].argument, name->parts[i].argument))
			return 0;
	}
	return name->part_count;
}

static void list_aliases(const struct checker *c, candidate_vec *all)
{
	vec_for_each(unit, &c->library->units) {
		for (unsigned i = 0; i < (*unit)->alias_count; i++) {
			const struct probe_item *alias = &(*unit)->aliases[i];

			for (unsigned k = 0; k < alias->name_count; k++)
				vec_push(all,
					 (struct candidate){ *unit, alias, &alias->names[k], 0 });
		}
	}
}

/* Only those that stand for the most parts: a.return is not also a with a suffix. */
static void find_aliases(struct checker *c, const struct point *point, candidate_vec *found)
{
	const char *first = point->parts[0].name;
	_cleanup_vec_ candidate_vec all = { 0 };
	unsigned most = 1;

	library_load(c->library, DECLARES_ALIAS, strchr(first, '*') ? NULL : first);
	list_aliases(c, &all);
	vec_for_each(candidate, &all) {
		candidate->used = parts_matching(c->arena, point, candidate->name);
		if (candidate->used > most)
			found->count = 0;
		most = MAX(most, candidate->used);
		if (candidate->used == most)
			vec_push(found, *candidate);
	}
}

static bool part_is(const struct point *point, unsigned index, const char *name)
{
	return index < point->part_count && streq(point->parts[index].name, name);
}

/* head, followed by the parts of tail from the given one on.  A .call gives way to their own. */
static struct point joined(struct arena *arena, const struct point *head, const struct point *tail,
			   unsigned from)
{
	struct point point = *head;
	bool gives_way = part_is(head, head->part_count - 1, "call") &&
			 (part_is(tail, from, "call") || part_is(tail, from, "return"));

	point.part_count = 0;
	for (unsigned i = 0; i < head->part_count - gives_way; i++)
		arena_push(arena, point.parts, point.part_count, head->parts[i]);
	for (unsigned i = from; i < tail->part_count; i++) {
		arena_push(arena, point.parts, point.part_count, tail->parts[i]);
		point.place = tail->place;
	}
	return point;
}

static struct error *expand_point(struct checker *c, const struct point *point, struct match start,
				  match_vec *matches);

/* It is no error if all the points are optional and none matches. */
static struct error *expand_list(struct checker *c, struct layer layer, const struct point *suffix,
				 unsigned from, struct match start, match_vec *matches)
{
	bool may_lack_sites = start.probe.may_lack_sites;

	for (unsigned i = 0; i < layer.item->point_count && !c->err; i++) {
		struct point point = joined(c->arena, &layer.item->points[i], suffix, from);
		size_t before = matches->count;

		layer.condition = point.condition;
		start.layer = arena_copy(c->arena, &layer, sizeof(layer));
		start.probe.may_lack_sites = may_lack_sites || point.optional;
		if (!layer.user) {
			start.probe.place = point.place;
			start.probe.name = point_text(c->arena, &point);
		}

		struct error *err = expand_point(c, &point, start, matches);
		if (err && !point.optional)
			return err;
		error_free(err);
		if (point.sufficient && matches->count > before)
			break;
	}
	return NULL;
}

static struct error *expand_alias(struct checker *c, const struct point *point,
				  const struct candidate *candidate, struct match start,
				  match_vec *matches)
{
	unsigned depth = 0;

	for (const struct layer *layer = start.layer; layer; layer = layer->user) {
		if (layer->item == candidate->alias)
			return error_at(point->place, "the alias %s is defined by itself",
					point_text(c->arena, candidate->name));
		if (++depth > MAX_DEPTH)
			return error_at(point->place, "aliases nest more than %d deep", MAX_DEPTH);
	}
	if (!start.by_alias) {
		struct point name = joined(c->arena, candidate->name, point, candidate->used);

		start.probe.name = point_text(c->arena, &name);
		start.by_alias = true;
	}
	return expand_list(c,
			   (struct layer){ candidate->unit, candidate->alias, NULL, start.layer },
			   point, candidate->used, start, matches);
}

static struct error *no_such_point(struct checker *c, const struct point *point)
{
	struct suggestion near = { .typed = point_text(c->arena, point) };
	_cleanup_vec_ candidate_vec all = { 0 };

	library_load(c->library, DECLARES_ALIAS, NULL);
	list_aliases(c, &all);
	vec_for_each(candidate, &all)
		suggestion_offer(&near, point_text(c->arena, candidate->name));
	offer_builtin_points(c, &near);

	struct error *err = error_at(point->place, "there is no probe point %s", near.typed);
	if (!near.best) {
		near = (struct suggestion){ .typed = point->parts[0].name };
		offer_first_parts(c, &near);
	}
	return suggestion_hint(&near, err);
}

static struct error *expand_point(struct checker *c, const struct point *point, struct match start,
				  match_vec *matches)
{
	_cleanup_vec_ candidate_vec aliases = { 0 };
	bool has_glob = point_has_glob(point);
	size_t before = matches->count;
	struct error *err = NULL;

	if (before > MAX_MATCHES || ++c->expansions > 50 * MAX_MATCHES)
		checker_fail(c, error_at(start.probe.place, "this expands to more than %d points",
					 MAX_MATCHES));
	start.probe.may_lack_sites |= has_glob;
	start.by_glob |= has_glob;
	if (!point_find(point, "__syscall")) /* hundreds come here, and none is an alias */
		find_aliases(c, point, &aliases);
	vec_for_each(candidate, &aliases)
		error_keep_first(&err, expand_alias(c, point, candidate, start, matches));
	if (!aliases.count || has_glob)
		error_keep_first(&err, match_builtin_point(c, point, &start, matches));
	if (matches->count == before)
		return err ? err : no_such_point(c, point);
	if (!has_glob)
		return err;
	error_free(err);
	return NULL;
}

void expand_probe(struct checker *c, struct unit *unit, const struct probe_item *item,
		  match_vec *matches)
{
	checker_fail(c, expand_list(c, (struct layer){ .unit = unit, .item = item },
				    &(struct point){ 0 }, 0, (struct match){ 0 }, matches));
}
