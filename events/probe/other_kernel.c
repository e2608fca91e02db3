#include "events/probe/other_kernel.h"

#include <bpf/btf.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <lzma.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zstd.h>

#include "lib/base/file.h"
#include "lib/bpf/raw_btf.h"
#include "lib/symbol/packed_elf.h"

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

#define MAX_KERNEL_SIZE MIB(256)
#define MADE_UP_ADDRESS UINT64_C(0xffffffff81000000)
#define MODULE_NOTES "/sys/module/%s/notes/.note.gnu.build-id"

/* Fields of the x86 boot protocol. */
enum {
	BOOT_SETUP_SECTORS = 0x1f1,
	BOOT_MAGIC = 0x202,
	BOOT_PAYLOAD = 0x248,
	SECTOR_SIZE = 512,
};

struct stand_in {
	char *path, *place;
};

static struct {
	char *release, *root, *vmlinux;
	char *symbols, *modules; /* in the form of /proc */
	size_t symbols_size;
	FILE *symbol_stream;
	string_vec tracepoints;
	VEC(struct stand_in) files;
} other;

bool other_kernel_is_chosen(void)
{
	return other.release;
}

const char *other_kernel_vmlinux(void)
{
	return other.vmlinux;
}

const char *kernel_file(const char *path)
{
	const char *place = other.release ? "" : path;

	vec_for_each(file, &other.files)
		if (streq(file->path, path))
			place = file->place;
	return place;
}

const char *kernel_release(void)
{
	static struct utsname system;

	uname(&system);
	return other.release ?: system.release;
}

bool kernel_build_id(const char *module, char ret[ELF_IDENTITY_SIZE])
{
	_cleanup_free_ char *path = module ? xformat(MODULE_NOTES, module) : xstrdup(KERNEL_NOTES);

	return elf_notes_file_build_id(kernel_file(path), ret);
}

/* The file stays open for as long as the process runs. */
static void provide(const char *path, const void *data, size_t size)
{
	vec_push(&other.files,
		 (struct stand_in){ xstrdup(path),
				    xformat("/proc/self/fd/%d", memory_file(data, size)) });
}

static void provide_section(const char *path, const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_file_section_data(file, name, &header);

	if (data)
		provide(path, data->d_buf, data->d_size);
}

static void provide_symbols(void)
{
	fflush(other.symbol_stream);
	provide("/proc/kallsyms", other.symbols, other.symbols_size);
}

static bool list_elf_symbols(const struct elf_file *file, const char *module)
{
	GElf_Shdr table, home;
	Elf_Data *data = elf_file_section_data(file, ".symtab", &table);
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, table.sh_link, symbol.st_name);
		bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

		if (!name || !*name || !symbol.st_shndx ||
		    !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &home))
			continue;
		fprintf(other.symbol_stream, "%" PRIx64 " %c %s%s%s%s\n",
			symbol.st_value + (module ? MADE_UP_ADDRESS + home.sh_offset : 0),
			(home.sh_flags & SHF_EXECINSTR ? "Tt" : "Dd")[is_local], name,
			module ? "\t[" : "", module ?: "", module ? "]" : "");
	}
	return data;
}

/* A stripped kernel names its functions only there.  Made-up addresses keep them apart. */
static void read_btf(bool with_symbols)
{
	struct btf *btf = btf__parse_raw(kernel_file(KERNEL_BTF));

	for (uint32_t id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf__name_by_offset(btf, type->name_off) ?: "";
		const char *tracepoint = skip_prefix(name, "btf_trace_");

		if (btf_is_typedef(type) && tracepoint)
			vec_push(&other.tracepoints, xstrdup(tracepoint));
		if (with_symbols && (btf_is_func(type) || btf_is_var(type)))
			fprintf(other.symbol_stream, "%" PRIx64 " %c %s\n",
				MADE_UP_ADDRESS + id * UINT64_C(4096),
				btf_is_func(type) ? 'T' : 'D', name);
	}
	btf__free(btf);
}

void other_kernel_tracepoints(const char *group_glob, const char *name_glob, string_vec *names)
{
	bool is_exact = !strpbrk(name_glob, "*?[");

	vec_for_each(name, &other.tracepoints) {
		_cleanup_free_ char *group = xmemdup0(*name, strcspn(*name, "_"));
		bool is_in_group = fnmatch(group_glob, group, 0) == 0;

		if (fnmatch(name_glob, *name, 0) == 0 && (is_in_group || is_exact))
			vec_push(names, xformat("%s:%s", is_in_group ? group : group_glob, *name));
	}
}

/* The payload of a bzImage ends with its size when unpacked. */
static struct error *unpack(const char *path, struct elf_file **ret)
{
	_cleanup_free_ char *image = NULL, *plain = NULL;
	struct {
		uint32_t offset, size;
	} payload;
	uint32_t plain_size;
	size_t size, taken = 0, made = 0;
	struct error *err = file_read(path, MAX_KERNEL_SIZE, &image, &size);

	if (err)
		return err;
	if (size < BOOT_PAYLOAD + sizeof(payload) || memcmp(image + BOOT_MAGIC, "HdrS", 4) != 0)
		return error_new("%s is neither a vmlinux nor an x86 vmlinuz", path);
	memcpy(&payload, image + BOOT_PAYLOAD, sizeof(payload));

	size_t start =
		((uint8_t)image[BOOT_SETUP_SECTORS] + (size_t)1) * SECTOR_SIZE + payload.offset;
	if (payload.size < sizeof(plain_size) || start + payload.size > size)
		return error_new("%s is cut short", path);
	size = payload.size - sizeof(plain_size);
	memcpy(&plain_size, image + start + size, sizeof(plain_size));
	plain_size = MIN(plain_size, MAX_KERNEL_SIZE);
	plain = xcalloc(1, plain_size + 1);
	if (lzma_stream_buffer_decode(&(uint64_t){ UINT64_MAX }, 0, NULL, (uint8_t *)image + start,
				      &taken, size, (uint8_t *)plain, &made, plain_size) != LZMA_OK)
		made = ZSTD_decompress(plain, plain_size, image + start, size);
	if (made != plain_size)
		return error_hint(error_new("%s is damaged, or not packed with xz or zstd", path),
				  "give that kernel's vmlinux");
	return elf_file_from_fd(memory_file(plain, made), ELF_ACCESS_MAP, ret);
}

static struct error *find_image(const char *name, char **ret)
{
	static const char *const places[] = { "usr/lib/debug/boot/vmlinux-", "boot/vmlinux-",
					      "boot/vmlinuz-" };
	struct stat status;
	bool is_path = stat(name, &status) == 0;

	if (is_path && !S_ISDIR(status.st_mode)) {
		*ret = path_absolute(name);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		_cleanup_free_ char *pattern = is_path ? xformat("%s/%s*", name, places[i])
						       : xformat("/%s%s", places[i], name);
		_cleanup_(globfree) glob_t found = { 0 };

		if (glob(pattern, 0, NULL, &found) != 0)
			continue;
		if (found.gl_pathc > 1)
			return error_hint(error_new("'%s' means several kernels", name),
					  "name one, such as %s", found.gl_pathv[0]);
		*ret = path_absolute(found.gl_pathv[0]);
		return NULL;
	}
	return error_hint(
		error_new("there are no files of the kernel '%s'", name),
		"install it, or give the path of its vmlinux, vmlinuz or unpacked package");
}

/* From the banner, unless that is a placeholder. */
static char *read_release(const struct elf_file *file)
{
	static const char banner[] = "Linux version ";
	GElf_Shdr header;
	const Elf_Data *data = elf_file_section_data(file, ".rodata", &header);
	const char *at = data ? memmem(data->d_buf, data->d_size, banner, strlen(banner)) : NULL;

	if (!at)
		return NULL;
	at += strlen(banner);

	const char *end = memchr(at, ' ', (const char *)data->d_buf + data->d_size - at);
	return end ? xmemdup0(at, end - at) : NULL;
}

struct error *other_kernel_choose(const char *name)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	_cleanup_free_ char *path = NULL;

	if (streq(name, kernel_release()))
		return NULL;

	struct error *err = find_image(name, &path);
	if (!path)
		return err;
	error_free(elf_file_open(path, &file));
	if (file)
		other.vmlinux = xstrdup(path);
	else
		err = unpack(path, &file);
	if (!file)
		return err;
	if (file->header.e_machine != OWN_MACHINE)
		return error_new("%s is for another architecture", path);
	other.release = read_release(file);
	if (!other.release)
		return error_new("%s is not a kernel", path);

	const char *below = strstr(path, "/usr/lib/debug/") ?: strstr(path, "/boot/");
	other.root = xmemdup0(path, (below ?: path_base(path)) - path);
	vec_push(&other.files,
		 (struct stand_in){ xstrdup("/proc/config.gz"),
				    xformat("%s/boot/config-%s", other.root, other.release) });
	provide_section(KERNEL_NOTES, file, ".notes");
	provide_section(KERNEL_BTF, file, ".BTF");
	other.symbol_stream = open_memstream(&other.symbols, &other.symbols_size);
	read_btf(!list_elf_symbols(file, NULL));
	provide_symbols();
	return other.symbols_size ? NULL : error_new("%s has neither symbols nor BTF", path);
}

static char *find_module(const char *name)
{
	_cleanup_free_ char *folder = xformat("%s/lib/modules/%s", other.root, other.release);
	_cleanup_free_ char *index = xformat("%s/modules.dep", folder), *list = NULL;

	error_free(file_read(index, MIB(16), &list, NULL));
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strsep(&line, ":"), *base = path_base(path);
		_cleanup_free_ char *stem = xmemdup0(base, strcspn(base, "."));

		for (char *dash = stem; (dash = strchr(dash, '-'));)
			*dash = '_';
		if (streq(stem, name))
			return xformat("%s/%s", folder, path);
	}
	return NULL;
}

struct error *other_kernel_add_module(const char *name)
{
	_cleanup_free_ char *path = find_module(name), *notes = xformat(MODULE_NOTES, name);
	_cleanup_free_ char *btf = xformat(KERNEL_BTF_FOLDER "%s", name);
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;

	if (*kernel_file(notes))
		return NULL;
	if (!path)
		return error_new("the files of %s have no module '%s'", other.release, name);

	struct error *err =
		(ends_with(path, ".xz") ? packed_elf_open_path : elf_file_open)(path, &file);
	if (err)
		return err;
	provide_section(notes, file, ".note.gnu.build-id");
	provide_section(btf, file, ".BTF");
	list_elf_symbols(file, name);
	provide_symbols();
	append_format(&other.modules, "%s\n", name);
	provide("/proc/modules", other.modules, strlen(other.modules));
	return NULL;
}
