/* Which events are counted: the defaults, and what the user's privileges leave of them. */
#ifndef SONDE_COUNT_CHOICE_H
#define SONDE_COUNT_CHOICE_H

#include "events/event.h"

/* These say on standard error what they leave out. */

/* Appends those of the usual set that this machine has. */
struct error *count_choose_usual(event_vec *events);

/* Appends cycles, or else cpu-clock, as ocount does. */
struct error *count_choose_cycles(event_vec *events);

/*
 * Where the kernel may not be watched, narrows events to user code and adds ":u" to their labels.
 * One that fires only in the kernel is an error, since it would read as zero.
 */
struct error *count_fit_privileges(event_vec *events);

/* Warns of kernel and user flags that would make a count other than its label says. */
void count_warn_of_idle_flags(const event_vec *events);

#endif
