/*
 * One CPU model's events and unit masks, from libpfm4, which cpu_model_open() loads.
 * Strings are libpfm4's and never expire.  For the main thread only.
 */
#ifndef SONDE_CPU_MODEL_H
#define SONDE_CPU_MODEL_H

#include "events/event.h"

struct cpu_model {
	const char *name; /* as --cpu-type takes it; NULL for a CPU that libpfm4 does not know */
	const char *description;
	int first_event; /* -1 if it has none */
	int counters;
};

struct model_mask {
	const char *name, *description;
	uint8_t value;
	bool plain; /* the value is all of it, so a number can stand for it */
};

struct model_event {
	const char *name, *description;
	uint64_t code;
	bool precise;
	VEC(struct model_mask) masks;	/* the caller frees this array */
	bool has_default;		/* it can be used without naming a mask */
	struct model_mask default_mask; /* its name is NULL where libpfm4 chooses */
};

/* cpu_type is libpfm4's name or OProfile's, or NULL for this machine's CPU. */
struct error *cpu_model_open(const char *cpu_type, struct cpu_model *ret);

/* Declares index for each event in turn. */
#define cpu_model_for_each(index, model)                                                           \
	for (int index = (model)->first_event; index >= 0; index = cpu_model_next(index))

int cpu_model_next(int index);
const char *cpu_model_event_name(int index);

/* The event's number in the vendor's manual: its config without a unit mask or settings. */
uint64_t cpu_model_event_code(const struct cpu_model *model, const struct perf_event_attr *attr);

void model_event_load(const struct cpu_model *model, int index, struct model_event *ret);
void model_event_free(struct model_event *event);

/*
 * Sets the type and configs of *ret.  masks has libpfm4's names with colons between them, or is
 * NULL for the default.  Returns NULL, or libpfm4's reason for refusing.
 */
const char *model_event_encode(const struct cpu_model *model, const struct model_event *event,
			       const char *masks, struct perf_event_attr *ret);

/* The fields of an x86 event select register, beyond the event's code. */
static inline uint8_t config_unit_mask(uint64_t config)
{
	return (config >> 8) & 0xff;
}

static inline uint32_t config_extra_bits(uint64_t config)
{
	return config & 0xffff0000; /* edge, any thread, invert and the counter mask */
}

#endif
