#include "daemon/ledger.h"

#include "lib/base/lock.h"

struct loss_entry {
	struct {
		int32_t event, cpu, cause;
	} key;
	uint64_t count;
};

struct gain_entry {
	int32_t key; /* the event */
	struct event_gain gain;
};

void ledger_init(struct ledger *ledger)
{
	*ledger = (struct ledger){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .losses = TABLE_OF(struct loss_entry),
				   .gains = TABLE_OF(struct gain_entry) };
}

void ledger_free(struct ledger *ledger)
{
	table_free(&ledger->losses);
	table_free(&ledger->gains);
}

void ledger_add_loss(struct ledger *ledger, int event, int cpu, enum loss_cause cause,
		     uint64_t count)
{
	struct loss_entry wanted = { .key = { event, cpu, cause } };

	if (!count)
		return;
	LOCK_SCOPE(&ledger->lock);
	((struct loss_entry *)table_insert(&ledger->losses, &wanted.key, NULL))->count += count;
	ledger->totals[cause] += count;
}

void ledger_add_gain(struct ledger *ledger, int event, const struct event_gain *gain)
{
	LOCK_SCOPE(&ledger->lock);
	struct gain_entry *entry = table_insert(&ledger->gains, &event, NULL);

	entry->gain.value += gain->value;
	entry->gain.enabled += gain->enabled;
	entry->gain.running += gain->running;
}

bool ledger_has_losses(struct ledger *ledger)
{
	LOCK_SCOPE(&ledger->lock);
	return ledger->losses.count;
}

void ledger_totals(struct ledger *ledger, uint64_t ret[LOSS_CAUSE_LIMIT])
{
	LOCK_SCOPE(&ledger->lock);
	memcpy(ret, ledger->totals, sizeof(ledger->totals));
}

void ledger_move_to(struct ledger *ledger, struct batch *batch, uint32_t first_event)
{
	uint32_t id = batch->sizes.rows[STORE_BATCHES];

	LOCK_SCOPE(&ledger->lock);
	table_for_each(struct gain_entry, entry, &ledger->gains)
		batch_add(batch, STORE_EVENT_TIMES,
			  &(struct event_time_row){ id, first_event + (uint32_t)entry->key,
						    entry->gain.enabled, entry->gain.running,
						    entry->gain.value });
	table_for_each(struct loss_entry, entry, &ledger->losses) {
		uint32_t event =
			entry->key.event < 0 ? 0 : first_event + (uint32_t)entry->key.event;

		batch_add(batch, STORE_LOSSES,
			  &(struct loss_row){ id, event, entry->key.cpu, (uint32_t)entry->key.cause,
					      entry->count });
	}
	ledger_free(ledger);
}
