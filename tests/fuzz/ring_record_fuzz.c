/* The kernel's ring records.  The first two bytes say how the event was opened. */
#include "tests/fuzz/fuzz.h"

#include "lib/ring/record.h"

static struct sample_layout layout_from(struct cursor *input)
{
	static const uint64_t parts[] = { PERF_SAMPLE_PERIOD,	  PERF_SAMPLE_CALLCHAIN,
					  PERF_SAMPLE_RAW,	  PERF_SAMPLE_REGS_USER,
					  PERF_SAMPLE_STACK_USER, PERF_SAMPLE_CGROUP };
	struct sample_layout layout = { .sample_type = RECORD_SAMPLE_BASICS };
	uint64_t chosen = cursor_unsigned(input, 1);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		layout.sample_type |= chosen >> i & 1 ? parts[i] : 0;
	layout.register_count = cursor_unsigned(input, 1) % 34;
	return layout;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size);
	const struct sample_layout layout = layout_from(&input);

	/* A ring hands on only records that are whole and aligned. */
	size = MIN(input.left, UINT16_MAX) & ~7U;
	if (input.failed || size < RECORD_SMALLEST)
		return 0;

	_cleanup_free_ struct perf_event_header *raw = xmalloc(size);
	_cleanup_free_ struct sample_record *sample = xmalloc(RECORD_LARGEST);
	memcpy(raw, data + 2, size);
	raw->size = (uint16_t)size;
	if (raw->type != PERF_RECORD_SAMPLE) {
		if (record_decode_other(raw, &sample->head))
			assert(sample->head.size % 8 == 0 && sample->head.size <= RECORD_LARGEST);
	} else if (record_decode_sample(raw, &layout, SIZE_MAX, sample)) {
		const char *end = (const char *)sample_stack(sample) + sample->stack_size;

		assert(sample->head.size % 8 == 0 && sample->head.size <= RECORD_LARGEST);
		assert(end <= (const char *)sample + sample->head.size);
	}
	return 0;
}
