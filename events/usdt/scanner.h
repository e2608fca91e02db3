/* Splits a provider file into tokens, and points at them in errors.  Not locked. */
#ifndef SONDE_USDT_SCANNER_H
#define SONDE_USDT_SCANNER_H

#include "lib/base/error.h"

enum provider_token_kind {
	PROVIDER_END,
	PROVIDER_NAME,
	PROVIDER_OPEN_COMMENT, /* one that never ends */
	PROVIDER_OTHER,	       /* a number, a quotation or a single character */
};

/* Its strings are borrowed from the scanner's text and path, and have no NUL of their own. */
struct provider_token {
	enum provider_token_kind kind;
	const char *text, *line_start, *file;
	int length, file_length;
	unsigned long line;
};

/* A copy scans on without moving the original, which is the way to look ahead. */
struct provider_scanner {
	struct provider_token token, previous;
};

/* Stands at the first token.  Comments and lines that start with # are never tokens. */
struct provider_scanner provider_scanner_start(const char *path, const char *text);
void provider_scanner_next(struct provider_scanner *scanner);

bool provider_token_is(const struct provider_token *token, const char *text);

/* "FILE:LINE:COLUMN: message", then the line with a caret under the token. */
struct error *provider_token_error(const struct provider_token *token, const char *format, ...)
	_printf_(2, 3);

#endif
