/*
 * Errors are returned objects, and NULL means success.  The layer that knows the cause writes the
 * message and the remedy, callers add context, and main() or the daemon's loop prints it once.
 * Whoever receives an error owns it.  Messages start in lower case and have no full stop.
 */
#ifndef SONDE_ERROR_H
#define SONDE_ERROR_H

#include "lib/base/cleanup.h"
#include "lib/base/macros.h"

enum {
	EXIT_USAGE = 2
};

struct error {
	char *message;
	char *hint; /* the remedy, or NULL; may have several lines */
	int errnum; /* 0 unless the cause is a failed system call */
	int exit_status;
};

#define _returns_error_ __attribute__((returns_nonnull, warn_unused_result))

_returns_error_ struct error *error_new(const char *format, ...) _printf_(1, 2);

/* Appends ": " and the text of errnum. */
_returns_error_ struct error *error_os(int errnum, const char *format, ...) _printf_(2, 3);

/* The command line is wrong, so the exit status is 2. */
_returns_error_ struct error *error_usage(const char *format, ...) _printf_(1, 2);

/* These change err, which is not NULL, and return it.  A second hint is a second line. */
_returns_error_ struct error *error_hint(struct error *err, const char *format, ...) _printf_(2, 3);
_returns_error_ struct error *error_context(struct error *err, const char *format, ...)
	_printf_(2, 3);

/* Accepts NULL. */
void error_free(struct error *err);
DEFINE_CLEANUP(struct error *, error_free)

#endif
