#include "daemon/worker/kernel_code.h"

#include <inttypes.h>

#include "daemon/worker/core_names.h"
#include "daemon/worker/named_code.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/remedy.h"
#include "lib/image/elf_file.h"
#include "lib/symbol/kallsyms.h"

/* No record announces a module, so the list is read again while samples fall outside the kernel. */
#define MODULES_INTERVAL (200 * NS_PER_MS)
/* Nor is a process's recorder told of the BPF programs that others load. */
#define KALLSYMS_INTERVAL (10 * NS_PER_SECOND)
/* kallsyms gives no sizes, and the last of its generated functions has no neighbour to end it. */
#define LARGEST_GENERATED KIB(64)

struct module {
	char name[64];
	uint64_t address, size;
	uint32_t image; /* 0 until it has a frame */
};

typedef VEC(struct module) module_vec;

struct strange_page {
	uint64_t key;
};

struct kernel_code {
	struct host *host;
	struct tally *tally;
	bool loaded;
	uint32_t image;
	struct core_names core;
	struct kallsyms list; /* has only its bounds while list_read is 0 */
	module_vec modules;
	struct named_code generated;
	int64_t modules_read, list_read;
	struct table strange_pages; /* that a fresh list did not explain either */
};

struct kernel_code *kernel_code_create(struct host *host, struct tally *tally)
{
	struct kernel_code *kernel = xcalloc(1, sizeof(*kernel));

	kernel->host = kernel->core.host = host;
	kernel->tally = tally;
	kernel->strange_pages = TABLE_OF(struct strange_page);
	return kernel;
}

void kernel_code_destroy(struct kernel_code *kernel)
{
	core_names_free(&kernel->core);
	kallsyms_free(&kernel->list);
	vec_free(&kernel->modules);
	named_code_free(&kernel->generated);
	table_free(&kernel->strange_pages);
	free(kernel);
}

static FILE *open_list(const struct kernel_code *kernel, enum host_question question)
{
	int fd =
		kernel->host->ask(kernel->host, &(struct host_request){ .question = question }, -1);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static void read_symbols(struct kernel_code *kernel)
{
	_cleanup_fclose_ FILE *file = open_list(kernel, HOST_KALLSYMS);

	kernel->list_read = clock_ns(CLOCK_REALTIME);
	if (file)
		kallsyms_read(&kernel->list, file);
}

static struct module *find_module(const module_vec *modules, const char *name)
{
	vec_for_each(module, modules)
		if (streq(module->name, name))
			return module;
	return NULL;
}

/* Whether a module is new.  One that has gone stays listed, for the samples still on their way. */
static bool read_modules(struct kernel_code *kernel)
{
	_cleanup_fclose_ FILE *file = open_list(kernel, HOST_MODULES);
	_cleanup_free_ char *line = NULL;
	bool changed = false;

	kernel->modules_read = clock_ns(CLOCK_REALTIME);
	for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
		struct module module = { 0 };

		if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, module.name, &module.size,
			   &module.address) != 3)
			continue;

		struct module *known = find_module(&kernel->modules, module.name);
		if (known && known->address == module.address) {
			known->size = module.size;
			continue;
		}
		if (known)
			*known = module;
		else
			vec_push(&kernel->modules, module);
		changed = true;
	}
	return changed;
}

static const char *read_build_id(const char *path, char room[ELF_IDENTITY_SIZE])
{
	return elf_notes_file_build_id(path, room) ? room : NULL;
}

static uint32_t add_mapped_image(struct kernel_code *kernel, const struct image *image,
				 struct kernel_map_row map)
{
	map.image = tally_image(kernel->tally, image, NULL);
	batch_add(&kernel->tally->batch, STORE_KERNEL_MAPS, &map);
	return map.image;
}

static void load(struct kernel_code *kernel)
{
	struct kallsyms *list = &kernel->list;
	char build_id[ELF_IDENTITY_SIZE];

	if (kernel->loaded)
		return;
	kernel->loaded = true;
	read_modules(kernel);
	list->code_start = core_names_address(&kernel->core, "_stext");
	list->code_end = core_names_address(&kernel->core, "_etext");
	list->text = core_names_address(&kernel->core, "_text");
	if (!list->code_start || !list->code_end)
		read_symbols(kernel);
	if (!list->code_start) {
		kernel->image = tally_image(
			kernel->tally,
			&(struct image){ .kind = IMAGE_HIDDEN_KERNEL, .path = "no-vmlinux" }, NULL);
		log_error_as_warning(remedy_hidden_addresses(error_new(
			"the kernel hides its addresses, so its time is shown as one frame")));
		return;
	}

	/* Without _text the offsets are not vmlinux's, so no such file may be matched to them. */
	struct image image = {
		.kind = IMAGE_KERNEL,
		.path = "vmlinux",
		.identity = list->text ? read_build_id(KERNEL_NOTES, build_id) : NULL,
	};
	uint64_t base = list->text ?: list->code_start;
	kernel->image = add_mapped_image(
		kernel, &image,
		(struct kernel_map_row){ 0, base, list->code_end - base, kernel->tally->started });
}

bool kernel_code_is_hidden(struct kernel_code *kernel)
{
	load(kernel);
	return !kernel->list.code_start;
}

uint32_t kernel_code_image(struct kernel_code *kernel)
{
	load(kernel);
	return kernel->image;
}

/* The function at an address, with its name as the owner; or a zeroed one. */
static struct mapping find_function(struct kernel_code *kernel, uint64_t address)
{
	const struct mapping *asked =
		kernel->list_read ? NULL : core_names_find(&kernel->core, address);
	uint64_t end;

	if (asked)
		return *asked;
	if (!kernel->list_read)
		read_symbols(kernel);

	const struct kernel_symbol *symbol = kallsyms_find(&kernel->list, address, &end);
	if (!symbol)
		return (struct mapping){ 0 };
	return (struct mapping){ symbol->address, end, 0,
				 (void *)kallsyms_name(&kernel->list, symbol) };
}

static bool is_core(const struct kernel_code *kernel, uint64_t address)
{
	return address >= kernel->list.code_start && address < kernel->list.code_end;
}

const char *kernel_code_name(struct kernel_code *kernel, uint64_t address)
{
	if (kernel_code_is_hidden(kernel) || !is_core(kernel, address))
		return NULL;
	return find_function(kernel, address).owner;
}

void kernel_code_add(struct kernel_code *kernel, uint64_t address, uint64_t size, const char *name,
		     int64_t time)
{
	if (!named_code_add(&kernel->generated, address, size, name, time)) {
		/* kallsyms can tell again what is still loaded. */
		named_code_free(&kernel->generated);
		kernel->generated = (struct named_code){ .image = kernel->generated.image,
							 .latest = kernel->generated.latest };
		named_code_add(&kernel->generated, address, size, name, time);
	}
	if (kernel->generated.unnamed.count)
		named_code_catch_up(&kernel->generated, kernel->tally);
}

/* A frame in the kernel or a module, which lies at base. */
static uint32_t listed_frame(struct kernel_code *kernel, uint32_t image, uint64_t base,
			     uint64_t limit, uint64_t address)
{
	bool added;
	uint32_t id =
		tally_frame(kernel->tally, &(struct frame_row){ image, address - base, 0 }, &added);
	struct mapping function = added ? find_function(kernel, address) : (struct mapping){ 0 };

	if (function.owner)
		tally_symbol(kernel->tally,
			     &(struct symbol_row){ image, function.start - base,
						   MIN(function.end, limit) - function.start,
						   function.owner, .since = 0 });
	return id;
}

static uint32_t module_frame(struct kernel_code *kernel, struct module *module, uint64_t address,
			     int64_t time)
{
	if (!module->image) {
		_cleanup_free_ char *path = xformat("%s.ko", module->name);
		_cleanup_free_ char *notes =
			xformat("/sys/module/%s/notes/.note.gnu.build-id", module->name);
		char build_id[ELF_IDENTITY_SIZE];
		struct image image = { .kind = IMAGE_MODULE,
				       .path = path,
				       .identity = read_build_id(notes, build_id) };

		module->image = add_mapped_image(
			kernel, &image,
			(struct kernel_map_row){ 0, module->address, module->size, time });
	}
	return listed_frame(kernel, module->image, module->address, module->address + module->size,
			    address);
}

/* The module that kallsyms puts an address in.  Generated code that it lists is noted instead. */
static struct module *look_up(struct kernel_code *kernel, uint64_t address, int64_t time)
{
	uint64_t end;
	const struct kernel_symbol *symbol = kallsyms_find(&kernel->list, address, &end);
	const char *owner = symbol ? kallsyms_owner(&kernel->list, symbol) : NULL;

	if (!owner)
		return NULL;

	struct module *module = find_module(&kernel->modules, owner);
	if (module)
		return address - module->address < module->size ? module : NULL;
	if ((streq(owner, "bpf") || skip_prefix(owner, "__builtin__")) &&
	    address - symbol->address < LARGEST_GENERATED &&
	    !named_code_has(&kernel->generated, address) &&
	    !named_code_has(&kernel->generated, symbol->address))
		kernel_code_add(kernel, symbol->address,
				MIN(end - symbol->address, LARGEST_GENERATED),
				kallsyms_name(&kernel->list, symbol), time);
	return NULL;
}

/* For an address that nothing explains.  Whether anything was read anew. */
static bool read_again(struct kernel_code *kernel, uint64_t address, int64_t time)
{
	uint64_t page = address >> 12;
	bool is_new = false;

	if (time > kernel->list_read + KALLSYMS_INTERVAL)
		table_insert(&kernel->strange_pages, &page, &is_new);
	if (!(time > kernel->modules_read && read_modules(kernel)) && !is_new)
		return false;
	read_symbols(kernel);
	return true;
}

uint32_t kernel_code_frame(struct kernel_code *kernel, uint64_t address, int64_t time)
{
	const struct kallsyms *list = &kernel->list;

	if (kernel_code_is_hidden(kernel))
		return tally_frame(kernel->tally, &(struct frame_row){ .image = kernel->image },
				   NULL);
	if (is_core(kernel, address))
		return listed_frame(kernel, kernel->image, list->text ?: list->code_start,
				    list->code_end, address);
	if ((time > kernel->modules_read + MODULES_INTERVAL && read_modules(kernel)) ||
	    !kernel->list_read)
		read_symbols(kernel);

	struct module *module = look_up(kernel, address, time);
	if (!module && !named_code_has(&kernel->generated, address) &&
	    read_again(kernel, address, time))
		module = look_up(kernel, address, time);
	if (module)
		return module_frame(kernel, module, address, time);
	if (!kernel->generated.image)
		kernel->generated.image = tally_image(
			kernel->tally, &(struct image){ .kind = IMAGE_BPF, .path = "[bpf]" }, NULL);
	return named_code_frame(&kernel->generated, kernel->tally, address, time);
}
