/*
 * A POSIX extended expression as a DFA, so that matching is one table look-up a byte:
 *
 *	state = 0
 *	for each byte of the string, and then its NUL:
 *		state = next[state * class_count + classes[byte]]
 *	it matches if state == accept, which is never left
 */
#ifndef SONDE_TRACE_REGEX_H
#define SONDE_TRACE_REGEX_H

#include "lib/base/arena.h"
#include "lib/base/error.h"

enum {
	MAX_GROUPS = 64 /* with the whole match, which is group 0 */
};

enum regex_node_kind {
	REGEX_ACCEPT,
	REGEX_BYTES,
	REGEX_START,
	REGEX_END,
	REGEX_FORK,  /* prefers next to other */
	REGEX_BOUND, /* other is twice a group's number at its start, and one more at its end */
};

/* A state of the NFA, for finding groups.  Compiled handlers read it a word at a time. */
struct regex_node {
	uint64_t kind, next, other;
	uint64_t bytes[256 / 64];
};

struct regex {
	const char *pattern;
	uint8_t classes[256];
	unsigned class_count, state_count;
	unsigned accept;
	const uint16_t *next;

	const struct regex_node *nodes;
	unsigned node_count, first_node, group_count;
};

struct error *regex_compile(struct arena *arena, const char *pattern, const struct regex **ret);
bool regex_matches(const struct regex *regex, const char *text);

#endif
