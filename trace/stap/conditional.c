/* %( CONDITION %? TOKENS %: TOKENS %) */
#include <fnmatch.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "events/probe/other_kernel.h"
#include "trace/stap/token.h"

struct chooser {
	struct stap_reader *reader;
	const struct token *at;
	token_vec out;
	struct utsname system;
};

/* "\n" and the whole text; only "\n" if the kernel's configuration is not to be had. */
static const char *read_kernel_config(struct chooser *c)
{
	_cleanup_free_ char *path = xformat("/boot/config-%s", kernel_release());
	_cleanup_vec_ VEC(char) text = { 0 };
	gzFile file = gzopen(kernel_file("/proc/config.gz"), "re");
	int size;

	if (!file)
		file = gzopen(path, "re");
	vec_push(&text, '\n');
	while (file) {
		vec_reserve(&text, BUFSIZ);
		size = gzread(file, text.items + text.count, BUFSIZ);
		if (size > 0)
			text.count += size;
		else
			gzclose(take_ptr(file));
	}
	return arena_copy(c->reader->arena, text.items, text.count);
}

static const char *config_value(struct chooser *c, const char *name)
{
	_cleanup_free_ char *start = xformat("\n%s=", name);

	if (!c->reader->kernel_config)
		c->reader->kernel_config = read_kernel_config(c);

	const char *line = strstr(c->reader->kernel_config, start);
	if (!line)
		return "";
	line += strlen(start);
	return arena_copy(c->reader->arena, line, strcspn(line, "\n"));
}

/* The value of a keyword that stands for a string, or NULL. */
static const char *keyword_value(struct chooser *c, const char *name, bool *is_version)
{
	const char *release = kernel_release();

	*is_version = true;
	if (streq(name, "kernel_v"))
		return arena_copy(c->reader->arena, release, strcspn(release, "-"));
	if (streq(name, "kernel_vr"))
		return release;
	if (streq(name, "systemtap_v"))
		return c->reader->version ? c->reader->version : "4.8";
	*is_version = false;
	if (streq(name, "arch"))
		return streq(c->system.machine, "aarch64") ? "arm64" : c->system.machine;
	if (streq(name, "runtime"))
		return "kernel";
	if (streq(name, "systemtap_privilege"))
		return "stapdev";
	return skip_prefix(name, "CONFIG_") ? config_value(c, name) : NULL;
}

static enum operation comparison_of(const struct token *token)
{
	static const char *const signs[] = { "==", "!=", "<", "<=", ">", ">=" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (token_is(token, signs[i]))
			return OP_EQUAL + i;
	return OP_NONE;
}

static struct error *order_keyword(struct chooser *c, const struct token *left, enum operation op,
				   int *ret)
{
	const struct token *right = left + 2;
	bool is_version, is_config = skip_prefix(left->text, "CONFIG_");
	const char *value = keyword_value(c, left->text, &is_version);

	if (!value)
		return error_hint(error_at(left->place, "'%s' cannot be tested here", left->text),
				  "there are kernel_v, kernel_vr, systemtap_v, arch, runtime, "
				  "systemtap_privilege, guru_mode and CONFIG_...");
	if (is_config && right->kind == TOKEN_NUMBER)
		*ret = COMPARE(strtoll(value, NULL, 0), right->number);
	else if (is_config && right->kind == TOKEN_WORD && skip_prefix(right->text, "CONFIG_"))
		*ret = strverscmp(value, config_value(c, right->text));
	else if (right->kind != TOKEN_STRING)
		return token_unexpected(right, "a string");
	else if (op == OP_EQUAL || op == OP_NOT_EQUAL)
		*ret = fnmatch(right->text, value, 0);
	else if (is_version)
		*ret = strverscmp(value, right->text);
	else
		return token_unexpected(left + 1, "'==' or '!='");
	return NULL;
}

static struct error *read_comparison(struct chooser *c, bool *ret)
{
	const struct token *left = c->at;
	int order = 0;

	if (left->kind != TOKEN_WORD && left->kind != TOKEN_NUMBER && left->kind != TOKEN_STRING)
		return token_unexpected(left, "a condition");

	enum operation op = comparison_of(left + 1);
	if (!op)
		return token_unexpected(left + 1, "a comparison");

	const struct token *right = left + 2;
	if (left->kind == TOKEN_NUMBER || token_is(left, "guru_mode")) {
		if (right->kind != TOKEN_NUMBER)
			return token_unexpected(right, "a number");
		order = COMPARE(left->number, right->number);
	} else if (left->kind == TOKEN_STRING) {
		if (right->kind != TOKEN_STRING)
			return token_unexpected(right, "a string");
		order = strcmp(left->text, right->text);
	} else {
		struct error *err = order_keyword(c, left, op, &order);
		if (err)
			return err;
	}
	c->at += 3;
	*ret = operation_apply(op, order, 0);
	return NULL;
}

static struct error *read_condition(struct chooser *c, bool *ret)
{
	bool all = true;

	for (*ret = false;; c->at++) {
		bool holds = false;
		struct error *err = read_comparison(c, &holds);

		if (err)
			return err;
		all &= holds;
		if (token_is(c->at, "&&"))
			continue;
		*ret |= all;
		all = true;
		if (!token_is(c->at, "||"))
			return token_is(c->at, "%?") ? NULL : token_unexpected(c->at, "'%?'");
	}
}

static bool ends_branch(const struct token *token)
{
	return token->kind == TOKEN_END || token_is(token, "%:") || token_is(token, "%)");
}

static struct error *read_conditional(struct chooser *c, unsigned depth);

static struct error *read_branch(struct chooser *c, bool taken, unsigned depth)
{
	for (int open = 0; !taken && c->at->kind != TOKEN_END && (open || !ends_branch(c->at));
	     c->at++)
		open += token_is(c->at, "%(") - token_is(c->at, "%)");
	while (!ends_branch(c->at)) {
		if (!token_is(c->at, "%(")) {
			vec_push(&c->out, *c->at++);
			continue;
		}

		struct error *err = read_conditional(c, depth + 1);
		if (err)
			return err;
	}
	return NULL;
}

static struct error *read_conditional(struct chooser *c, unsigned depth)
{
	const struct token *opener = c->at++;
	bool holds;

	if (depth > MAX_DEPTH)
		return error_at(opener->place, "conditionals nest more than %d deep", MAX_DEPTH);

	struct error *err = read_condition(c, &holds);
	if (err)
		return err;
	c->at++;
	err = read_branch(c, holds, depth);
	if (!err && token_is(c->at, "%:")) {
		c->at++;
		err = read_branch(c, !holds, depth);
	}
	if (err)
		return err;
	if (!token_is(c->at, "%)"))
		return error_at(opener->place, "this %%( has no %%)");
	c->at++;
	return NULL;
}

struct error *stap_choose_branches(struct stap_reader *reader, token_vec *tokens)
{
	struct chooser c = { .reader = reader, .at = tokens->items };

	uname(&c.system);

	struct error *err = read_branch(&c, true, 0);
	if (!err && c.at->kind != TOKEN_END)
		err = error_at(c.at->place, "this %s has no %%(", c.at->text);
	vec_push(&c.out, *vec_last(tokens));
	vec_free(tokens);
	*tokens = c.out;
	return err;
}
