#include "trace/kept/contents.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "events/probe/other_kernel.h"
#include "trace/tree/node.h"

#define LIMIT(name, member)                                                                        \
	{                                                                                          \
		name, offsetof(struct limits, member)                                              \
	}

static const struct {
	const char *name;
	size_t offset;
} kept_limits[] = {
	LIMIT("MAXACTION", actions),
	LIMIT("MAXACTION_INTERRUPTIBLE", actions_interruptible),
	LIMIT("MAXSTRINGLEN", string_size),
	LIMIT("MAXMAPENTRIES", map_entries),
	LIMIT("MAXNESTING", nesting),
	LIMIT("MAXBACKTRACE", backtrace),
	LIMIT("MAXERRORS", errors),
	LIMIT("MAXSKIPPED", skipped),
	LIMIT("HIST_ELISION", histogram_elision),
};

static void put_item(struct sheet *sheet, const char *list, size_t index, const char *text)
{
	_cleanup_free_ char *key = xformat("%s %zu", list, index);

	sheet_put(sheet, key, text);
}

static const char *item(struct sheet *sheet, const char *list, size_t index)
{
	_cleanup_free_ char *key = xformat("%s %zu", list, index);

	return sheet_get(sheet, key);
}

static int64_t limit_at(const struct limits *limits, size_t index)
{
	int64_t value;

	memcpy(&value, (const char *)limits + kept_limits[index].offset, sizeof(value));
	return value;
}

static void keep_limits(struct sheet *sheet, const struct trace_request *request)
{
	struct limits usual = limits_default();
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kept_limits); i++) {
		int64_t value = limit_at(&request->check.limits, i);
		_cleanup_free_ char *setting = xformat("%s=%" PRId64, kept_limits[i].name, value);

		/* No end of errors is what --suppress-handler-errors means. */
		if (value != limit_at(&usual, i) && value != INT64_MAX)
			put_item(sheet, "limit", count++, setting);
	}
}

void contents_keep(struct sheet *sheet, const struct trace_request *request,
		   struct library *library, const struct source *source)
{
	char build_id[ELF_IDENTITY_SIZE];
	const struct source *tapset;
	struct utsname system;

	uname(&system);
	sheet_put(sheet, "made by", PACKAGE_STRING);
	sheet_put(sheet, "machine", system.machine);
	if (request->release || sheet_get(sheet, "needs kernel")) {
		sheet_put(sheet, "kernel release", kernel_release());
		sheet_put(sheet, "kernel id", kernel_build_id(NULL, build_id) ? build_id : "");
	}
	sheet_put(sheet, "script name", source->name);
	sheet_put(sheet, "script", source->text);
	sheet_put(sheet, "systemtap_v", request->version);
	sheet_put(sheet, "program", request->session.pid ? NULL : request->check.program);
	sheet_put(sheet, "keep all", request->check.keep_all ? "" : NULL);
	sheet_put(sheet, "skip bad variables", request->check.skip_bad_variables ? "" : NULL);
	sheet_put(sheet, "suppress errors", request->session.hide_errors ? "" : NULL);
	keep_limits(sheet, request);
	for (size_t i = 0; i < request->arg_count; i++)
		put_item(sheet, "argument", i, request->args[i]);
	for (size_t i = 0; i < request->check.preset_count; i++)
		put_item(sheet, "preset", i, request->check.presets[i]);
	for (size_t i = 0; (tapset = library_tapset_at(library, i)); i++) {
		put_item(sheet, "tapset name", i, tapset->name);
		put_item(sheet, "tapset", i, tapset->text);
		put_item(sheet, "own tapset", i, tapset->is_own ? "" : NULL);
	}
}

static struct error *check_fit(struct sheet *sheet)
{
	const char *machine = sheet_get(sheet, "machine") ?: "",
		   *id = sheet_get(sheet, "kernel id");
	const char *release = sheet_get(sheet, "kernel release") ?: "";
	char own_id[ELF_IDENTITY_SIZE];
	struct utsname system;

	uname(&system);
	if (!streq(machine, system.machine))
		return error_new("the build is for %s, and this machine is %s", machine,
				 system.machine);
	if (!id || (streq(release, system.release) &&
		    streq(id, kernel_build_id(NULL, own_id) ? own_id : "")))
		return NULL;
	return error_hint(
		error_new("the build does not fit this kernel: it is for %s (build ID %s)", release,
			  id),
		"make it again with 'stap -r %s -m NAME'", system.release);
}

static struct error *restore_settings(struct sheet *sheet, struct trace_request *request,
				      struct library *library)
{
	struct check_options *check = &request->check;
	const char **presets = NULL, *text;
	char **args = NULL;
	size_t count = 0;
	struct error *err = NULL;

	library->reader.arg_count = 0;
	while ((text = item(sheet, "argument", library->reader.arg_count)))
		arena_push(&library->arena, args, library->reader.arg_count,
			   arena_strdup(&library->arena, text));
	library->reader.args = args;
	library->reader.version = sheet_get(sheet, "systemtap_v");
	while ((text = item(sheet, "preset", count)))
		arena_push(&library->arena, presets, count, text);
	for (size_t i = 0; i < check->preset_count; i++)
		arena_push(&library->arena, presets, count, check->presets[i]);
	for (size_t i = 0; i < request->arg_count; i++)
		arena_push(&library->arena, presets, count, request->args[i]);

	*check = (struct check_options){
		.limits = limits_default(),
		.presets = presets,
		.preset_count = count,
		.program = sheet_get(sheet, "program"),
		.keep_all = sheet_get(sheet, "keep all"),
		.skip_bad_variables = sheet_get(sheet, "skip bad variables"),
	};
	for (size_t i = 0; !err && (text = item(sheet, "limit", i)); i++)
		err = limits_set(&check->limits, text);
	request->session.hide_errors = sheet_get(sheet, "suppress errors");
	if (request->session.hide_errors)
		check->limits.errors = check->limits.skipped = INT64_MAX;
	return err;
}

struct error *contents_restore(struct sheet *sheet, struct trace_request *request,
			       struct library *library, const struct source **ret)
{
	const char *script = sheet_get(sheet, "script"), *text;

	if (!script)
		return error_new("the build is damaged: it holds no script");
	*ret = library_source(library, sheet_get(sheet, "script name") ?: "<input>", script);
	for (size_t i = 0; (text = item(sheet, "tapset", i)); i++)
		library_add_tapset(library,
				   &(struct source){ .name = item(sheet, "tapset name", i) ?: "",
						     .text = text,
						     .is_own = item(sheet, "own tapset", i) });
	return check_fit(sheet) ?: restore_settings(sheet, request, library);
}
