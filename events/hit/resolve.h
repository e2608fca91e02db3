/* Makes the plans of probe events.  It reads ELF and DWARF, so it is not for the daemon. */
#ifndef SONDE_HIT_RESOLVE_H
#define SONDE_HIT_RESOLVE_H

#include "events/event.h"

/*
 * Gives each probe in the list its plan, and a spec that holds in any folder.  A glob of
 * tracepoints becomes one event for each.  It sets no probe, but fails if none could be set.
 */
struct error *hit_resolve_events(event_vec *events);

#endif
