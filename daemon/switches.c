#include "daemon/switches.h"

#include "events/off_cpu.h"

void switches_init(struct switches *switches, const struct sampler *sampler, struct ledger *ledger)
{
	const struct event *event = off_cpu_among(&sampler->settings->events);

	*switches = (struct switches){ .sampler = sampler, .ledger = ledger };
	if (!event)
		return;
	switches->event = (int)(event - sampler->settings->events.items);
	switches->made = xmalloc(RECORD_LARGEST);
	switches->stacks = xcalloc(sampler->rings.cpu_count, sizeof(struct sample_record *));
	for (size_t place = 0; place < sampler->rings.cpu_count; place++)
		switches->stacks[place] = xcalloc(1, RECORD_LARGEST);
}

void switches_free(struct switches *switches)
{
	for (size_t place = 0; switches->stacks && place < switches->sampler->rings.cpu_count;
	     place++)
		free(switches->stacks[place]);
	free(take_ptr(switches->stacks));
	free(take_ptr(switches->made));
}

/* The switch has its own ring, so the time is known even if the stack was lost. */
static const struct record *make_wait(struct switches *switches, int cpu,
				      struct sample_record *stack)
{
	const struct record *blocking = switches->made;

	if (stack->head.kind != RECORD_SAMPLE || stack->head.tid != blocking->tid) {
		ledger_add_loss(switches->ledger, switches->event, cpu, LOSS_WAIT_STACKS, 1);
		*stack = (struct sample_record){ .head = *blocking, .mode = SAMPLE_LOST };
		stack->head.size = sizeof(*stack);
	}
	stack->head.kind = RECORD_WAIT;
	stack->head.time = blocking->time;
	stack->event = (uint32_t)switches->event;
	stack->cpu = (uint32_t)cpu;
	return &stack->head;
}

const struct record *switches_take(struct switches *switches, const struct ring *ring,
				   const struct perf_event_header *raw, size_t most_stack)
{
	const struct sampler *sampler = switches->sampler;
	struct sample_record *stack = switches->stacks[ring_set_place_of(&sampler->rings, ring)];
	const struct record *made = switches->made;

	if (ring_set_use_of(&sampler->rings, ring) == RING_FOR_WAITS) {
		if (raw->type != PERF_RECORD_SAMPLE || !most_stack ||
		    !record_decode_sample(raw, &sampler->layouts[switches->event], most_stack,
					  stack))
			stack->head.kind = 0;
		return NULL;
	}
	if (raw->type == PERF_RECORD_LOST) {
		switches->has_gap = true;
		if (!sampler->counts_losses)
			ledger_add_loss(switches->ledger, LEDGER_UNKNOWN, ring->cpu,
					LOSS_SWITCH_RECORDS, ((const uint64_t *)raw)[2]);
	}
	/* No id is the idle task, a thread of another pid namespace, or one that has gone. */
	if (!record_decode_other(raw, switches->made) || (int32_t)made->pid <= 0 ||
	    (int32_t)made->tid <= 0)
		return NULL;
	if (made->kind == RECORD_BLOCKED)
		return make_wait(switches, ring->cpu, stack);
	stack->head.kind = 0;
	return made;
}

void switches_drop(struct switches *switches, int cpu)
{
	ledger_add_loss(switches->ledger, LEDGER_UNKNOWN, cpu, LOSS_SWITCH_RECORDS, 1);
	switches->has_gap = true;
}
