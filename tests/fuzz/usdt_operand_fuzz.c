/* The operands of a USDT note, in both assembly languages. */
#include "tests/fuzz/fuzz.h"

#include <elf.h>

#include "events/probe/operand.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *note = xmemdup0(data, size);
	_cleanup_(string_vec_free) string_vec texts = { 0 };
	struct operand operand;

	operands_split(note, &texts);
	vec_for_each(text, &texts) {
		assert(operand_parse(*text, EM_X86_64, &operand) || operand.size <= 8);
		assert(operand_parse(*text, EM_AARCH64, &operand) || operand.size <= 8);
	}
	return 0;
}
