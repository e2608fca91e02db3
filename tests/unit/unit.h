/* What every unit test includes: cmocka, checks on returned errors, and seeded random numbers. */
#ifndef SONDE_TESTS_UNIT_H
#define SONDE_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/error.h"

#define assert_succeeds(call)                                                                      \
	do {                                                                                       \
		struct error *err_ = (call);                                                       \
		if (err_)                                                                          \
			fail_msg("%s: %s", #call, err_->message);                                  \
	} while (0)

/* The call fails, with these words in its message or its remedy. */
#define assert_fails_with(call, words) check_failure(call, words, #call)

static inline void check_failure(struct error *err, const char *words, const char *call)
{
	if (!err) {
		fail_msg("%s succeeded", call);
		return;
	}
	if (!strstr(err->message, words) && !(err->hint && strstr(err->hint, words)))
		fail_msg("%s: '%s' is not in: %s (%s)", call, words, err->message,
			 err->hint ? err->hint : "no remedy");
	error_free(err);
}

/* SplitMix64: the same numbers on every machine. */
static inline uint64_t next_random(uint64_t *seed)
{
	uint64_t value = (*seed += 0x9e3779b97f4a7c15ULL);

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

#endif
