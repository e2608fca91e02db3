/* Values as people type them.  Each parser takes the whole text or returns false. */
#ifndef SONDE_PARSE_H
#define SONDE_PARSE_H

#include "lib/base/vec.h"

/* Decimal, or hexadecimal after 0x.  No sign and no blanks. */
bool parse_u64(const char *text, uint64_t *ret);

/* A decimal number, such as 2 or 0.5, in any locale.  No sign and no exponent. */
bool parse_decimal(const char *text, double *ret);

/* 10s, 1.5m, 100ms: ns, us, ms, s, m, h or d, and seconds without a unit.  In nanoseconds. */
bool parse_duration(const char *text, int64_t *ret);

/* 4096, 64K, 1.5GiB: K, M, G or T, in powers of 1024, then B or iB if wanted.  In bytes. */
bool parse_size(const char *text, uint64_t *ret);

/* Appends copies of the non-empty parts of text between separators. */
void split_list(const char *text, char separator, string_vec *parts);

#endif
