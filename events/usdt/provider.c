#include "events/usdt/provider.h"

#include <ctype.h>

#include "events/usdt/scanner.h"

static bool is_at(const struct provider_scanner *scanner, const char *text)
{
	return provider_token_is(&scanner->token, text);
}

static bool is_at_one_of(const struct provider_scanner *scanner, const char *characters)
{
	return scanner->token.length == 1 && strchr(characters, *scanner->token.text);
}

static bool take(struct provider_scanner *scanner, const char *text)
{
	if (!is_at(scanner, text))
		return false;
	provider_scanner_next(scanner);
	return true;
}

static struct error *expected(const struct provider_scanner *scanner, const char *what)
{
	const struct provider_token *token = &scanner->token;
	struct provider_token end = scanner->previous;

	if (token->kind == PROVIDER_OPEN_COMMENT)
		return provider_token_error(token, "this comment has no end");
	if (token->kind != PROVIDER_END)
		return provider_token_error(token, "expected %s, not '%.*s'", what,
					    MIN(token->length, 40), token->text);
	end.text += end.length;
	return provider_token_error(&end, "expected %s, but the file ends", what);
}

static struct error *parse_name(struct provider_scanner *scanner, const char *what, char **ret)
{
	if (scanner->token.kind != PROVIDER_NAME)
		return expected(scanner, what);
	*ret = xmemdup0(scanner->token.text, (size_t)scanner->token.length);
	provider_scanner_next(scanner);
	if (is_at(scanner, "-"))
		return error_hint(provider_token_error(&scanner->token, "a name cannot have a '-'"),
				  "write '__', which tracers show as '-'");
	return NULL;
}

/* A C parameter.  Its type is not needed, so all that matters is where it ends. */
static struct error *skip_parameter(struct provider_scanner *scanner)
{
	_cleanup_vec_ VEC(char) closers = { 0 };

	if (scanner->token.kind != PROVIDER_NAME)
		return expected(scanner, "an argument's type");
	for (; closers.count || !is_at_one_of(scanner, ",)"); provider_scanner_next(scanner)) {
		const struct provider_token *token = &scanner->token;

		if (is_at_one_of(scanner, "(["))
			vec_push(&closers, *token->text == '(' ? ')' : ']');
		else if (closers.count && *token->text == *vec_last(&closers))
			closers.count--;
		else if (!token->length || is_at_one_of(scanner, ";{})]") ||
			 (!closers.count && token->kind != PROVIDER_NAME &&
			  !is_at_one_of(scanner, "*&:<>`")))
			return expected(scanner, !closers.count		      ? "',' or ')'"
						 : *vec_last(&closers) == ')' ? "')'"
									      : "']'");
	}
	return NULL;
}

static struct error *parse_parameters(struct provider_scanner *scanner, unsigned *ret_count)
{
	*ret_count = 0;
	if (!take(scanner, "("))
		return expected(scanner, "'('");

	struct provider_scanner ahead = *scanner;
	take(&ahead, "void");
	if (take(&ahead, ")")) {
		*scanner = ahead;
		return NULL;
	}
	do {
		if (++*ret_count > PROVIDER_MOST_ARGUMENTS)
			return error_hint(provider_token_error(&scanner->token,
							       "a probe has at most %d arguments",
							       PROVIDER_MOST_ARGUMENTS),
					  "pass the address of a struct");

		struct error *err = skip_parameter(scanner);
		if (err)
			return err;
	} while (take(scanner, ","));
	provider_scanner_next(scanner);
	return NULL;
}

static char *macro_name(const char *provider, const char *name)
{
	char *macro = xformat("%s_%s", provider, name), *out = macro + strlen(provider) + 1;

	for (; *name; name += skip_prefix(name, "__") ? 2 : 1)
		*out++ = *name;
	*out = '\0';
	for (out = macro; *out; out++)
		*out = (char)toupper((unsigned char)*out);
	return macro;
}

static void declared_probe_free(struct declared_probe *probe)
{
	free(probe->provider);
	free(probe->name);
	free(probe->macro);
}

void declared_probe_vec_free(declared_probe_vec *probes)
{
	vec_for_each(probe, probes)
		declared_probe_free(probe);
	vec_free(probes);
}

/* Takes over *probe, unless it repeats an earlier one. */
static struct error *add_probe(declared_probe_vec *probes, struct declared_probe *probe,
			       const struct provider_token *place)
{
	vec_for_each(other, probes) {
		if (!streq(other->macro, probe->macro))
			continue;
		if (!streq(other->provider, probe->provider) || !streq(other->name, probe->name))
			return provider_token_error(place, "%s:%s has the macro %s already",
						    other->provider, other->name, other->macro);
		if (other->argument_count != probe->argument_count)
			return provider_token_error(
				place, "this probe was declared before, with %u argument%s",
				other->argument_count, other->argument_count == 1 ? "" : "s");
		return NULL;
	}
	vec_push(probes, *probe);
	*probe = (struct declared_probe){ 0 };
	return NULL;
}

static struct error *parse_probe(struct provider_scanner *scanner, const char *provider,
				 declared_probe_vec *probes)
{
	_cleanup_(declared_probe_free) struct declared_probe probe = { .provider =
									       xstrdup(provider) };
	struct provider_token place = scanner->token;
	unsigned translated_count;

	struct error *err = parse_name(scanner, "the probe's name", &probe.name);
	if (!err)
		err = parse_parameters(scanner, &probe.argument_count);
	/* A second list is what DTrace would translate the arguments to. */
	if (!err && take(scanner, ":"))
		err = parse_parameters(scanner, &translated_count);
	if (err)
		return err;
	probe.macro = macro_name(provider, probe.name);
	return add_probe(probes, &probe, &place);
}

static struct error *parse_provider(struct provider_scanner *scanner, declared_probe_vec *probes)
{
	_cleanup_free_ char *name = NULL;
	struct error *err = parse_name(scanner, "the provider's name", &name);

	if (!err && !take(scanner, "{"))
		return expected(scanner, "'{'");
	while (!err && !take(scanner, "}")) {
		if (take(scanner, "probe"))
			err = parse_probe(scanner, name, probes);
		else if (!take(scanner, ";"))
			return expected(scanner, "'probe' or '}'");
	}
	return err;
}

/* In C's declarations, "provider" is a name like any other. */
static bool is_at_provider(const struct provider_scanner *scanner)
{
	struct provider_scanner ahead = *scanner;

	return take(&ahead, "provider") && !is_at_one_of(&ahead, ";,()[=*") &&
	       !provider_token_is(&scanner->previous, "struct") &&
	       !provider_token_is(&scanner->previous, "union") &&
	       !provider_token_is(&scanner->previous, "enum");
}

static bool is_at_probe(const struct provider_scanner *scanner)
{
	struct provider_scanner ahead = *scanner;

	if (!take(&ahead, "probe") || ahead.token.kind != PROVIDER_NAME)
		return false;
	provider_scanner_next(&ahead);
	return is_at(&ahead, "(");
}

struct error *provider_parse(const char *path, const char *text, size_t size,
			     declared_probe_vec *probes)
{
	if (strlen(text) != size)
		return error_hint(error_new("%s has NUL bytes, so it is no provider file", path),
				  "if it is in UTF-16, save it as UTF-8");

	struct provider_scanner scanner = provider_scanner_start(path, text);
	struct error *err = NULL;

	while (!err && scanner.token.kind != PROVIDER_END) {
		if (scanner.token.kind == PROVIDER_OPEN_COMMENT)
			return expected(&scanner, "'*/'");
		/* Skipping it, as other text is skipped, would hide a misspelt "provider". */
		if (is_at_probe(&scanner))
			return error_hint(provider_token_error(&scanner.token,
							       "this probe is in no provider"),
					  "the form is: provider NAME { probe NAME(ARGUMENTS); };");

		bool starts_provider = is_at_provider(&scanner);
		provider_scanner_next(&scanner);
		if (starts_provider)
			err = parse_provider(&scanner, probes);
	}
	return err;
}
