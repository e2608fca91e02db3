#include "events/probe/instructions.h"

#include <elf.h>

static uint32_t word_at(const struct code_bytes *code, size_t offset)
{
	uint32_t word;

	memcpy(&word, code->bytes + offset, sizeof(word));
	return word;
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
	uint64_t sign = 1ULL << (bits - 1);

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static void x86_taken_addresses(const struct code_bytes *code, address_vec *addresses)
{
	for (size_t i = 0; i + 5 <= code->size; i++) {
		const uint8_t *at = code->bytes + i;

		if (i + 6 <= code->size && at[0] == 0x8d &&
		    (at[1] & 0xc7) == 0x05) /* lea N(%rip) */
			vec_push(addresses,
				 code->address + i + 6 + sign_extended(word_at(code, i + 2), 32));
		else if ((at[0] & 0xf8) == 0xb8) /* mov $N */
			vec_push(addresses, word_at(code, i + 1));
	}
}

static void arm64_taken_addresses(const struct code_bytes *code, address_vec *addresses)
{
	uint64_t pages[32] = { 0 };

	for (size_t i = 0; i + 4 <= code->size; i += 4) {
		uint32_t word = word_at(code, i);
		uint64_t here = code->address + i;
		uint64_t distance =
			sign_extended((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);

		if ((word & 0x9f000000) == 0x90000000) /* adrp */
			pages[word & 31] = (here & ~0xfffULL) + (distance << 12);
		else if ((word & 0x9f000000) == 0x10000000) /* adr */
			vec_push(addresses, here + distance);
		else if ((word & 0xffc00000) == 0x91000000) /* add #N */
			vec_push(addresses, pages[word >> 5 & 31] + (word >> 10 & 0xfff));
	}
}

void code_taken_addresses(const struct code_bytes *code, address_vec *addresses)
{
	if (code->machine == EM_AARCH64)
		arm64_taken_addresses(code, addresses);
	else
		x86_taken_addresses(code, addresses);
}

/* These give the offset that a jump at offset leads to, or UINT64_MAX. */

static uint64_t x86_jump(const struct code_bytes *code, size_t offset)
{
	const uint8_t *at = code->bytes + offset;
	size_t left = code->size - offset;

	if (left >= 2 && (at[0] == 0xeb || (at[0] & 0xf0) == 0x70))
		return offset + 2 + sign_extended(at[1], 8);
	if (left >= 5 && (at[0] == 0xe9 || (offset && at[-1] == 0x0f && (at[0] & 0xf0) == 0x80)))
		return offset + 5 + sign_extended(word_at(code, offset + 1), 32);
	return UINT64_MAX;
}

static uint64_t arm64_jump(const struct code_bytes *code, size_t offset)
{
	if (offset % 4 || code->size - offset < 4)
		return UINT64_MAX;

	uint32_t word = word_at(code, offset);
	if ((word & 0xfc000000) == 0x14000000) /* b */
		return offset + sign_extended(word, 26) * 4;
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cc, cbz */
		return offset + sign_extended(word >> 5, 19) * 4;
	if ((word & 0x7e000000) == 0x36000000) /* tbz */
		return offset + sign_extended(word >> 5, 14) * 4;
	return UINT64_MAX;
}

bool code_loops_to(const struct code_bytes *code, uint64_t address)
{
	uint64_t wanted = address - code->address;

	for (uint64_t i = wanted; i < code->size; i++)
		if ((code->machine == EM_AARCH64 ? arm64_jump(code, i) : x86_jump(code, i)) ==
		    wanted)
			return true;
	return false;
}

bool code_refuses_uprobe(const struct code_bytes *code)
{
	static const uint8_t harmless[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 }; /* prefixes */
	/* The prefixes lock, es, cs, ss and ds; int3 and hlt. */
	static const uint8_t refused[] = { 0xf0, 0x26, 0x2e, 0x36, 0x3e, 0xcc, 0xf4 };

	if (code->machine != EM_X86_64 && code->machine != EM_386)
		return false;
	for (size_t i = 0; i < code->size; i++)
		if (!memchr(harmless, code->bytes[i], sizeof(harmless)))
			return memchr(refused, code->bytes[i], sizeof(refused));
	return false;
}
