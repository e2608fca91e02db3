#include "lib/symbol/vmlinux.h"

#include "lib/symbol/elf_sections.h"

bool vmlinux_text_address(const struct elf_file *file, uint64_t *ret)
{
	return elf_symbol_address(file->elf, "_text", ret);
}

static struct error *with_remedy(struct error *err)
{
	err = error_hint(err, "name the running kernel's uncompressed vmlinux, not its vmlinuz (on "
			      "Debian it is in the package linux-image-$(uname -r)-dbg)");
	return error_hint(err, "or use --no-vmlinux, which takes names from /proc/kallsyms");
}

struct error *vmlinux_check_against(const char *path, const char *notes_path)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	char running[ELF_IDENTITY_SIZE];
	uint64_t text;

	struct error *err = elf_file_open(path, &file);
	if (err)
		return with_remedy(err);
	if (!vmlinux_text_address(file, &text))
		return with_remedy(
			error_new("%s is not a kernel with symbols: it has no _text", path));
	if (!elf_notes_file_build_id(notes_path, running))
		return error_hint(
			error_new("cannot check %s: %s shows no build ID", path, notes_path),
			"use --no-vmlinux, which takes names from /proc/kallsyms");
	if (!streq(file->build_id, running))
		return with_remedy(error_new(
			"%s is not the running kernel: its build ID is %s, and the kernel's is %s",
			path, file->build_id[0] ? file->build_id : "missing", running));
	return NULL;
}

struct error *vmlinux_check(const char *path)
{
	return vmlinux_check_against(path, KERNEL_NOTES);
}
