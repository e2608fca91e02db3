#include "daemon/attrs.h"

#include "events/off_cpu.h"
#include "lib/unwind/arch.h"

struct sample_layout attrs_layout(const struct sampler *sampler, const struct event *event)
{
	struct sample_layout layout = { RECORD_SAMPLE_BASICS,
					(uint8_t)__builtin_popcountll(arch_sampled_registers) };

	/* With a period in its samples, a software event ignores its count and fires every time. */
	if (!collector_settings_period(sampler->settings, event))
		layout.sample_type |= PERF_SAMPLE_PERIOD;
	/* Without a period, a tracepoint that counts many at once is sampled for each. */
	if (event->is_probe)
		layout.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	if (sampler->settings->max_depth)
		layout.sample_type |=
			PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	/* Where a thread waits is told by the callers of the scheduler. */
	if (event_is_off_cpu(event))
		layout.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (sampler->has_cgroup_ids)
		layout.sample_type |= PERF_SAMPLE_CGROUP;
	return layout;
}

struct sample_layout attrs_note_layout(enum encoding_role role)
{
	uint64_t contents = role == ENCODING_CALLS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER
						   : PERF_SAMPLE_RAW;

	if (role == ENCODING_WAKINGS)
		contents |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	return (struct sample_layout){ RECORD_SAMPLE_BASICS | contents,
				       (uint8_t)__builtin_popcountll(arch_sampled_registers) };
}

struct perf_event_attr attrs_for_notes(const struct event_encoding *encoding)
{
	struct perf_event_attr attr = encoding->attr;

	attr.sample_type = attrs_note_layout(encoding->role).sample_type;
	record_prepare_event(&attr);
	attr.sample_period = 1;
	if (encoding->role == ENCODING_CALLS) {
		attr.sample_regs_user = arch_sampled_registers;
		attr.sample_stack_user = sizeof(uint64_t);
	}
	return attr;
}

struct perf_event_attr attrs_for_processes(const struct sampler *sampler)
{
	struct perf_event_attr attr = record_dummy_event();

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
	attr.ksymbol = sampler->has_kernel_symbols;
	armed_probes_follow_forks(sampler->probes, &attr);
	return attr;
}

struct perf_event_attr attrs_for_switches(void)
{
	struct perf_event_attr attr = record_dummy_event();

	attr.context_switch = true;
	return attr;
}

struct perf_event_attr attrs_for_output(const struct sampler *sampler, enum encoding_role role)
{
	struct perf_event_attr attr = attrs_for_notes(&(struct event_encoding){
		.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT },
		.role = role });

	attr.disabled = false;
	if (role == ENCODING_WAKINGS) {
		attr.sample_regs_user = arch_sampled_registers;
		/* Half a wait's, whose ring it shares. */
		attr.sample_stack_user = sampler->rings.burst_stack_size / 16 * 8;
	}
	return attr;
}

struct perf_event_attr attrs_for_samples(const struct sampler *sampler, int index,
					 const struct event_encoding *encoding)
{
	const struct event *event = &sampler->settings->events.items[index];
	uint64_t period = collector_settings_period(sampler->settings, event);
	struct perf_event_attr attr = encoding->attr;

	attr.sample_type = sampler->layouts[index].sample_type;
	record_prepare_event(&attr);
	attr.freq = !period;
	attr.sample_period = period ?: sampler->frequency;
	if (sampler->user_only && event->user)
		attr.exclude_kernel = attr.exclude_hv = true;
	if (sampler->settings->max_depth) {
		attr.sample_regs_user = arch_sampled_registers;
		attr.sample_stack_user = event->is_probe || event_is_off_cpu(event)
						 ? sampler->rings.burst_stack_size
						 : sampler->rings.stack_size;
		attr.exclude_callchain_kernel = attr.exclude_kernel;
	}
	return attr;
}
