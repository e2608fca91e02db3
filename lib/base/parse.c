#include "lib/base/parse.h"

#include <ctype.h>
#include <errno.h>

bool parse_u64(const char *text, uint64_t *ret)
{
	bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*ret = strtoull(digits, NULL, hex ? 16 : 10);
	return errno == 0;
}

/* Returns what follows the number at the start of text, or NULL if there is no number. */
static const char *read_decimal(const char *text, double *ret)
{
	double value = 0, divisor = 1;
	bool any_digit = false, in_fraction = false;

	for (;; text++) {
		if (*text == '.' && !in_fraction) {
			in_fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			break;
		any_digit = true;
		value = value * 10 + (*text - '0');
		if (in_fraction)
			divisor *= 10;
	}
	*ret = value / divisor;
	return any_digit && *ret < 1e30 ? text : NULL;
}

bool parse_decimal(const char *text, double *ret)
{
	const char *rest = read_decimal(text, ret);

	return rest && !*rest;
}

bool parse_duration(const char *text, int64_t *ret)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 },   { "us", 1e3 },	{ "ms", 1e6 },	 { "s", 1e9 },	   { "", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 },
	};
	double value;
	const char *unit = read_decimal(text, &value);

	for (size_t i = 0; unit && i < ARRAY_SIZE(units); i++) {
		/* The bound leaves room to add the result to the time of day. */
		if (streq(unit, units[i].name) && value * units[i].ns < 0x1p62) {
			*ret = (int64_t)(value * units[i].ns + 0.5);
			return true;
		}
	}
	return false;
}

bool parse_size(const char *text, uint64_t *ret)
{
	static const char prefixes[] = "KMGT";
	double value;
	const char *unit = read_decimal(text, &value);

	if (!unit)
		return false;

	const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
	if (prefix) {
		value *= (double)(UINT64_C(1) << (10 * (prefix - prefixes + 1)));
		unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
	}
	if ((*unit && strcasecmp(unit, "B") != 0) || value >= 0x1p62)
		return false;
	*ret = (uint64_t)value;
	return true;
}

void split_list(const char *text, char separator, string_vec *parts)
{
	while (*text) {
		const char *end = strchrnul(text, separator);

		if (end > text)
			vec_push(parts, xmemdup0(text, (size_t)(end - text)));
		text = *end ? end + 1 : end;
	}
}
