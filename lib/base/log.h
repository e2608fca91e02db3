/*
 * Messages for people, on standard error.  Control characters in them are shown, not obeyed.
 * Any thread may log; the two settings are made before other threads start.
 */
#ifndef SONDE_LOG_H
#define SONDE_LOG_H

#include "lib/base/error.h"

/* The word that starts each line; "sonde" until set.  Borrowed for the life of the process. */
void log_set_program(const char *name);
const char *log_program(void);

/* Starts each line with the date and time, as a log file needs. */
void log_enable_timestamps(void);

void log_note(const char *format, ...) _printf_(1, 2);
void log_warning(const char *format, ...) _printf_(1, 2);

/* These print err with its remedy and free it.  log_error() returns the status to exit with. */
int log_error(struct error *err);
void log_error_as_warning(struct error *err);

#endif
