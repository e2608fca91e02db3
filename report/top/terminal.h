/*
 * Takes over the terminal with ncurses.  Meanwhile, what goes to standard error is held back, since
 * it would spoil the screen.  For the main thread only.
 */
#ifndef SONDE_TERMINAL_H
#define SONDE_TERMINAL_H

#include "lib/base/error.h"

struct terminal;

/* Fails, with the remedy, unless standard input and output are a terminal. */
struct error *terminal_check(void);

/* terminal_close() accepts NULL, gives the terminal back, and prints what was held. */
struct error *terminal_open(struct terminal **ret);
void terminal_close(struct terminal *terminal);

bool terminal_holds_messages(const struct terminal *terminal);

/* Draws text, which is not trusted, in exactly so many columns from the cursor on. */
void terminal_draw_text(const char *text, int columns);

#endif
