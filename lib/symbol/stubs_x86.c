#include "lib/symbol/stubs.h"

#define TAKE(code, bytes) take(code, bytes, sizeof(bytes) - 1)

static bool take(struct cursor *code, const char *bytes, size_t size)
{
	return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_take(code, size);
}

static void skip_landing_pad(struct cursor *code)
{
	if (!TAKE(code, "\xf3\x0f\x1e\xfa")) /* endbr64 */
		TAKE(code, "\xf3\x0f\x1e\xfb");
}

/* What %ebx points at in position-independent 32-bit code. */
static uint64_t got_address(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".got.plt", &header) ||
			       elf_file_section(file, ".got", &header)
		       ? header.sh_addr
		       : 0;
}

static bool read_plt_entry(const struct elf_file *file, struct cursor code, uint64_t address,
			   uint64_t *slot, size_t *size)
{
	size_t whole = code.left;

	skip_landing_pad(&code);
	if (TAKE(&code, "\x41\xbb") || TAKE(&code, "\xb9")) /* mold loads the entry's number */
		cursor_take(&code, 4);
	TAKE(&code, "\xf2"); /* bnd */
	if (TAKE(&code, "\xff\x25")) {
		*slot = (uint64_t)cursor_signed(&code, 4);
		if (file->header.e_machine == EM_X86_64)
			*slot += address + whole - code.left;
		else
			*slot = (uint32_t)*slot;
	} else if (TAKE(&code, "\xff\xa3")) {
		*slot = (uint32_t)(got_address(file) + cursor_unsigned(&code, 4));
	} else {
		return false;
	}
	if (TAKE(&code, "\x68")) /* a push and a jump, for lazy binding */
		cursor_take(&code, 9);
	*size = ALIGN_UP(whole - code.left, 8);
	return !code.failed;
}

static bool read_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	uint64_t end = address + code.left;

	skip_landing_pad(&code);
	size_t size = TAKE(&code, "\xe9") ? 4 : TAKE(&code, "\xeb") ? 1 : 0;
	if (!size || code.left != size)
		return false;
	*target = end + (uint64_t)cursor_signed(&code, size);
	return true;
}

const struct stub_reader stubs_x86_64 = {
	.alignment = 8,
	.jump_slot = R_X86_64_JUMP_SLOT,
	.global_data = R_X86_64_GLOB_DAT,
	.indirect = R_X86_64_IRELATIVE,
	.read_plt_entry = read_plt_entry,
	.read_jump = read_jump,
};

const struct stub_reader stubs_i386 = {
	.alignment = 8,
	.jump_slot = R_386_JMP_SLOT,
	.global_data = R_386_GLOB_DAT,
	.indirect = R_386_IRELATIVE,
	.read_plt_entry = read_plt_entry,
	.read_jump = read_jump,
};
