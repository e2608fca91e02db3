/* Inside the unwinder: one frame's registers, and the copy of the stack that they point into. */
#ifndef SONDE_STATE_H
#define SONDE_STATE_H

#include "lib/unwind/rule.h"

struct registers {
	uint64_t values[UNWIND_MOST_REGISTERS];
	uint32_t known; /* a bit for each */
	uint64_t pc;
	bool pc_is_exact; /* it is not a return address */
	bool sp_is_exact; /* after a frame pointer was followed, sp may be too low */
};

struct stack_copy {
	const uint8_t *bytes;
	uint64_t start, size;
	uint8_t word_size;
	uint64_t missed; /* the latest address that was asked for and is not there */
};

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, uint64_t *ret)
{
	uint64_t at = address - stack->start;

	if (at >= stack->size || stack->size - at < stack->word_size) {
		stack->missed = address;
		return false;
	}
	if (stack->word_size == sizeof(uint64_t)) {
		memcpy(ret, stack->bytes + at, sizeof(uint64_t));
	} else {
		uint32_t word;

		memcpy(&word, stack->bytes + at, sizeof(word));
		*ret = word;
	}
	return true;
}

#endif
