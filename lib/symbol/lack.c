#include "lib/symbol/lack.h"

#include "lib/base/remedy.h"
#include "lib/symbol/packages.h"

struct error *lack_of_saved_names(enum image_kind kind)
{
	switch (kind) {
	case IMAGE_KERNEL:
	case IMAGE_MODULE:
		return remedy_kernel_debug_data(
			error_new("/proc/kallsyms had no name for some of this code"), NULL);
	case IMAGE_BPF:
		return error_hint(error_new("the kernel published no name for some of this code"),
				  "record after 'sysctl net.core.bpf_jit_kallsyms=1'");
	case IMAGE_JIT:
		return error_hint(
			error_new("no /tmp/perf-PID.map named some of this generated code"),
			"have the runtime write one: node --perf-basic-prof, python3 -X perf, or "
			"java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
	case IMAGE_HIDDEN_KERNEL:
		return remedy_hidden_addresses(error_new("the kernel hid its addresses"));
	case IMAGE_IMPORTED:
		return error_hint(
			error_new("the imported profile had no name for some of this code"),
			"have it named where it was recorded");
	default:
		return error_new("these addresses were in no mapping that the recording knew of");
	}
}

struct error *lack_of_file(const struct image *image, const struct located *search)
{
	if (!image->identity)
		return error_hint(error_new("it could not be identified while recording%s%s",
					    image->problem ? ": " : "",
					    image->problem ? image->problem : ""),
				  "record again, as a user who can read the file");

	struct error *err = search->refusal ? error_new("%s", search->refusal)
					    : error_new("the file is gone (tried %s)",
							search->tried ? search->tried : "nothing");
	return error_hint(err,
			  "put the build that ran (%s) in a folder, and add --image-path=FOLDER",
			  image->identity);
}

/* A container or another machine may have had a different file at that path. */
static bool is_installed_here(const struct image *image)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;

	error_free(elf_file_open(image->path, &file));
	return file && streq(file->build_id, image->identity);
}

struct error *lack_of_symbols(const struct image *image, const struct located *debug_search)
{
	struct error *err = error_new("it is stripped, so only exported functions have names");

	if (debug_search->refusal)
		append_format(&err->message, "; %s", debug_search->refusal);
	else if (debug_search->tried)
		append_format(&err->message, "; no debug file was found (tried %s)",
			      debug_search->tried);
	if (image->kind == IMAGE_VDSO)
		return remedy_kernel_debug_data(err, NULL);

	_cleanup_free_ char *package =
		is_installed_here(image) ? debug_package_for(DPKG_LISTS, image->path) : NULL;
	if (!package)
		return error_hint(err,
				  "build it with -g and do not strip it, or name the folder of "
				  "its debug file in SONDE_DEBUG_DIRS");
	if (ends_with(package, "-dbg"))
		return error_hint(err, "apt-get install %s", package);
	return error_hint(err,
			  "apt-get install %s (from the distribution's debug archive), or set "
			  "DEBUGINFOD_URLS",
			  package);
}
