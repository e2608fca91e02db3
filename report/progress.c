#include "report/progress.h"

#include "lib/base/alloc.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/quote.h"

#define ERASE_LINE "\033[K"
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

struct progress progress_start(void)
{
	bool terminal = isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "", "dumb");

	return (struct progress){ .due = terminal ? clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND : 0 };
}

void progress_show(struct progress *progress, const char *format, ...)
{
	va_list args;

	if (!progress->due || clock_ns(CLOCK_MONOTONIC) < progress->due)
		return;
	va_start(args, format);
	_cleanup_free_ char *text = xvformat(format, args);
	va_end(args);

	/* The cursor goes back to the margin, so that a warning takes the line's place. */
	_cleanup_free_ char *quoted = quoted_for_terminal(text);
	fprintf(stderr, NO_WRAP "%s..." ERASE_LINE WRAP "\r", quoted);
	progress->shown = true;
	progress->due = clock_ns(CLOCK_MONOTONIC) + 100 * NS_PER_MS;
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs(ERASE_LINE, stderr);
	progress->shown = false;
}
