/*
 * How to read one value when a probe fires, in terms that both tracefs and eBPF can follow.
 * A recipe is plain data: copy it freely.  It means
 *
 *	value = the origin;
 *	for each load: value = the memory at (value + loads[i]);
 *	value += addend;
 *
 * Each load reads a pointer of 8 bytes, except that the last one of a number reads size bytes.
 * A number is then cut to size bytes, or to its bit field, and extended as is_signed says.
 * For a string, value is the address of its first character.
 */
#ifndef SONDE_BPF_RECIPE_H
#define SONDE_BPF_RECIPE_H

#include "lib/base/macros.h"

enum {
	PROBE_NO_REGISTER = -1,
	PROBE_MAX_LOADS = 12,
};

enum probe_origin {
	PROBE_FROM_CONSTANT,  /* constant.  The kernel's variables start here, at their address. */
	PROBE_FROM_REGISTERS, /* base + index * scale */
	/*
	 * A place in the program or library, wherever it is loaded: the probed instruction's
	 * address + constant.  For tracefs that is @+(the probe's file offset + constant).
	 */
	PROBE_FROM_IMAGE,
	PROBE_FROM_CALLER, /* a number that the caller has computed; see probe_value_at() */
};

enum probe_format {
	PROBE_AS_INTEGER,
	PROBE_AS_POINTER, /* best shown in hexadecimal */
	PROBE_AS_FLOAT,	  /* the bits of a float or a double */
	PROBE_AS_STRING,
};

struct probe_fetch {
	enum probe_origin origin;
	int64_t constant;
	int base, index; /* DWARF numbers of general registers; one may be PROBE_NO_REGISTER */
	int64_t scale;
	bool index_is_32_bits, index_is_signed; /* arm64's uxtw and sxtw */

	unsigned load_count;
	int64_t loads[PROBE_MAX_LOADS];
	int64_t addend;
	bool user_memory; /* else the kernel's */

	enum probe_format format;
	unsigned size; /* 1, 2, 4 or 8 */
	bool is_signed;
	unsigned bit_offset, bit_size; /* from the lowest bit; bit_size is 0 for a whole number */
	uint64_t string_limit;	       /* the length of a char array, or 0 */
};

#endif
