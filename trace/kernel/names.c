#include "trace/kernel/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "events/probe/target.h"
#include "lib/base/file.h"
#include "lib/base/quote.h"
#include "lib/bpf/registers.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/kallsyms.h"
#include "lib/symbol/symbolizer.h"
#include "lib/unwind/arch.h"
#include "lib/unwind/unwinder.h"

enum {
	DEEPEST_STACK = 1024
};

struct names {
	struct mappings *mappings;
	struct symbolizer *symbolizer;
	struct kallsyms kallsyms;
	bool has_kallsyms;
	struct probe_target *kernel; /* for its lines */
	struct strset listed;	     /* what ubacktrace() has given */
	VEC(pid_t) listed_pids;
	size_t most_listed;

	/* Of the stack that is being walked. */
	pid_t pid;
	const struct probed_calls *calls;
	unsigned pushed_by_call; /* bytes */
};

static void release_file(struct mapped_file *file)
{
	unwind_table_destroy(file->table);
	elf_file_close(file->elf);
}

struct names *names_create(size_t most_listed)
{
	struct names *names = xcalloc(1, sizeof(*names));

	names->mappings = mappings_create(release_file);
	names->most_listed = most_listed;
	return names;
}

void names_destroy(struct names *names)
{
	if (!names)
		return;
	mappings_destroy(names->mappings);
	symbolizer_destroy(names->symbolizer);
	kallsyms_free(&names->kallsyms);
	probe_target_close(names->kernel);
	strset_free(&names->listed);
	vec_free(&names->listed_pids);
	free(names);
}

struct mappings *names_mappings(struct names *names)
{
	return names->mappings;
}

static const struct kernel_symbol *kernel_function(struct names *names, uint64_t address,
						   uint64_t *ret_end)
{
	if (!names->has_kallsyms) {
		_cleanup_fclose_ FILE *file = fopen("/proc/kallsyms", "re");

		if (file)
			kallsyms_read(&names->kallsyms, file);
		names->has_kallsyms = true;
	}
	return kallsyms_find(&names->kallsyms, address, ret_end);
}

/* An address, and what is known of it. */
struct frame {
	uint64_t address, offset, size;
	const char *function, *owner; /* either may be NULL */
};

/* A call may be the last instruction of its function, so a caller is sought a byte earlier. */
static struct frame kernel_frame(struct names *names, uint64_t address, bool is_caller)
{
	uint64_t end;
	const struct kernel_symbol *symbol = kernel_function(names, address - is_caller, &end);

	if (!symbol)
		return (struct frame){ .address = address };
	return (struct frame){ address, address - symbol->address, end - symbol->address,
			       kallsyms_name(&names->kallsyms, symbol),
			       kallsyms_owner(&names->kallsyms, symbol) ?: "kernel" };
}

static bool uses_dtrace_layout;

void names_use_dtrace_layout(void)
{
	uses_dtrace_layout = true;
}

static void write_dtrace_frame(FILE *out, uint64_t address, const char *function, uint64_t offset,
			       const char *owner)
{
	fprintf(out, "%14s", "");
	if (owner && *owner) {
		quote_terminal(out, streq(owner, "kernel") ? "vmlinux" : path_base(owner));
		putc('`', out);
	}
	if (function)
		quote_terminal(out, function);
	if (!function || offset)
		fprintf(out, "%s0x%" PRIx64, function ? "+" : "", function ? offset : address);
	putc('\n', out);
}

static void write_frame(FILE *out, enum builtin_id id, struct frame frame)
{
	bool is_short = builtins[id].type == TYPE_STRING && id != BUILTIN_USYMDATA;
	bool is_brief = id == BUILTIN_PRINT_UBACKTRACE_BRIEF;
	bool is_full = builtins[id].type == TYPE_VOID && !is_brief;

	if (uses_dtrace_layout && id != BUILTIN_USYMDATA) {
		write_dtrace_frame(out, frame.address, frame.function, frame.offset, frame.owner);
		return;
	}
	if (is_full || !frame.function)
		fprintf(out, "%s0x%" PRIx64 "%s", is_full ? " " : "", frame.address,
			frame.function ? " : " : "");
	if (frame.function) {
		quote_terminal(out, frame.function);
		fprintf(out, "+0x%" PRIx64, frame.offset);
		if (!is_short && !is_brief)
			fprintf(out, "/0x%" PRIx64, frame.size);
	}
	if (frame.owner && *frame.owner && !is_brief) {
		_cleanup_free_ char *shown =
			quoted_for_terminal(is_short ? path_base(frame.owner) : frame.owner);

		fprintf(out, *shown == '[' ? " %s" : " [%s]", shown);
	}
	if (id != BUILTIN_USYMDATA)
		putc('\n', out);
}

void names_write_kernel_stack(struct names *names, FILE *out, enum builtin_id id,
			      const uint64_t *addresses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		write_frame(out, id, kernel_frame(names, addresses[i], i > 0));
}

static const struct elf_file *elf_of(void *file)
{
	return ((struct mapped_file *)file)->elf;
}

/* -1 unless path leads to the file.  An overlay may put bits of its own above an inode's number. */
static int open_if_same(const struct mapped_file *file, const char *path)
{
	_cleanup_close_ int fd = file_open_regular(AT_FDCWD, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0 || (uint32_t)status.st_ino != (uint32_t)file->inode)
		return -1;
	return take_fd(&fd);
}

/* By way of the process if it still lives, since it may be in a container. */
static int open_mapped(const struct mapped_file *file)
{
	_cleanup_free_ char *rooted = xformat("/proc/%d/root%s", file->pid, file->path);
	int fd = open_if_same(file, rooted);

	return fd >= 0 ? fd : open_if_same(file, file->path);
}

static struct mapped_file *opened(struct names *names, const struct mapping *mapping)
{
	struct mapped_file *file = mapping->owner;
	bool is_vdso = streq(file->path, "[vdso]");
	char identity[ELF_IDENTITY_SIZE];

	if (file->is_opened)
		return file;
	file->is_opened = true;

	int fd = is_vdso && mapping->start > UINT32_MAX ? elf_copy_own_vdso()
		 : file->path[0] == '/'			? open_mapped(file)
							: -1;
	if (fd >= 0)
		error_free(elf_file_from_fd(fd, ELF_ACCESS_COPY, &file->elf));
	if (!file->elf)
		return file;
	file->table = unwind_table_create(elf_of, file, is_vdso);

	_cleanup_(error_freep) struct error *err = elf_file_identity(file->elf, identity);
	_cleanup_free_ char *held = xformat("/proc/self/fd/%d", file->elf->fd);
	struct stat own, named;
	bool same = fstat(file->elf->fd, &own) == 0 && stat(file->path, &named) == 0 &&
		    own.st_ino == named.st_ino && own.st_dev == named.st_dev;
	struct image image = { .path = same ? file->path : held,
			       .identity = err ? NULL : identity,
			       .size = file->elf->size };

	if (!names->symbolizer)
		names->symbolizer = symbolizer_create(&(struct symbol_search){ 0 });
	file->symbols = symbolizer_add_image(names->symbolizer, &image, NULL, 0);
	return file;
}

/* False if the mapping, which may be NULL, has no symbols. */
static bool look_up(struct names *names, const struct mapping *mapping, uint64_t address,
		    bool wants_lines, struct code_place *ret)
{
	struct mapped_file *file = mapping ? opened(names, mapping) : NULL;

	if (!file || !file->symbols)
		return false;
	symbol_image_look_up(file->symbols, address - mapping->start + mapping->file_off, 0,
			     wants_lines ? SYMBOL_LINES : SYMBOL_NAMES, ret);
	return true;
}

/* NULL if the code has no name. */
static char *user_function(struct names *names, const struct mapping *mapping, uint64_t address,
			   struct code_place *ret)
{
	return look_up(names, mapping, address, false, ret) && ret->frames[0].function
		       ? demangle(ret->frames[0].function, DEMANGLE_SMART)
		       : NULL;
}

static const char *path_of(const struct mapping *mapping)
{
	return mapping ? ((const struct mapped_file *)mapping->owner)->path : "";
}

static void write_user_frame(struct names *names, FILE *out, enum builtin_id id,
			     const struct mapping *mapping, uint64_t address, bool is_caller)
{
	struct code_place place = { 0 };
	_cleanup_free_ char *function = user_function(names, mapping, address - is_caller, &place);

	write_frame(out, id,
		    (struct frame){ address, place.address + is_caller - place.function_address,
				    place.function_size, function, path_of(mapping) });
}

/* NULL if it is not known. */
static char *name_in_process(struct names *names, enum builtin_id id, pid_t pid, uint64_t address)
{
	const struct mapping *mapping = mappings_find(names->mappings, pid, address);
	struct code_place place;
	char *text = NULL;
	size_t size;

	if (id == BUILTIN_USYMNAME)
		return user_function(names, mapping, address, &place);
	if (id == BUILTIN_UMODNAME)
		return xstrdup(*path_of(mapping) ? path_of(mapping) : "<unknown>");
	if (id == BUILTIN_USYMFILELINE) {
		const struct source_frame *inner = look_up(names, mapping, address, true, &place)
							   ? &place.frames[place.frame_count - 1]
							   : NULL;

		return inner && inner->file ? xformat("%s:%u", inner->file, inner->line) : NULL;
	}

	FILE *out = open_memstream(&text, &size);
	if (out) {
		write_user_frame(names, out, id, mapping, address, false);
		fclose(out);
	}
	return text;
}

static char *kernel_line(struct names *names, uint64_t address)
{
	_cleanup_free_ char *pattern = xformat("0x%" PRIx64, address);
	_cleanup_vec_ probe_site_vec sites = { 0 };
	struct error *err = names->kernel ? NULL : probe_target_open_kernel(NULL, &names->kernel);

	error_free(err ?: probe_find_sites(names->kernel, pattern, 0, &sites));
	return sites.count && sites.items[0]->file
		       ? xformat("%s:%u", sites.items[0]->file, sites.items[0]->line)
		       : NULL;
}

static char *name_in_kernel(struct names *names, enum builtin_id id, uint64_t address)
{
	struct frame frame = kernel_frame(names, address, false);

	if (!frame.function)
		return NULL;
	if (id == BUILTIN_SYMNAME)
		return xstrdup(frame.function);
	if (id == BUILTIN_SYMFILELINE)
		return kernel_line(names, address);

	char *text =
		xformat("%s+0x%" PRIx64 "/0x%" PRIx64, frame.function, frame.offset, frame.size);
	if (!streq(frame.owner, "kernel"))
		append_format(&text, " [%s]", frame.owner);
	return text;
}

static char *name_of_time(time_t seconds, bool is_local)
{
	struct tm parts;
	char text[64];

	if (seconds < INT32_MIN)
		return xstrdup("a long, long time ago...");
	if (seconds > INT32_MAX)
		return xstrdup("far far in the future...");
	if (is_local)
		strftime(text, sizeof(text), "%a %b %e %T %Y %Z", localtime_r(&seconds, &parts));
	else
		strftime(text, sizeof(text), "%a %b %e %T %Y", gmtime_r(&seconds, &parts));
	return xstrdup(text);
}

char *names_of_number(struct names *names, enum builtin_id id, pid_t pid, int64_t number)
{
	if (id == BUILTIN_CTIME || id == BUILTIN_TZ_CTIME)
		return name_of_time(number, id == BUILTIN_TZ_CTIME);

	char *name = builtin_is_of_process(id) ? name_in_process(names, id, pid, number)
					       : name_in_kernel(names, id, number);
	return name ?: xformat("0x%" PRIx64, number);
}

/* 0 until it is set. */
static pid_t *owner_of_listed(struct names *names, const char *text)
{
	uint32_t number = strset_add(&names->listed, text);

	if (number == names->listed_pids.count)
		vec_push(&names->listed_pids, 0);
	return &names->listed_pids.items[number];
}

void names_write_listed_stack(struct names *names, FILE *out, enum builtin_id id, pid_t pid,
			      const char *text)
{
	bool is_caller = false;

	if (builtin_is_of_process(id) && *owner_of_listed(names, text))
		pid = *owner_of_listed(names, text);
	for (char *end;; text = end, is_caller = true) {
		uint64_t address = strtoull(text, &end, 16);

		if (end == text)
			break;
		if (builtin_is_of_process(id))
			write_user_frame(names, out, id,
					 mappings_find(names->mappings, pid, address - is_caller),
					 address, is_caller);
		else
			write_frame(out, id, kernel_frame(names, address, is_caller));
	}
}

static bool locate(void *context, uint64_t address, struct code_site *ret,
		   struct unwind_table **ret_table)
{
	struct names *names = context;
	const struct mapping *mapping = mappings_find(names->mappings, names->pid, address);

	if (!mapping)
		return false;
	*ret = (struct code_site){ (void *)mapping,
				   .offset = address - mapping->start + mapping->file_off };
	*ret_table = opened(names, mapping)->table;
	return true;
}

static uint64_t recall(void *context, uint64_t caller_sp)
{
	const struct names *names = context;
	const struct probed_calls *probed = names->calls;

	for (size_t i = 0; i < probed->size / sizeof(*probed->calls); i++)
		if (probed->calls[i].entry_sp + names->pushed_by_call == caller_sp)
			return probed->calls[i].return_address;
	return 0;
}

/* In the form that the unwinder takes. */
static struct sample_record *as_sample(const struct user_stack *stack, size_t byte_count)
{
	const struct abi *abi = arch_abi(false);
	struct sample_record *sample = xcalloc(1, RECORD_LARGEST);
	bool is_full = byte_count > (size_t)(USER_STACK_PAGES - 1) * USER_STACK_PAGE;

	sample->register_count = __builtin_popcountll(arch_sampled_registers);
	sample->stack_size = byte_count;
	sample->stack_limit = is_full ? STACK_LIMIT_SIZE : STACK_LIMIT_MEMORY;
	for (unsigned number = 0; number < abi->register_count; number++)
		if (pt_regs_offset(number) >= 0)
			sample->words[abi->sampled[number]] =
				stack->registers[pt_regs_offset(number) / 8];
	sample->words[abi->sampled_pc] = stack->registers[pt_regs_layout.pc / 8];
#ifdef __x86_64__
	sample->is_32_bit = (uint16_t)stack->registers[offsetof(struct user_regs_struct, cs) / 8] ==
			    0x23; /* the code segment of 32-bit programs */
#endif
	memcpy(sample->words + sample->register_count, stack->bytes, byte_count);
	return sample;
}

static uint64_t address_of_site(const struct code_site *site, bool is_caller)
{
	const struct mapping *mapping = site->owner;

	return site->offset - mapping->file_off + mapping->start + is_caller;
}

static void write_addresses(struct names *names, FILE *out, const site_vec *frames)
{
	_cleanup_free_ char *text = xstrdup("");

	for (size_t i = 0; i < MIN(frames->count, names->most_listed); i++)
		append_format(&text, "%s0x%" PRIx64, i ? " " : "",
			      address_of_site(&frames->items[i], i > 0));
	fputs(text, out);

	*owner_of_listed(names, text) = names->pid;
}

void names_write_user_stack(struct names *names, FILE *out, const struct expr *call,
			    const struct user_stack *stack, size_t byte_count,
			    const struct probed_calls *calls)
{
	enum builtin_id id = call->builtin->id;
	_cleanup_free_ struct sample_record *sample = as_sample(stack, byte_count);
	struct unwinder unwinder = { .locate = locate,
				     .recall = calls ? recall : NULL,
				     .context = names,
				     .max_depth = DEEPEST_STACK };
	_cleanup_vec_ site_vec frames = { 0 };

	if (unwind_user_pc(sample) == 0) {
		if (builtins[id].type == TYPE_VOID)
			fputs("<no user backtrace: this is a kernel thread>\n", out);
		return;
	}
	names->pid = (pid_t)stack->pid;
	names->calls = calls;
#ifdef __x86_64__
	names->pushed_by_call = sample->is_32_bit ? 4 : 8;
#endif

	enum stack_end end = unwind(&unwinder, sample, &frames);
	if (id == BUILTIN_UBACKTRACE) {
		frames.count = MIN(frames.count, (size_t)call->number ?: SIZE_MAX);
		write_addresses(names, out, &frames);
		return;
	}
	vec_for_each(frame, &frames)
		write_user_frame(names, out, id, frame->owner,
				 address_of_site(frame, frame != frames.items),
				 frame != frames.items);
	if (stack_end_is_cut(end))
		fprintf(out, " %s\n", stack_end_info(end)->marker);
}
