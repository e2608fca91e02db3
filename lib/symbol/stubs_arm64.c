#include "lib/symbol/stubs.h"

/* Each is a mask, and the bits that the instruction has under it. */
#define BTI_C UINT32_MAX, 0xd503245f
#define ADRP_X16 0x9f00001f, 0x90000010
#define LDR_X17_FROM_X16 0xffc003ff, 0xf9400211
#define ADD_TO_X16 0xffc003ff, 0x91000210
#define AUTIA1716 UINT32_MAX, 0xd503219f
#define BR_X17 UINT32_MAX, 0xd61f0220
#define BRANCH 0xfc000000, 0x14000000

/* The next instruction if it matches, or else 0. */
static uint32_t take(struct cursor *code, uint32_t mask, uint32_t bits)
{
	return (cursor_unsigned_at(*code, 0, 4) & mask) == bits ? cursor_unsigned(code, 4) : 0;
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static bool read_plt_entry(const struct elf_file *file, struct cursor code, uint64_t address,
			   uint64_t *slot, size_t *size)
{
	size_t whole = code.left;

	if (take(&code, BTI_C))
		address += 4;

	uint32_t page = take(&code, ADRP_X16);
	uint32_t load = take(&code, LDR_X17_FROM_X16);
	take(&code, ADD_TO_X16);
	take(&code, AUTIA1716);
	if (!page || !load || !take(&code, BR_X17))
		return false;

	uint64_t pages = sign_extended((page >> 5) << 2 | (page >> 29 & 3), 21);
	*slot = (((address >> 12) + pages) << 12) + (load >> 10 & 0xfff) * 8;
	*size = whole - code.left;
	return true;
}

static bool read_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	if (take(&code, BTI_C))
		address += 4;

	uint32_t branch = take(&code, BRANCH);
	*target = address + sign_extended(branch, 26) * 4;
	return branch && !code.left;
}

const struct stub_reader stubs_arm64 = {
	.alignment = 4,
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.global_data = R_AARCH64_GLOB_DAT,
	.indirect = R_AARCH64_IRELATIVE,
	.read_plt_entry = read_plt_entry,
	.read_jump = read_jump,
};
