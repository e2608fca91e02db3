#include "events/machine.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/utsname.h>

#include "events/event.h"
#include "events/tracefs/probe_group.h"
#include "events/tracefs/tracefs.h"
#include "lib/base/file.h"
#include "lib/base/remedy.h"
#include "lib/bpf/program.h"
#include "lib/bpf/raw_btf.h"
#include "lib/symbol/kallsyms.h"
#include "lib/symbol/lack.h"

static struct error *try_clock(const char *spec, pid_t pid, int cpu)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };

	struct error *err = event_vec_parse(&events, spec, EVENT_COUNTED);
	if (err)
		return err;

	struct perf_event_attr attr = events.items[0].encodings.items[0].attr;
	attr.disabled = true;

	_cleanup_close_ int fd = event_open(&attr, pid, cpu, 0);
	return fd < 0 ? event_explain_open_failure(events.items, errno, pid, cpu) : NULL;
}

struct error *machine_check_user_sampling(void)
{
	return try_clock("cpu-clock:u", 0, -1);
}

struct error *machine_check_kernel_sampling(void)
{
	return try_clock("cpu-clock:k", 0, -1);
}

struct error *machine_check_whole_sampling(void)
{
	return try_clock("cpu-clock", -1, MAX(sched_getcpu(), 0));
}

struct error *machine_check_counters(void)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };

	struct error *err = event_vec_parse(&events, "cycles", EVENT_SAMPLED);
	return err ? err : event_check_available(events.items, EVENT_SAMPLED);
}

struct error *machine_check_kernel_addresses(void)
{
	_cleanup_fclose_ FILE *file = fopen("/proc/kallsyms", "re");
	_cleanup_(kallsyms_free) struct kallsyms list = { 0 };

	if (!file)
		return error_hint(error_os(errno, "cannot read /proc/kallsyms"),
				  "boot a kernel built with CONFIG_KALLSYMS, as Debian's are");
	kallsyms_read(&list, file);
	return list.code_start
		       ? NULL
		       : remedy_hidden_addresses(error_new("the kernel hides its addresses"));
}

struct error *machine_check_tracefs(void)
{
	_cleanup_close_ int tracefs = -1;
	_cleanup_free_ char *events = NULL;

	struct error *err = tracefs_open(&tracefs);
	return err ? err : tracefs_read(tracefs, "available_events", &events);
}

static struct error *check_probes(bool kernel)
{
	_cleanup_close_ int tracefs = -1;

	struct error *err = tracefs_open(&tracefs);
	return err ? err : probe_check_support(tracefs, kernel);
}

struct error *machine_check_uprobes(void)
{
	return check_probes(false);
}

struct error *machine_check_kprobes(void)
{
	return check_probes(true);
}

struct error *machine_check_ebpf(void)
{
	const struct ebpf_program_spec spec = { .name = "sonde_trial",
						.type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	_cleanup_close_ int program = -1;

	/* A locked-down kernel takes programs, but not one that reads its memory. */
	ebpf_address(code, BPF_REG_1, EBPF_FP, -8);
	ebpf_mov_imm(code, BPF_REG_2, 8);
	ebpf_mov_imm(code, BPF_REG_3, 0);
	ebpf_call(code, BPF_FUNC_probe_read_kernel);
	ebpf_return(code, 0);
	return ebpf_program_load(code, &spec, &program);
}

struct error *machine_check_kernel_types(void)
{
	if (access(KERNEL_BTF, R_OK) == 0)
		return NULL;
	return remedy_kernel_types(error_os(errno, "cannot read " KERNEL_BTF));
}

/* Only what is on this machine counts, so nothing is downloaded. */
static bool has_debug_data(const struct image *image, const char *kernel_release,
			   struct located *debug)
{
	_cleanup_(located_free) struct located own = { 0 };
	struct locator locator = { .server.given_up = true };

	places_init(&locator.places, &(struct symbol_search){ .kernel_release = kernel_release });
	locate_image(&locator, image, false, &own);

	bool found = own.file && elf_file_has_dwarf(own.file);
	if (!found && own.file) {
		locate_debug_file(&locator, image, &own, debug);
		found = debug->file && elf_file_has_dwarf(debug->file);
	}
	places_free(&locator.places);
	return found;
}

struct error *machine_check_kernel_debug_data(void)
{
	_cleanup_(located_free) struct located debug = { 0 };
	char build_id[ELF_IDENTITY_SIZE];
	const struct image kernel = { .kind = IMAGE_KERNEL,
				      .path = "vmlinux",
				      .identity = build_id };
	struct utsname system;

	uname(&system);
	if (elf_notes_file_build_id(KERNEL_NOTES, build_id) &&
	    has_debug_data(&kernel, system.release, &debug))
		return NULL;
	return remedy_kernel_debug_data(error_new("no vmlinux of the running kernel was found"),
					system.release);
}

struct error *machine_check_libc_debug_data(void)
{
	_cleanup_(located_free) struct located debug = { 0 };
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	Dl_info libc;

	if (!dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc))
		return error_new("sonde does not run on the GNU C library");

	_cleanup_free_ char *path = path_absolute(libc.dli_fname);
	struct error *err = elf_file_open(path, &file);
	if (err)
		return err;

	const struct image image = {
		.kind = IMAGE_FILE, .path = path, .identity = file->build_id, .size = file->size
	};
	if (has_debug_data(&image, NULL, &debug))
		return NULL;
	free(take_ptr(debug.tried));
	return error_context(lack_of_symbols(&image, &debug), "%s", path);
}
