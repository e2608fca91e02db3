#include "lib/base/error.h"

#include "lib/base/alloc.h"

#define FORMAT_ARGUMENTS(format)                                                                   \
	({                                                                                         \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		char *text_ = xvformat(format, args);                                              \
		va_end(args);                                                                      \
		text_;                                                                             \
	})

static struct error *error_of(char *message, int errnum, int exit_status)
{
	struct error *err = xcalloc(1, sizeof(*err));

	err->message = message;
	err->errnum = errnum;
	err->exit_status = exit_status;
	return err;
}

struct error *error_new(const char *format, ...)
{
	return error_of(FORMAT_ARGUMENTS(format), 0, EXIT_FAILURE);
}

struct error *error_os(int errnum, const char *format, ...)
{
	char *message = FORMAT_ARGUMENTS(format);

	append_format(&message, ": %s", strerror(errnum));

	struct error *err = error_of(message, errnum, EXIT_FAILURE);
	return errnum == EMFILE ? error_hint(err, "raise the limit on open files with 'ulimit -n'")
				: err;
}

struct error *error_usage(const char *format, ...)
{
	return error_of(FORMAT_ARGUMENTS(format), 0, EXIT_USAGE);
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	_cleanup_free_ char *hint = FORMAT_ARGUMENTS(format);

	append_format(&err->hint, "%s%s", err->hint ? "\n" : "", hint);
	return err;
}

struct error *error_context(struct error *err, const char *format, ...)
{
	char *message = FORMAT_ARGUMENTS(format);

	append_format(&message, ": %s", err->message);
	free(err->message);
	err->message = message;
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}
