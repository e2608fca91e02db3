/*
 * One run of recording into a folder's current session: what sonded, record and top all use.
 * It has threads and a worker process of its own.  The calls are for the main thread.
 */
#ifndef SONDE_COLLECTOR_H
#define SONDE_COLLECTOR_H

#include "daemon/settings.h"
#include "lib/store/loss.h"

struct collector_totals {
	uint64_t samples, stacks_cut;
	uint64_t losses[LOSS_CAUSE_LIMIT];
};

struct collector;

/*
 * Opens the events, which is what usually fails, and changes nothing on disk.  Borrows settings,
 * which have at least one event.  The caller releases *ret with collector_close().
 */
struct error *collector_open(const struct collector_settings *settings, struct collector **ret);

/* Whether the kernel is left out for lack of privilege. */
bool collector_is_user_only(const struct collector *collector);

/* For replays: where records can be taken from, and the rings, borrowed, to drain in its place. */
struct ring_set;
struct sampler *collector_sampler(struct collector *collector);
void collector_replace_rings(struct collector *collector, struct ring_set *rings);

/* Starts sampling into the folder, whose lock the caller holds.  A command can be released then. */
struct error *collector_start(struct collector *collector, const char *folder);

/* The rest are for one that has started. */

/* Returns when every sample that has been taken is in the session. */
struct error *collector_flush(struct collector *collector);

/* The same, but it ends the sampling first.  After an error it may be called again. */
struct error *collector_finish(struct collector *collector);

/* Why the session cannot be written at present, or NULL. */
struct error *collector_failure(struct collector *collector);

/* As of the latest batch. */
struct collector_totals collector_totals(struct collector *collector);

/* Waits for the copies of images.  Samples that were not flushed are dropped.  Accepts NULL. */
void collector_close(struct collector *collector);
DEFINE_CLEANUP(struct collector *, collector_close)

#endif
