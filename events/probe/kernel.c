/* The running kernel and its modules as targets. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mount.h>

#include "events/probe/internal.h"
#include "events/probe/other_kernel.h"
#include "events/probe/pattern.h"
#include "events/tracefs/tracefs.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/rights.h"
#include "lib/symbol/elf_sections.h"
#include "lib/symbol/relocatable.h"
#include "lib/symbol/vmlinux.h"

struct name_facts {
	unsigned count;	    /* of functions that a kprobe could mean by it */
	const char *module; /* another that has it, or NULL */
	bool is_traceable;
};

struct kernel_facts {
	FILE *unread_symbols; /* NULL once they have been read */
	struct strset names;
	VEC(struct name_facts) facts; /* by the number of the name */
	bool hidden;
	uint64_t text_end;
	range_vec layout;
	bool refusals_read, traceable_read, knows_traceable;
	range_vec forbidden;
};

void kernel_facts_free(struct kernel_facts *kernel)
{
	if (!kernel)
		return;
	if (kernel->unread_symbols)
		fclose(kernel->unread_symbols);
	strset_free(&kernel->names);
	vec_free(&kernel->facts);
	vec_free(&kernel->layout);
	vec_free(&kernel->forbidden);
	free(kernel);
}

/* Valid until the next call. */
static struct name_facts *facts_of(struct kernel_facts *kernel, const char *name)
{
	uint32_t number = strset_add(&kernel->names, name);

	if (number == kernel->facts.count)
		vec_push(&kernel->facts, (struct name_facts){ 0 });
	return &kernel->facts.items[number];
}

void probe_list_modules(const char *pattern, string_vec *names)
{
	_cleanup_free_ char *list = NULL;

	error_free(file_read(kernel_file("/proc/modules"), MIB(16), &list, NULL));
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		line[strcspn(line, " ")] = '\0';
		if (line[0] && fnmatch(pattern, line, 0) == 0)
			vec_push(names, xstrdup(line));
	}
}

void probe_list_modules_with(const char *pattern, const char *function, string_vec *names)
{
	_cleanup_(string_vec_free) string_vec loaded = { 0 };
	_cleanup_(site_pattern_free) struct site_pattern wanted = { 0 };
	_cleanup_(strset_free) struct strset owners = { 0 };
	_cleanup_fclose_ FILE *file = NULL;
	_cleanup_free_ char *line = NULL;
	size_t room = 0;
	struct error *err = site_pattern_parse(function, &wanted);

	probe_list_modules(pattern, &loaded);
	if (!err && loaded.count)
		file = fopen(kernel_file("/proc/kallsyms"), "re");
	error_free(err);
	while (file && getline(&line, &room, file) > 0) {
		char *module = line, *name = strrchr(strsep(&module, "\t"), ' ');

		if (module && name && pattern_matches_name(&wanted, name + 1))
			strset_add(&owners, strsep(&module, "]") + 1);
	}

	/* A name that is new to the set is given a higher number. */
	size_t count = strset_count(&owners);
	vec_for_each(module, &loaded)
		if (strset_add(&owners, *module) < count)
			vec_push(names, xstrdup(*module));
}

/* Padding, arm64's marks for code and data, and the bounds of sections. */
static bool is_marker(const char *name)
{
	return name[0] == '$' || name[0] == '.' || skip_prefix(name, "__pfx_") ||
	       skip_prefix(name, "__cfi_") ||
	       (name[0] == '_' &&
		(strstr(name, "text_start") || strstr(name, "text_end") || streq(name, "_text") ||
		 streq(name, "_stext") || streq(name, "_etext") || ends_with(name, "inittext")));
}

/* ADDRESS TYPE NAME, then a tab and [MODULE] if it is not the kernel's own. */
static void take_symbol(struct probe_target *target, char *line)
{
	char *rest;
	struct target_symbol symbol = { .address = strtoull(line, &rest, 16) };

	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;

	char type = rest[1];
	rest += 3;
	const char *name = strsep(&rest, "\t\n");
	const char *module = rest && rest[0] == '[' ? strsep(&rest, "]") + 1 : NULL;
	bool is_own = target->module ? module && streq(module, target->module) : !module;
	bool is_code = strchr("tTwW", type) && !is_marker(name);

	if (is_code && (is_own || !target->module)) {
		struct name_facts *facts = facts_of(target->kernel, name);

		facts->count++;
		if (!is_own)
			facts->module = arena_strdup(&target->arena, module);
	}
	if (!is_own || skip_prefix(name, "__pfx_"))
		return;
	if (is_code && !symbol.address) {
		/* Made-up addresses keep the functions apart, so that they can still be listed. */
		target->kernel->hidden = true;
		symbol.address = target->functions.count + 1;
	}
	symbol.name = arena_strdup(&target->arena, name);
	symbol.is_code = is_code;
	symbol.is_global = type == 'T' && !skip_prefix(name, "__ia32_");

	target_symbol_vec *list = is_code ? &target->functions : &target->objects;
	vec_push(list, symbol);
}

/* The rights at this moment decide whether the file shows addresses. */
static struct error *open_symbols(struct probe_target *target)
{
	target->kernel->unread_symbols = fopen(kernel_file("/proc/kallsyms"), "re");
	if (!target->kernel->unread_symbols)
		return error_hint(error_os(errno, "cannot read /proc/kallsyms"),
				  "probing the kernel needs CONFIG_KALLSYMS");
	target->has_symtab = true;
	return NULL;
}

void kernel_read_symbols(const struct probe_target *borrowed)
{
	struct probe_target *target = (struct probe_target *)borrowed;
	_cleanup_fclose_ FILE *file = take_ptr(target->kernel->unread_symbols);
	_cleanup_free_ char *line = NULL;
	size_t room = 0;

	if (!file)
		return;
	while (getline(&line, &room, file) > 0)
		take_symbol(target, line);
	target_sort_functions(target);
}

static struct error *check_loaded(const char *module)
{
	_cleanup_(string_vec_free) string_vec loaded = { 0 };
	struct suggestion suggestion = { .typed = module };

	probe_list_modules("*", &loaded);
	vec_for_each(name, &loaded) {
		if (streq(*name, module))
			return NULL;
		suggestion_offer(&suggestion, *name);
	}
	return not_found(error_hint(
		suggestion_hint(&suggestion, error_new("no module '%s' is loaded", module)),
		"load it with modprobe; if it is built into the kernel, leave its name out"));
}

struct error *probe_target_open_kernel(const char *module, struct probe_target **ret)
{
	_cleanup_(probe_target_closep) struct probe_target *target = target_new("the kernel");
	struct error *err = NULL;

	target->kernel = xcalloc(1, sizeof(*target->kernel));
	target->image = (struct image){ .kind = IMAGE_KERNEL, .path = "vmlinux" };
	if (module) {
		char *name = arena_strdup(&target->arena, module);

		for (char *dash = name; (dash = strchr(dash, '-'));)
			*dash = '_';
		target->module = name;
		target->label = target_format(target, "the module %s", name);
		target->image = (struct image){ .kind = IMAGE_MODULE,
						.path = target_format(target, "%s.ko", name) };
		err = other_kernel_is_chosen() ? other_kernel_add_module(name) : check_loaded(name);
	}
	if (!err)
		err = open_symbols(target);
	if (err)
		return err;
	places_init(&target->locator.places,
		    &(struct symbol_search){ .kernel_release = kernel_release(),
					     .vmlinux = other_kernel_vmlinux() });
	*ret = take_ptr(target);
	return NULL;
}

/* 0 if there is no such marker. */
static uint64_t marker_address(const struct probe_target *target, const char *name)
{
	kernel_read_symbols(target);
	vec_for_each(symbol, &target->objects)
		if (streq(symbol->name, name))
			return symbol->address;
	return 0;
}

uint64_t kernel_text_address(const struct probe_target *target)
{
	return marker_address(target, "_text");
}

static void read_layout(struct probe_target *target, const struct elf_file *file)
{
	range_vec *layout = &target->kernel->layout;
	GElf_Shdr header;
	uint64_t start;

	if (!target->module) {
		uint64_t text = marker_address(target, "_text");

		if (text && vmlinux_text_address(file, &start))
			ranges_add(layout, start, MIB(1024), text);
	} else {
		relocatable_lay_out(file->elf);
		for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
			const char *name = elf_section_name(file->elf, section, &header);

			/* Code for starting up has been freed. */
			if (!name || !(header.sh_flags & SHF_EXECINSTR) ||
			    skip_prefix(name, ".init"))
				continue;

			_cleanup_free_ char *line = file_read_line(target_format(
				target, "/sys/module/%s/sections/%s", target->module, name));
			if (line && parse_u64(line, &start) && start)
				ranges_add(layout, header.sh_addr, header.sh_size, start);
		}
	}
	ranges_sort(layout);
}

void kernel_seek_debug_file(struct probe_target *target)
{
	char build_id[ELF_IDENTITY_SIZE];

	/* Root seldom has addresses hidden, so it reads the symbols only if there is a file. */
	if ((geteuid() && kernel_hides_addresses(target)) ||
	    !kernel_build_id(target->module, build_id) ||
	    (target->module && other_kernel_is_chosen()))
		return;
	target->image.identity = arena_strdup(&target->arena, build_id);
	locate_image(&target->locator, &target->image, true, &target->own);
	if (target->own.file && kernel_hides_addresses(target))
		located_free(&target->own);
	if (!target->own.file)
		return;
	if (!elf_file_has_dwarf(target->own.file))
		locate_debug_file(&target->locator, &target->image, &target->own, &target->debug);
	read_layout(target, target->own.file);
}

const range_vec *kernel_layout(const struct probe_target *target)
{
	return &target->kernel->layout;
}

bool kernel_hides_addresses(const struct probe_target *target)
{
	if (!target->kernel)
		return false;
	kernel_read_symbols(target);
	return target->kernel->hidden;
}

bool kernel_name_is_unique(const struct probe_target *target, const char *name)
{
	kernel_read_symbols(target);
	return facts_of(target->kernel, name)->count == 1;
}

const char *kernel_module_with(const struct probe_target *target, const char *function)
{
	kernel_read_symbols(target);
	return facts_of(target->kernel, function)->module;
}

/* Where debugfs is not mounted, a mount that is attached nowhere serves, and no one else sees it.
 */
static int open_blacklist(void)
{
	int fd = open("/sys/kernel/debug/kprobes/blacklist", O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return fd;

	_cleanup_close_ int context = fsopen("debugfs", FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;

	_cleanup_close_ int top = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return top < 0 ? -1 : openat(top, "kprobes/blacklist", O_RDONLY | O_CLOEXEC);
}

/* Its lines are 0xSTART-0xEND NAME. */
static void read_blacklist(range_vec *forbidden)
{
	WITH_TRACEFS_RIGHTS;
	_cleanup_close_ int fd = open_blacklist();
	_cleanup_free_ char *list = NULL;

	if (fd >= 0)
		error_free(file_read_fd(fd, MIB(64), &list, NULL));
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		uint64_t start = strtoull(line, &line, 16);
		uint64_t end = *line == '-' ? strtoull(line + 1, NULL, 16) : 0;

		if (start && end > start)
			ranges_add(forbidden, start, end - start, 0);
	}
}

/* A kernel with ftrace allows probe events only in the functions that ftrace can trace. */
static void read_traceable(struct kernel_facts *kernel)
{
	WITH_TRACEFS_RIGHTS;
	_cleanup_close_ int tracefs = -1, fd = -1;
	_cleanup_free_ char *list = NULL;

	kernel->traceable_read = true;
	error_free(tracefs_open(&tracefs));
	if (tracefs >= 0)
		fd = openat(tracefs, "available_filter_functions", O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		error_free(file_read_fd(fd, MIB(256), &list, NULL));
	kernel->knows_traceable = list && list[0];
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));)
		facts_of(kernel, strsep(&line, " "))->is_traceable = true;
}

static void read_refusals(struct probe_target *target)
{
	static const char *const sections[][2] = {
		{ "__kprobes_text_start", "__kprobes_text_end" },
		{ "__entry_text_start", "__entry_text_end" },
		{ "__noinstr_text_start", "__noinstr_text_end" },
	};
	struct kernel_facts *kernel = target->kernel;

	kernel->refusals_read = true;
	if (kernel_hides_addresses(target))
		return;
	if (other_kernel_is_chosen())
		kernel->traceable_read = true;
	else
		read_blacklist(&kernel->forbidden);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		uint64_t start = marker_address(target, sections[i][0]),
			 end = marker_address(target, sections[i][1]);

		if (start && end > start)
			ranges_add(&kernel->forbidden, start, end - start, 0);
	}
	ranges_sort(&kernel->forbidden);
	kernel->text_end = marker_address(target, "_etext");
}

const char *kernel_refusal(struct probe_target *target, const struct target_symbol *function,
			   bool thorough)
{
	struct kernel_facts *kernel = target->kernel;

	if (!kernel->refusals_read)
		read_refusals(target);
	if (kernel->text_end && function->address >= kernel->text_end)
		return "it ran only while the kernel started, and its code has been freed";
	if (ranges_find(&kernel->forbidden, function->address))
		return "it is on the kernel's list of functions in which a probe is unsafe";
	if (thorough && !kernel->traceable_read)
		read_traceable(kernel);

	_cleanup_free_ char *plain = source_name_of(function->name);
	if (kernel->knows_traceable && !facts_of(kernel, function->name)->is_traceable &&
	    !facts_of(kernel, plain)->is_traceable)
		return "the kernel marks it as not to be traced (notrace)";
	return NULL;
}
