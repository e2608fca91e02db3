/* One line on a terminal that says what a slow report is doing.  A zeroed one shows nothing. */
#ifndef SONDE_PROGRESS_H
#define SONDE_PROGRESS_H

#include "lib/base/macros.h"

struct progress {
	int64_t due; /* of the next line, on CLOCK_MONOTONIC; 0 if there is no terminal */
	bool shown;
};

/* The first line comes a second from now, and only if standard error is a terminal. */
struct progress progress_start(void);

/* Cheap unless a line is due. */
void progress_show(struct progress *progress, const char *format, ...) _printf_(2, 3);

/* Erases the line. */
void progress_end(struct progress *progress);

#endif
