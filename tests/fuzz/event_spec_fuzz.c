/* Event specs, probes among them. */
#include "tests/fuzz/fuzz.h"

#include "events/hit/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct event_machine machine = { .cpu_type = "core" };
	_cleanup_free_ char *text = xmemdup0(data, size);
	_cleanup_(hit_spec_free) struct hit_spec probe = { 0 };
	_cleanup_(event_vec_free) event_vec events = { 0 }, counted = { 0 };

	if (hit_spec_length(text))
		accepted(hit_spec_parse(text, &probe));
	accepted(event_vec_parse_for(&machine, &counted, text, EVENT_COUNTED_OCOUNT));
	if (!accepted(event_vec_parse_for(&machine, &events, text, EVENT_SAMPLED)))
		return 0;

	/* The daemon gets its events as this text. */
	vec_for_each(event, &events) {
		_cleanup_(event_vec_free) event_vec again = { 0 };

		assert(accepted(event_vec_parse_for(&machine, &again, event->spec, EVENT_SAMPLED)));
		assert(again.count == 1 && again.items[0].period == event->period);
	}
	return 0;
}
