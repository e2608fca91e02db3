/* @define NAME(a, b) %( BODY %), and its uses. */
#include "trace/stap/token.h"

enum {
	MAX_EXPANDED_TOKENS = 1 << 20
};

struct span {
	const struct token *start, *end;
};

struct macro {
	const char *name;
	struct place place;
	const char **parameters;
	unsigned parameter_count;
	struct span body;
	struct macro *next;
};

/* A use in progress.  Its arguments are expanded where the body names them, in the caller's scope.
 */
struct use {
	const struct macro *macro;
	const struct span *args;
	size_t arg_count;
	const struct use *caller;
	struct place place;
};

struct expander {
	struct stap_reader *reader;
	struct macro *macros;
	token_vec out;
	unsigned depth, steps;
};

static struct macro *find_in(struct macro *macros, const char *name)
{
	while (macros && !streq(macros->name, name))
		macros = macros->next;
	return macros;
}

static struct error *read_parameters(struct arena *arena, const struct token **at,
				     struct macro *macro)
{
	do {
		if ((++*at)->kind != TOKEN_WORD)
			return token_unexpected(*at, "the name of a parameter");
		arena_push(arena, macro->parameters, macro->parameter_count, (*at)->text);
	} while (token_is(++*at, ","));
	if (!token_is(*at, ")"))
		return token_unexpected(*at, "',' or ')'");
	++*at;
	return NULL;
}

/* *at is the @define, and moves past the definition. */
static struct error *define(struct arena *arena, const struct token **at, struct macro **macros)
{
	const struct token *name = ++*at;

	if (name->kind != TOKEN_WORD || name->text[0] == '@')
		return token_unexpected(name, "the name of a macro");

	const struct macro *earlier = find_in(*macros, name->text);
	if (earlier)
		return error_also_at(
			error_at(name->place, "macro @%s is defined twice", name->text),
			earlier->place, "this is the first definition");

	struct macro *macro = arena_alloc(arena, sizeof(*macro));
	*macro = (struct macro){ .name = name->text, .place = name->place, .next = *macros };
	struct error *err = token_is(++*at, "(") ? read_parameters(arena, at, macro) : NULL;
	if (err)
		return err;
	if (!token_is(*at, "%("))
		return token_unexpected(*at, "'%('");

	const struct token *start = ++*at;
	for (int open = 1; open; ++*at) {
		if ((*at)->kind == TOKEN_END)
			return error_at(start[-1].place, "this %%( has no %%)");
		if (token_is(*at, "@define"))
			return error_at((*at)->place, "a macro cannot be defined inside another");
		open += token_is(*at, "%(") - token_is(*at, "%)");
	}
	macro->body.start = arena_copy(arena, start, (*at - start) * sizeof(*start));
	macro->body.end = macro->body.start + (*at - start) - 1;
	*macros = macro;
	return NULL;
}

static struct error *read_macro_file(struct stap_reader *reader, struct macro_file *file)
{
	_cleanup_vec_ token_vec tokens = { 0 };
	struct error *err = NULL;

	file->read = true;
	stap_lex(reader, file->source, &tokens);
	for (const struct token *at = tokens.items; !err && at->kind != TOKEN_END;)
		err = token_is(at, "@define") ? define(reader->arena, &at, &file->macros)
					      : token_unexpected(at, "@define");
	return err;
}

static struct error *find_macro(struct expander *e, const char *name, const struct macro **ret)
{
	*ret = find_in(e->macros, name);
	for (unsigned i = 0; !*ret && i < e->reader->macro_file_count; i++) {
		struct macro_file *file = &e->reader->macro_files[i];

		if (!file->read && strstr(file->source->text, name)) {
			struct error *err = read_macro_file(e->reader, file);
			if (err)
				return err;
		}
		*ret = find_in(file->macros, name);
	}
	return NULL;
}

static int opens(const struct token *token)
{
	if (token->kind != TOKEN_SIGN || token->text[1])
		return 0;
	return !!strchr("([{", token->text[0]) - !!strchr(")]}", token->text[0]);
}

static struct error *expand(struct expander *e, struct span span, const struct use *scope);

/* *at is the macro's name, and moves past its arguments. */
static struct error *expand_use(struct expander *e, const struct macro *macro,
				const struct token **at, const struct token *end,
				const struct use *scope)
{
	const struct token *name = (*at)++;
	_cleanup_vec_ VEC(struct span) args = { 0 };

	for (const struct use *use = scope; use; use = use->caller)
		if (use->macro == macro)
			return error_at(name->place, "macro @%s uses itself", macro->name);
	if (macro->parameter_count && *at < end && token_is(*at, "(")) {
		const struct token *start = ++*at;

		for (int open = 1; open; ++*at) {
			if (*at == end)
				return error_at(name->place, "the arguments of @%s are not closed",
						macro->name);
			open += opens(*at);
			if (!open || (open == 1 && token_is(*at, ","))) {
				vec_push(&args, (struct span){ start, *at });
				start = *at + 1;
			}
		}
	}
	if (args.count != macro->parameter_count)
		return error_at(name->place, "macro @%s takes %u argument%s, not %zu", macro->name,
				macro->parameter_count, macro->parameter_count == 1 ? "" : "s",
				args.count);
	return expand(e, macro->body,
		      &(struct use){ macro, args.items, args.count, scope, name->place });
}

static struct error *expand_next(struct expander *e, const struct token **at,
				 const struct token *end, const struct use *scope)
{
	const struct token *token = *at;

	if (token->kind == TOKEN_WORD && token->text[0] == '@') {
		const struct macro *macro;

		if (e->depth == 1 && token_is(token, "@define"))
			return define(e->reader->arena, at, &e->macros);
		for (unsigned i = 0; scope && i < scope->arg_count; i++) {
			if (streq(scope->macro->parameters[i], token->text + 1)) {
				++*at;
				return expand(e, scope->args[i], scope->caller);
			}
		}

		struct error *err = find_macro(e, token->text + 1, &macro);
		if (err || macro)
			return err ? err : expand_use(e, macro, at, end, scope);
	}
	vec_push(&e->out, *(*at)++);
	/* A mistake that shows inside a tapset's macro is, as a rule, in how it was used. */
	for (; scope && vec_last(&e->out)->place.source->is_tapset; scope = scope->caller)
		vec_last(&e->out)->place = scope->place;
	return NULL;
}

static struct error *expand(struct expander *e, struct span span, const struct use *scope)
{
	struct error *err = NULL;

	e->depth++;
	for (const struct token *at = span.start; !err && at < span.end;) {
		if (e->depth > MAX_DEPTH)
			return error_at(at->place, "macros nest more than %d deep", MAX_DEPTH);
		if (e->depth > 1 && ++e->steps > MAX_EXPANDED_TOKENS)
			return error_at(at->place, "macros expand to more than %d tokens",
					MAX_EXPANDED_TOKENS);
		err = expand_next(e, &at, span.end, scope);
	}
	e->depth--;
	return err;
}

struct error *stap_expand_macros(struct stap_reader *reader, token_vec *tokens)
{
	struct expander e = { .reader = reader };
	struct error *err = expand(&e, (struct span){ tokens->items, vec_last(tokens) }, NULL);

	vec_push(&e.out, *vec_last(tokens));
	vec_free(tokens);
	*tokens = e.out;
	return err;
}
