/* Finds the probes that a description matches, and the probe points that they stand for. */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "events/probe/target.h"
#include "events/syscalls/table.h"
#include "events/tracefs/format.h"
#include "events/tracefs/tracefs.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/strset.h"
#include "lib/process/procfs.h"
#include "trace/d/parser.h"

struct search {
	struct d_program *program;
	struct strset known; /* numbered as the probes are */
	const char *const *wanted;
	unsigned clause, count;
	struct error *reason; /* why a provider could not be asked */
	struct error *err;
	struct strset files;
	VEC(bool) is_markless; /* for each of those, since processes share most of them */
};

static bool fits(const struct search *s, enum d_field field, const char *name)
{
	return !*s->wanted[field] || fnmatch(s->wanted[field], name, 0) == 0;
}

static const char *glob_of(const struct search *s, enum d_field field)
{
	return *s->wanted[field] ? s->wanted[field] : "*";
}

/* The caller has matched the provider and the module.  NULL if the rest does not match. */
static struct d_probe *offer(struct search *s, struct d_probe probe)
{
	struct d_program *program = s->program;
	const char **fields = probe.fields;

	if (!fits(s, D_FUNCTION, fields[D_FUNCTION]) || !fits(s, D_NAME, fields[D_NAME]))
		return NULL;

	_cleanup_free_ char *key =
		xformat("%s:%s:%s:%s", fields[0], fields[1], fields[2], fields[3]);
	unsigned index = strset_add(&s->known, key);
	if (index == program->probe_count) {
		for (unsigned i = 0; i < D_FIELDS; i++)
			fields[i] = arena_strdup(&program->arena, fields[i]);
		arena_push(&program->arena, program->probes, program->probe_count, probe);
	}

	struct d_probe *kept = &program->probes[index];
	s->count++;
	if (kept->clause_count && kept->clauses[kept->clause_count - 1] == s->clause)
		return kept;
	arena_push(&program->arena, kept->clauses, kept->clause_count, s->clause);
	program->clauses[s->clause].origin.input->match_count++;
	return kept;
}

static bool succeeded(struct search *s, struct error *err)
{
	bool good = !err;

	error_keep_first(&s->reason, err);
	return good;
}

/* In nanoseconds; 0 if it is not a rate. */
static int64_t interval_of(const char *rate)
{
	static const struct {
		const char *brief, *full;
		int64_t ns;
	} units[] = { { "ns", "nsec", 1 },
		      { "us", "usec", 1000 },
		      { "ms", "msec", NS_PER_MS },
		      { "s", "sec", NS_PER_SECOND },
		      { "m", "min", 60LL * NS_PER_SECOND },
		      { "h", "hour", 3600LL * NS_PER_SECOND },
		      { "d", "day", 86400LL * NS_PER_SECOND } };
	char *unit;
	int64_t count = strtoll(rate, &unit, 10);

	if (count > 0 && (!*unit || !strcasecmp(unit, "hz")))
		return NS_PER_SECOND / count;
	for (size_t i = 0; i < ARRAY_SIZE(units) && count > 0; i++)
		if (!strcasecmp(unit, units[i].brief) || !strcasecmp(unit, units[i].full))
			return count < INT64_MAX / 4 / units[i].ns ? count * units[i].ns : 0;
	return 0;
}

static void find_timer(struct search *s)
{
	const char *name = s->wanted[D_NAME], *tick = skip_prefix(name, "tick-");
	int64_t interval = interval_of(tick ?: skip_prefix(name, "profile-") ?: "");

	if (interval < NS_PER_SECOND / 5000 || !fits(s, D_PROVIDER, "profile"))
		return;
	offer(s, (struct d_probe){ { "profile", "", "", name },
				   tick ? D_BARE : D_PROFILE,
				   .point = D_CODE(s, "%s(%" PRId64 ")",
						   tick ? "timer.ns" : "perf.sw.cpu_clock.sample",
						   interval) });
}

static void find_syscalls(struct search *s)
{
	for (unsigned number = 0; number < SYSCALL_NUMBER_LIMIT; number++) {
		const struct syscall *call = syscall_by_number(SYSCALL_NATIVE, number);

		for (int leaves = 0; call && leaves < 2; leaves++)
			offer(s, (struct d_probe){ { "syscall", "vmlinux", call->name,
						     leaves ? "return" : "entry" },
						   D_SYSCALL,
						   D_CODE(s, "__syscall(\"%s\")%s", call->name,
							  leaves ? ".return" : ""),
						   leaves ? "__syscall(\"*\").return"
							  : "__syscall(\"*\")",
						   .number = number });
	}
}

/* A number is its value, and an array or a string is its address. */
static const char *field_code(struct search *s, const struct trace_field *field)
{
	const char *start = D_CODE(s, "__register(%d)", RECORD_REGISTER);
	const char *place = D_CODE(s, "%s + %u", start, field->offset);
	const char *reader = field->size == 1	? "char"
			     : field->size == 2 ? "short"
			     : field->size == 4 ? "int"
						: "long";

	if (field->place != TRACE_FIELD_INLINE)
		return D_CODE(s, "%s + %u + (kernel_int(%s) & 0xffff)", start,
			      field->place == TRACE_FIELD_REL_LOC ? field->offset + field->size : 0,
			      place);
	if (field->element_size || field->size > 8)
		return place;
	if (field->is_signed || field->size >= 8 || !field->size)
		return D_CODE(s, "kernel_%s(%s)", reader, place);
	return D_CODE(s, "kernel_%s(%s) & %u", reader, place, UINT32_MAX >> (32 - 8 * field->size));
}

static void read_record(struct search *s, int tracefs, const char *group, struct d_probe *probe)
{
	_cleanup_(trace_format_free) struct trace_format format = { 0 };
	const char **record = arena_alloc(&s->program->arena, D_ARGUMENTS * sizeof(*record));

	error_keep_first(&s->err,
			 trace_format_read(tracefs, group, probe->fields[D_NAME], &format));
	for (size_t i = 0; i < MIN(format.fields.count, D_ARGUMENTS); i++)
		record[i] = field_code(s, &format.fields.items[i]);
	probe->number = format.id;
	probe->record = record;
}

static void find_tracepoints(struct search *s)
{
	bool is_sdt = fits(s, D_PROVIDER, "sdt");
	_cleanup_(string_vec_free) string_vec names = { 0 };
	_cleanup_close_ int tracefs = -1;

	if (!succeeded(s,
		       tracefs_open(&tracefs)
			       ?: tracefs_list(tracefs, glob_of(s, is_sdt ? D_MODULE : D_PROVIDER),
					       "*", &names)))
		return;
	vec_for_each(full, &names) {
		const char *point =
			D_CODE(s, "kernel.trace(%s)", d_literal(&s->program->arena, *full));
		char *name = *full, *group = strsep(&name, ":");
		struct d_probe *kept = NULL;

		if (!streq(group, "syscalls") && !streq(group, "kprobes") &&
		    !streq(group, "uprobes") && (is_sdt || fits(s, D_MODULE, "vmlinux")))
			kept = offer(s, (struct d_probe){ { is_sdt ? "sdt" : group,
							    is_sdt ? group : "vmlinux", "", name },
							  D_TRACEPOINT,
							  .point = point });
		if (kept && !kept->record && s->program->clauses[s->clause].arguments)
			read_record(s, tracefs, group, kept);
	}
}

static const char *function_point(struct search *s, const char *owner, const char *pattern,
				  bool leaves)
{
	return D_CODE(s, "%s.function(%s).%s", owner, d_literal(&s->program->arena, pattern),
		      leaves ? "return" : "call.__entry");
}

static void find_functions(struct search *s, struct probe_target *target, struct d_probe probe)
{
	const char *owner = probe.point, *pattern = glob_of(s, D_FUNCTION);
	bool is_glob = strpbrk(pattern, "*?[");

	for (int leaves = 0; leaves < 2; leaves++) {
		_cleanup_vec_ probe_site_vec sites = { 0 };

		probe.fields[D_NAME] = leaves ? "return" : "entry";
		if (!fits(s, D_NAME, probe.fields[D_NAME]) ||
		    !succeeded(s, probe_find_sites(target, pattern,
						   leaves ? PROBE_FIND_RETURNS : PROBE_FIND_CALLS,
						   &sites)))
			continue;
		probe.wide_point = function_point(s, owner, pattern, leaves);
		vec_for_each(site, &sites) {
			/* A function may have several names, and goes by the one that was asked
			 * for. */
			probe.fields[D_FUNCTION] = is_glob ? (*site)->function : pattern;
			probe.point =
				D_CODE(s, "%s%s",
				       function_point(s, owner, probe.fields[D_FUNCTION], leaves),
				       is_glob ? "?" : "");
			offer(s, probe);
		}
	}
}

static void find_kernel_functions(struct search *s)
{
	_cleanup_(string_vec_free) string_vec modules = { 0 };

	if (fits(s, D_MODULE, "vmlinux"))
		vec_push(&modules, xstrdup("vmlinux"));
	probe_list_modules_with(glob_of(s, D_MODULE), glob_of(s, D_FUNCTION), &modules);
	vec_for_each(module, &modules) {
		_cleanup_(probe_target_closep) struct probe_target *target = NULL;
		bool is_core = streq(*module, "vmlinux");

		if (succeeded(s, probe_target_open_kernel(is_core ? NULL : *module, &target)))
			find_functions(
				s, target,
				(struct d_probe){
					{ "fbt", *module },
					D_CALL,
					.point = is_core ? "kernel"
							 : D_CODE(s, "module(\"%s\")", *module) });
	}
}

/* False if the file has none at all. */
static bool find_marks(struct search *s, struct probe_target *target, struct d_probe file)
{
	struct arena *arena = &s->program->arena;
	_cleanup_vec_ probe_site_vec sites = { 0 };

	error_free(probe_find_usdt(target, NULL, "*", &sites));
	vec_for_each(item, &sites) {
		const struct probe_site *site = *item;
		char *name = arena_strdup(arena, site->name);
		const char *provider = D_CODE(s, "%s%d", site->provider, file.pid);
		const char *point =
			D_CODE(s, "%s.provider(%s).mark(%s)", file.point,
			       d_literal(arena, site->provider), d_literal(arena, site->name));

		for (char *at = name; (at = strstr(at, "__"));) {
			*at++ = '-';
			memmove(at, at + 1, strlen(at));
		}
		if (fits(s, D_PROVIDER, provider))
			offer(s, (struct d_probe){
					 { provider, file.fields[D_MODULE], site->function, name },
					 D_MARK,
					 point,
					 point,
					 file.pid,
					 .provider = arena_strdup(arena, site->provider) });
	}
	return sites.count;
}

static void find_in_file(struct search *s, pid_t pid, const char *path, bool is_program)
{
	const char *base = path_base(path), *module = s->wanted[D_MODULE];
	const char *rest = skip_prefix(base, module), *provider = D_CODE(s, "pid%d", pid);
	_cleanup_(probe_target_closep) struct probe_target *target = NULL;

	if (!fits(s, D_MODULE, base) && !streq(module, path) && !(rest && strchr(".-", *rest)) &&
	    !(is_program && streq(module, "a.out")))
		return;

	bool wants_functions = streq(s->wanted[D_PROVIDER], provider);
	uint32_t number = strset_add(&s->files, path);

	if (number == s->is_markless.count)
		vec_push(&s->is_markless, false);
	if (!wants_functions && s->is_markless.items[number])
		return;
	error_free(probe_target_open(path, &target));
	if (!target)
		return;

	struct d_probe file = { { provider, base },
				D_CALL,
				D_CODE(s, "process(%s)", d_literal(&s->program->arena, path)),
				.pid = pid };
	if (wants_functions)
		find_functions(s, target, file);
	else
		s->is_markless.items[number] = !find_marks(s, target, file);
}

/* Adds the paths of those that user needs, and of those that they need. */
static void list_libraries(const struct probe_target *user, string_vec *paths)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };

	probe_list_libraries(user, "*", &names);
	vec_for_each(name, &names) {
		_cleanup_(probe_target_closep) struct probe_target *library = NULL;
		bool is_known = false;

		error_free(probe_target_open_library(user, *name, &library));
		if (!library)
			continue;
		vec_for_each(path, paths)
			is_known |= streq(*path, probe_target_path(library));
		if (is_known)
			continue;
		vec_push(paths, xstrdup(probe_target_path(library)));
		list_libraries(library, paths);
	}
}

/* It has not mapped anything yet.  A library that it will load by itself has to be named. */
static void find_in_command(struct search *s)
{
	_cleanup_(probe_target_closep) struct probe_target *program = NULL;
	_cleanup_(probe_target_closep) struct probe_target *named = NULL;
	_cleanup_(string_vec_free) string_vec libraries = { 0 };
	unsigned before = s->count;

	if (!succeeded(s, probe_target_open(s->program->command, &program)))
		return;
	find_in_file(s, s->program->target, probe_target_path(program), true);
	list_libraries(program, &libraries);
	vec_for_each(path, &libraries)
		find_in_file(s, s->program->target, *path, false);
	if (s->count == before && *s->wanted[D_MODULE])
		error_free(probe_target_open_library(program, s->wanted[D_MODULE], &named));
	if (named)
		find_in_file(s, s->program->target, probe_target_path(named), false);
}

static void find_in_process(struct search *s, pid_t pid)
{
	_cleanup_free_ char *program = path_absolute(D_CODE(s, "/proc/%d/exe", pid));
	_cleanup_fclose_ FILE *maps = fopen(D_CODE(s, "/proc/%d/maps", pid), "re");
	_cleanup_free_ char *line = NULL;
	struct maps_entry entry;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0)
		if (procfs_parse_mapping(line, &entry) && entry.executable && entry.path[0] == '/')
			find_in_file(s, pid, entry.path, streq(entry.path, program));
}

/* A provider that ends in digits and has no glob can only be in the processes that they name. */
static void find_in_processes(struct search *s)
{
	const char *provider = glob_of(s, D_PROVIDER);
	_cleanup_vec_ pid_vec pids = { 0 };

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		bool is_target = *pid == s->program->target;

		if (strpbrk(provider, "*?[") ? s->program->target && !is_target
					     : !ends_with(provider, D_CODE(s, "%d", *pid)))
			continue;
		if (is_target && s->program->command)
			find_in_command(s);
		else
			find_in_process(s, *pid);
	}
}

static void find(struct search *s)
{
	if (fits(s, D_PROVIDER, "dtrace") && fits(s, D_MODULE, "")) {
		offer(s, (struct d_probe){ { "dtrace", "", "", "BEGIN" }, .point = "begin" });
		offer(s, (struct d_probe){ { "dtrace", "", "", "END" }, .point = "end" });
	}
	if (fits(s, D_MODULE, ""))
		find_timer(s);
	if (s->count && *s->wanted[D_NAME] && !strpbrk(s->wanted[D_NAME], "*?["))
		return;
	if (fits(s, D_PROVIDER, "syscall") && fits(s, D_MODULE, "vmlinux"))
		find_syscalls(s);
	if (fits(s, D_PROVIDER, "fbt"))
		find_kernel_functions(s);
	if (fits(s, D_FUNCTION, ""))
		find_tracepoints(s);
	/* Searching every process is slow, and is not what read:entry means. */
	if (*s->wanted[D_PROVIDER] || !s->count || !*s->wanted[D_FUNCTION])
		find_in_processes(s);
}

struct error *d_match(struct d_program *program)
{
	struct search s = { .program = program };
	struct error *err = NULL;

	for (; s.clause < program->clause_count && !err; s.clause++) {
		const struct d_clause *clause = &program->clauses[s.clause];

		for (unsigned i = 0; i < clause->description_count && !err; i++) {
			s.wanted = clause->descriptions[i].fields;
			s.count = 0;
			find(&s);
			err = take_ptr(s.err);
			if (!err && !s.count && !program->allows_no_match)
				err = d_input_error(
					clause->origin.input,
					error_new(
						"probe description %s:%s:%s:%s does not match any probes",
						s.wanted[0], s.wanted[1], s.wanted[2],
						s.wanted[3]));
			if (err && s.reason)
				err = error_hint(err, "%s", s.reason->message);
			error_free(take_ptr(s.reason));
		}
	}
	strset_free(&s.known);
	strset_free(&s.files);
	vec_free(&s.is_markless);
	return err;
}
