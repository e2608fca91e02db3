/* Man pages, from the same tables as --help.  For the main thread. */
#ifndef SONDE_MAN_PAGE_H
#define SONDE_MAN_PAGE_H

#include "ctl/cli.h"

/* Writes sonde.1, and sonde-NAME.1 for each command, into folder. */
struct error *man_pages_write(const char *folder, const struct command *const *commands,
			      size_t count);

#endif
