/* Probe points in code, found by the resolver, and tracepoints. */
#include <inttypes.h>

#include "events/probe/other_kernel.h"
#include "events/tracefs/tracefs.h"
#include "events/usdt/build.h"
#include "lib/base/file.h"
#include "lib/base/rights.h"
#include "trace/check/checker.h"

#ifdef __aarch64__
#define SYSCALL_PREFIX "__arm64_"
#else
#define SYSCALL_PREFIX "__x64_"
#endif

struct open_target {
	const char *key;
	struct probe_target *target;
};

enum target_kind {
	TARGET_KERNEL, /* or a module */
	TARGET_FILE,
	TARGET_LIBRARY,
	TARGET_HEADERS,
};

/* names is "<a.h>", or several of those. */
static struct error *open_headers(const char *names, struct probe_target **ret)
{
	_cleanup_free_ char *folder = xformat("%s/sonde-types-XXXXXX", temporary_folder());
	_cleanup_free_ char *source = xstrdup("");

	if (answers_are_kept())
		return error_hint(error_new("a kept build cannot take types from a header"),
				  "name a program or library whose debug data has the type");
	for (const char *name = names; *name;) {
		int length = (int)strcspn(name, ">\n") + 1;

		if (*name != '<' || name[length - 1] != '>')
			return error_new("a header is named as \"<stdio.h>\", and not as \"%s\"",
					 names);
		append_format(&source, "#include %.*s\n", length, name);
		name += length;
	}
	append_format(&source, "void sonde_types(void) {}\n");
	if (!mkdtemp(folder))
		return error_os(errno, "cannot make %s", folder);

	_cleanup_free_ char *path = xformat("%s/types.so", folder);
	struct error *err = usdt_compile_types(source, path) ?: probe_target_open(path, ret);
	unlink(path);
	rmdir(folder);
	return err ? error_context(err, "taking types from %s", names) : NULL;
}

static struct error *open_once(struct checker *c, enum target_kind kind, const char *name,
			       const struct probe_target *program, struct probe_target **ret)
{
	const char *key = arena_format(c->arena, "%d %p %s", kind, (const void *)program, name);

	vec_for_each(known, &c->targets) {
		if (streq(known->key, key)) {
			*ret = known->target;
			return NULL;
		}
	}

	struct error *err =
		kind == TARGET_HEADERS	 ? open_headers(name, ret)
		: kind == TARGET_LIBRARY ? probe_target_open_library(program, name, ret)
		: kind == TARGET_FILE
			? probe_target_open(name, ret)
			: probe_target_open_kernel(streq(name, "kernel") ? NULL : name, ret);
	if (err)
		return err;
	err = answers_admit(*ret);
	vec_push(&c->targets, (struct open_target){ err ? "" : key, *ret });
	return err;
}

struct error *open_target(struct checker *c, const char *name, struct probe_target **ret)
{
	return open_once(c,
			 *name == '<'	     ? TARGET_HEADERS
			 : strchr(name, '/') ? TARGET_FILE
					     : TARGET_KERNEL,
			 name, NULL, ret);
}

void close_targets(struct checker *c)
{
	vec_for_each(known, &c->targets) {
		answers_leave(known->target);
		probe_target_close(known->target);
	}
	vec_free(&c->targets);
}

/* The resolver's strings end with their target, and the script's do not. */
static const char *kept(struct checker *c, const char *text)
{
	return text ? arena_strdup(c->arena, text) : NULL;
}

static struct error *open_program(struct checker *c, const struct point *point, struct match *match)
{
	const char *name = point_string(point, "process") ?: c->options->program;
	int64_t pid = point_number(point, "process", 0);

	if (point->parts[0].argument && point->parts[0].argument->kind == EXPR_NUMBER) {
		name = arena_format(c->arena, "/proc/%" PRId64 "/exe", pid);
		if (access(name, F_OK) != 0)
			return error_os(errno, "cannot find the program of process %" PRId64, pid);
		match->probe.pid = (int)pid;
	}
	if (!name)
		return error_hint(error_new("'process' names no program"),
				  "write process(\"PATH\"), or give -c or -x");
	return open_once(c, TARGET_FILE, name, NULL, &match->target);
}

/* The glob of .label, .callee or .callees; or NULL. */
static const char *inner_name(const struct point *point)
{
	return point_find(point, "callees") ? "*" : point_string(point, "label") ?: point_string(point, "callee");
}

static const char *describe_site(struct checker *c, const struct point *point,
				 const struct probe_site *site)
{
	const char *path = probe_target_path(site->target),
		   *module = probe_target_module(site->target);
	const char *kind = point_find(point, "statement") ? "statement" : "function";
	bool is_kprobe = point_find(point, "kprobe");
	_cleanup_free_ char *text = NULL;

	if (path)
		append_format(&text, "process(\"%s\")", path);
	else if (module)
		append_format(&text, "%smodule(\"%s\")", is_kprobe ? "kprobe." : "", module);
	else
		append_format(&text, "%s", is_kprobe ? "kprobe" : "kernel");

	if (point_find(point, "provider"))
		append_format(&text, ".provider(\"%s\")", site->provider);
	if (site->kind == PROBE_SITE_USDT)
		append_format(&text, ".mark(\"%s\")", site->name);
	else if (point_find(point, "plt"))
		append_format(&text, ".plt(\"%s\")", site->function);
	else if (inner_name(point) && !point_find(point, "label"))
		append_format(&text, ".function(\"%s\").callee(\"%s\")", point_string(point, kind),
			      site->function);
	else if (!point_string(point, kind))
		append_format(&text, ".%s(%#" PRIx64 ")", kind, point_number(point, kind, 0));
	else if (site->file && !is_kprobe)
		append_format(&text, ".%s(\"%s@%s:%u\")", kind, site->function, site->file,
			      site->line);
	else
		append_format(&text, ".%s(\"%s\")", kind, site->function);

	const char *last = point->parts[point->part_count - 1].name;
	if (point_find(point, "return"))
		append_format(&text, ".return");
	else if (point_find(point, "label"))
		append_format(&text, ".label(\"%s\")", site->name);
	else if (streq(last, "call") || streq(last, "inline"))
		append_format(&text, ".%s", last);
	return kept(c, text);
}

void site_place_at(struct checker *c, struct site *site, const struct probe_place *place)
{
	if (site->path) {
		site->offset = place->file_off;
	} else {
		site->name = kept(c, place->symbol);
		site->offset = place->symbol ? place->offset : place->address;
	}
}

static struct error *find_sites(struct checker *c, const struct point *point, struct match *match,
				probe_site_vec *sites)
{
	if (point_find(point, "mark"))
		return asked_usdt(match->target, point_string(point, "provider"),
				  point_string(point, "mark"), sites);

	if (point_find(point, "plt")) {
		const char *glob = point_string(point, "plt") ?: "*";

		match->probe.may_lack_sites |= strpbrk(glob, "*?[") != NULL;
		return asked_sites(
			match->target, glob,
			PROBE_FIND_PLT | (match->probe.at_return ? PROBE_FIND_RETURNS : 0), sites);
	}
	if (inner_name(point))
		return asked_sites(
			match->target,
			arena_format(c->arena, "%s %s", inner_name(point),
				     point_string(point, "function")),
			point_find(point, "label") ? PROBE_FIND_LABELS : PROBE_FIND_CALLEES, sites);

	bool is_statement = point_find(point, "statement");
	const char *kind = is_statement ? "statement" : "function";
	const char *pattern =
		point_string(point, kind)
			?: arena_format(c->arena, "%#" PRIx64, point_number(point, kind, 0));
	unsigned flags = is_statement ? 0 : PROBE_FIND_ENCLOSING;

	if (match->probe.at_return)
		flags |= PROBE_FIND_RETURNS;
	else if (point_find(point, "inline"))
		flags |= PROBE_FIND_INLINED;
	else if (point_find(point, "call") || (point_find(point, "kprobe") && !is_statement))
		flags |= PROBE_FIND_CALLS;
	match->probe.may_lack_sites |= strpbrk(pattern, "*?[") != NULL;

	struct error *err = asked_sites(match->target, pattern, flags, sites);
	if (!err || match->probe.kind != PROBE_KERNEL || !skip_prefix(pattern, "sys_"))
		return err;

	/* Old scripts know the entries of system calls by their old names. */
	struct error *again = asked_sites(
		match->target, arena_format(c->arena, SYSCALL_PREFIX "%s", pattern), flags, sites);
	error_free(again ? again : err);
	return again ? err : NULL;
}

static struct error *match_in_target(struct checker *c, const struct point *point,
				     struct match match, match_vec *matches)
{
	_cleanup_vec_ probe_site_vec origins = { 0 };
	struct error *err = find_sites(c, point, &match, &origins);

	if (err)
		return err;

	const char *path = kept(c, probe_target_path(match.target));
	const char *module = kept(c, probe_target_module(match.target));
	vec_for_each(item, &origins) {
		const struct probe_site *origin = *item;
		struct site site = { .point = describe_site(c, point, origin),
				     .function = kept(c, origin->function),
				     .path = path,
				     .module = module,
				     .return_distance = origin->return_distance,
				     .semaphore = origin->semaphore_off };

		/* D reads arguments by the calling convention, and so before any prologue. */
		bool is_at_entry = match.probe.at_return || point_find(point, "__entry");
		site_place_at(c, &site, is_at_entry ? &origin->entry : &origin->place);
		arena_push(c->arena, match.probe.sites, match.probe.site_count, site);
	}
	match.origins = arena_copy(c->arena, origins.items, origins.count * sizeof(void *));
	vec_push(matches, match);
	return NULL;
}

static struct error *match_in_modules(struct checker *c, const struct point *point,
				      struct match *match, match_vec *matches)
{
	const char *pattern = point_string(point, "module");
	_cleanup_(string_vec_free) string_vec names = { 0 };
	size_t before = matches->count;
	struct error *first = NULL;

	if (pattern && strpbrk(pattern, "*?["))
		probe_list_modules(pattern, &names);
	else
		vec_push(&names, xstrdup(pattern ? pattern : "kernel"));
	vec_for_each(name, &names)
		error_keep_first(&first, open_once(c, TARGET_KERNEL, *name, NULL, &match->target)
						 ?: match_in_target(c, point, *match, matches));
	if (matches->count == before)
		return first ? first : error_new("no loaded module matches '%s'", pattern);
	error_free(first);
	return NULL;
}

static struct error *match_in_libraries(struct checker *c, const struct point *point,
					struct match *match, match_vec *matches)
{
	const char *pattern = point_string(point, "library");
	const struct probe_target *program = match->target;
	_cleanup_(string_vec_free) string_vec names = { 0 };
	size_t before = matches->count;
	struct error *first = NULL;

	if (strpbrk(pattern, "*?["))
		probe_list_libraries(program, pattern, &names);
	if (!names.count)
		vec_push(&names, xstrdup(pattern));
	vec_for_each(name, &names)
		error_keep_first(&first,
				 open_once(c, TARGET_LIBRARY, *name, program, &match->target)
					 ?: match_in_target(c, point, *match, matches));
	if (matches->count == before)
		return first;
	error_free(first);
	return NULL;
}

struct error *match_code(struct checker *c, const struct point *point, struct match *match,
			 match_vec *matches)
{
	match->probe.at_return = point_find(point, "return");
	if (match->probe.kind == PROBE_KERNEL)
		return match_in_modules(c, point, match, matches);

	struct error *err = open_program(c, point, match);
	if (err)
		return err;
	return point_find(point, "library") ? match_in_libraries(c, point, match, matches)
					    : match_in_target(c, point, *match, matches);
}

struct error *match_process_life(struct checker *c, const struct point *point, struct match *match,
				 match_vec *matches)
{
	struct site site = { .point = point_text(c->arena, point), .function = "" };

	if (point->parts[0].argument) {
		struct error *err = open_program(c, point, match);
		if (err)
			return err;
		if (!match->probe.pid)
			site.path = kept(c, probe_target_path(match->target));
	}
	arena_push(c->arena, match->probe.sites, match->probe.site_count, site);
	vec_push(matches, *match);
	return NULL;
}

static struct error *no_such_tracepoint(int tracefs, const char *name)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	struct suggestion near = { .typed = name };

	error_free(tracefs_list(tracefs, "*", "*", &names));
	vec_for_each(full, &names)
		suggestion_offer(&near, strchr(*full, ':') + 1);
	return suggestion_hint(&near, error_new("this kernel has no tracepoint %s", name));
}

struct error *match_tracepoints(struct checker *c, const struct point *point, struct match *match,
				match_vec *matches)
{
	const char *pattern = point_string(point, "trace"), *colon = strchr(pattern, ':');
	const char *system = colon ? arena_copy(c->arena, pattern, colon - pattern) : "*";
	const char *name = colon ? colon + 1 : pattern;
	_cleanup_(string_vec_free) string_vec names = { 0 };
	_cleanup_close_ int tracefs = -1;

	struct error *err = NULL;
	WITH_TRACEFS_RIGHTS;

	if (other_kernel_is_chosen())
		other_kernel_tracepoints(system, name, &names);
	else
		err = tracefs_open(&tracefs) ?: tracefs_list(tracefs, system, name, &names);
	if (err)
		return err;
	vec_for_each(full, &names) {
		const char *event = strchr(*full, ':') + 1;
		struct site site = { .point = arena_format(c->arena, "kernel.trace(\"%s\")", *full),
				     .function = "",
				     .system = arena_copy(c->arena, *full, event - 1 - *full),
				     .name = kept(c, event),
				     .offset = point_number(point, "__record", 0) };

		/* These are events that tracefs derives from raw_syscalls, not tracepoints. */
		if (!streq(site.system, "syscalls"))
			arena_push(c->arena, match->probe.sites, match->probe.site_count, site);
	}
	if (!match->probe.site_count && names.count)
		return error_hint(
			error_new("'%s' is not a tracepoint with arguments", pattern),
			"probe kernel.trace(\"sys_enter\") or \"sys_exit\", and test the number");
	if (!match->probe.site_count)
		return colon ? tracefs_no_such_event(tracefs, system, name)
			     : no_such_tracepoint(tracefs, name);
	match->probe.may_lack_sites |= strpbrk(pattern, "*?[") != NULL;
	vec_push(matches, *match);
	return NULL;
}
