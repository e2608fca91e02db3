#include "lib/base/log.h"

#include <time.h>

#include "lib/base/alloc.h"
#include "lib/base/quote.h"

static const char *program = "sonde";
static bool timestamps;

void log_set_program(const char *name)
{
	program = name;
}

const char *log_program(void)
{
	return program;
}

void log_enable_timestamps(void)
{
	timestamps = true;
}

static void write_timestamp(FILE *out)
{
	time_t now = time(NULL);
	struct tm local;
	char text[32];

	if (localtime_r(&now, &local) && strftime(text, sizeof(text), "%F %T ", &local))
		fputs(text, out);
}

static void write_message(const char *level, const char *message, const char *hint)
{
	_cleanup_free_ char *text = NULL;
	size_t size = 0;
	/* Gathered first, so that lines from several threads and processes do not mix. */
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	if (timestamps)
		write_timestamp(out);
	fprintf(out, "%s: %s", program, level);
	quote_terminal(out, message);
	fputc('\n', out);

	_cleanup_free_ char *lines = hint ? xstrdup(hint) : NULL;
	for (char *rest = lines; rest;) {
		fputs("  ", out);
		quote_terminal(out, strsep(&rest, "\n"));
		fputc('\n', out);
	}
	if (fclose(out) == 0)
		fwrite(text, 1, size, stderr);
}

static _printf_(2, 0) void write_formatted(const char *level, const char *format, va_list args)
{
	_cleanup_free_ char *message = xvformat(format, args);

	write_message(level, message, NULL);
}

void log_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_formatted("", format, args);
	va_end(args);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_formatted("warning: ", format, args);
	va_end(args);
}

int log_error(struct error *err)
{
	int status = err->exit_status;

	write_message("error: ", err->message, err->hint);
	error_free(err);
	return status;
}

void log_error_as_warning(struct error *err)
{
	write_message("warning: ", err->message, err->hint);
	error_free(err);
}
