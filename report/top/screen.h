/* The live view: hot functions and their callers, on the terminal.  For the main thread only. */
#ifndef SONDE_SCREEN_H
#define SONDE_SCREEN_H

#include "report/profile.h"

struct top_screen;

/*
 * Shows the last window nanoseconds of profile, which is borrowed and may be empty yet.  The caller
 * releases *ret with top_screen_close(), which accepts NULL and gives the terminal back.
 */
struct error *top_screen_open(struct profile *profile, int64_t window, struct top_screen **ret);
void top_screen_close(struct top_screen *screen);
DEFINE_CLEANUP(struct top_screen *, top_screen_close)

/* Takes the samples out of the profile, and draws.  Call it each time that the profile grew. */
void top_screen_update(struct top_screen *screen);

/* Acts on the keys that are waiting, and on a resize.  False if the user asked to quit. */
bool top_screen_read_keys(struct top_screen *screen);

#endif
