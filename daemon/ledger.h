/* Losses and event times on their way to the session.  Safe in any thread. */
#ifndef SONDE_LEDGER_H
#define SONDE_LEDGER_H

#include <pthread.h>

#include "lib/base/table.h"
#include "lib/store/batch.h"

/* In place of an event's index or a CPU. */
enum {
	LEDGER_UNKNOWN = -1
};

struct event_gain {
	uint64_t value, enabled, running;
};

struct ledger {
	pthread_mutex_t lock;
	struct table losses, gains;
	uint64_t totals[LOSS_CAUSE_LIMIT];
};

void ledger_init(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

void ledger_add_loss(struct ledger *ledger, int event, int cpu, enum loss_cause cause,
		     uint64_t count);
void ledger_add_gain(struct ledger *ledger, int event, const struct event_gain *gain);

bool ledger_has_losses(struct ledger *ledger);

/* Every loss so far, by cause. */
void ledger_totals(struct ledger *ledger, uint64_t ret[LOSS_CAUSE_LIMIT]);

/* Moves what has gathered into rows of the batch that batch has last. */
void ledger_move_to(struct ledger *ledger, struct batch *batch, uint32_t first_event);

#endif
