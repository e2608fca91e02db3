#include "events/probe/internal.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "events/probe/type_record.h"
#include "lib/base/file.h"
#include "lib/base/remedy.h"
#include "lib/base/rights.h"
#include "lib/image/go_table.h"
#include "lib/symbol/packages.h"

struct probe_target *target_new(const char *label)
{
	struct probe_target *target = xcalloc(1, sizeof(*target));

	target->label = arena_strdup(&target->arena, label);
	target->types = TABLE_OF(struct known_type);
	return target;
}

const char *target_format(struct probe_target *target, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *text = xvformat(format, args);
	va_end(args);
	return arena_strdup(&target->arena, text);
}

static struct error *check_runs_here(const struct elf_file *file, const char *path)
{
#if defined(__x86_64__)
	bool native = file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386;
#else
	bool native = file->header.e_machine == EM_AARCH64;
#endif
	if (file->header.e_type != ET_EXEC && file->header.e_type != ET_DYN)
		return error_new("%s is neither a program nor a shared library", path);
	return native ? NULL : error_new("%s is built for another kind of processor", path);
}

static struct error *explain_script(const char *path, struct error *err)
{
	_cleanup_close_ int fd = file_open_regular(AT_FDCWD, path);
	char start[2];

	if (fd < 0 || read(fd, start, sizeof(start)) != sizeof(start) ||
	    memcmp(start, "#!", 2) != 0)
		return err;
	return error_hint(err,
			  "it is a script: probe its interpreter, or the program that it runs");
}

static probe_file_check *check_file;

void probe_target_restrict(probe_file_check *check)
{
	check_file = check;
}

static struct error *open_file(const char *given, struct probe_target **ret)
{
	WITH_OWN_RIGHTS;
	_cleanup_free_ char *path = path_absolute(given);
	_cleanup_(probe_target_closep) struct probe_target *target = target_new(path);

	struct error *err = check_file ? check_file(path) : NULL;
	if (err)
		return err;
	err = elf_file_open(path, &target->own.file);
	if (err)
		return explain_script(path, err);
	err = check_runs_here(target->own.file, path);
	if (err)
		return err;
	target->path = target->label;
	target->own.path = take_ptr(path);
	target->image = (struct image){ .kind = IMAGE_FILE,
					.path = target->path,
					.identity = target->own.file->build_id,
					.size = target->own.file->size };
	places_init(&target->locator.places, &(struct symbol_search){ 0 });
	*ret = take_ptr(target);
	return NULL;
}

struct error *probe_target_open(const char *name, struct probe_target **ret)
{
	struct stat status;

	if (strchr(name, '/'))
		return open_file(name, ret);

	_cleanup_free_ char *path = find_program(name);
	if (!path && stat(name, &status) == 0 && S_ISREG(status.st_mode))
		path = xstrdup(name);
	if (!path)
		path = find_library(NULL, name);
	if (!path)
		return not_found(error_hint(
			error_new("'%s' is neither a program on PATH nor an installed library",
				  name),
			"give its path"));
	return open_file(path, ret);
}

struct error *probe_target_open_library(const struct probe_target *program, const char *name,
					struct probe_target **ret)
{
	if (strchr(name, '/'))
		return open_file(name, ret);

	_cleanup_free_ char *path = find_library(program, name);
	if (!path)
		return not_found(error_hint(
			error_new("no library '%s' was found for %s", name, program->label),
			"give its path"));
	return open_file(path, ret);
}

void probe_target_close(struct probe_target *target)
{
	if (!target)
		return;
	dwarf_cfi_end(target->eh_frame);
	dwarf_source_close(target->dwarf);
	go_table_close(target->go);
	btf_types_free(target->btf);
	kernel_facts_free(target->kernel);
	located_free(&target->debug);
	located_free(&target->own);
	debuginfod_close(&target->locator.server);
	places_free(&target->locator.places);
	vec_free(&target->functions);
	vec_free(&target->objects);
	table_free(&target->types);
	arena_free(&target->arena);
	free(target);
}

const char *probe_target_path(const struct probe_target *target)
{
	return target->path;
}

const char *probe_target_module(const struct probe_target *target)
{
	return target->module;
}

const struct located *target_debug_file(struct probe_target *target)
{
	if (!target->debug_sought) {
		target->debug_sought = true;
		if (target->kernel)
			kernel_seek_debug_file(target);
		else if (!elf_file_has_dwarf(target->own.file))
			locate_debug_file(&target->locator, &target->image, &target->own,
					  &target->debug);
	}
	return target->debug.file ? &target->debug : &target->own;
}

struct dwarf_source *target_dwarf(struct probe_target *target)
{
	if (!target->dwarf_sought) {
		const struct located *holder = target_debug_file(target);

		target->dwarf_sought = true;
		if (holder->file && elf_file_has_dwarf(holder->file))
			target->dwarf =
				dwarf_source_open(&target->locator, holder, DWARF_VARIABLES);
	}
	return target->dwarf;
}

struct error *target_hint_debug_data(struct probe_target *target, struct error *err)
{
	if (target->kernel)
		return remedy_kernel_debug_data(err, target->locator.places.kernel_release);
	if (target->debug.refusal)
		err = error_hint(err, "%s", target->debug.refusal);

	_cleanup_free_ char *package = debug_package_for(DPKG_LISTS, target->path);
	if (package)
		return error_hint(err, "for its debug data, install %s or set DEBUGINFOD_URLS",
				  package);
	return error_hint(
		err,
		"build it with -g and do not strip it, or name the folder of its debug file in SONDE_DEBUG_DIRS");
}

uint64_t target_debug_address(const struct probe_target *target, uint64_t address)
{
	if (!target->kernel)
		return address;
	vec_for_each(part, kernel_layout(target))
		if (address - part->value < part->size)
			return address - part->value + part->start;
	return UINT64_MAX;
}

bool target_address_of_debug(const struct probe_target *target, uint64_t debug, uint64_t *ret)
{
	const struct range *part =
		target->kernel ? ranges_find(kernel_layout(target), debug) : NULL;

	*ret = part ? debug - part->start + part->value : debug;
	return part || !target->kernel;
}

bool target_is_go_code(struct probe_target *target, uint64_t address)
{
	struct go_function function;

	if (target->kernel || !go_built(target->own.file))
		return false;
	if (!target->go_sought)
		target->go = go_table_open(target->own.file);
	target->go_sought = true;
	return !target->go || go_table_function(target->go, address, &function);
}
