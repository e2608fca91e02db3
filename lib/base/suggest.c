#include "lib/base/suggest.h"

#include <ctype.h>

enum {
	LONGEST_NAME = 128
};

static int fold(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

/* Insertions, deletions, replacements and swaps of neighbours each cost one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST_NAME + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t replaced = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));

			row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	size_t typed_length = strlen(suggestion->typed), name_length = strlen(name);

	if (typed_length > LONGEST_NAME || name_length > LONGEST_NAME)
		return;

	size_t tolerance = (typed_length + 2) / 3;
	size_t distance = edit_distance(suggestion->typed, typed_length, name, name_length);
	/* The start of a name is a fair guess, but a worse one than any near miss. */
	if (typed_length >= 3 && strncasecmp(suggestion->typed, name, typed_length) == 0)
		distance = MIN(distance, tolerance);
	if (distance <= tolerance && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}

struct error *suggestion_hint(const struct suggestion *suggestion, struct error *err)
{
	return suggestion->best ? error_hint(err, "did you mean '%s'?", suggestion->best) : err;
}
