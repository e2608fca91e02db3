#include "events/generic.h"

#include "events/spec.h"

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define CACHE(cache, operation, result)                                                            \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                                          \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 |                      \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* clang-format off */
#define CACHE_PAIR(name, cache, operation, one, many, what) \
	{ name "-" many, NULL, CACHE(cache, operation, ACCESS), many " that look in " what }, \
	{ name "-" one "-misses", NULL, CACHE(cache, operation, MISS), many " that miss " what }
#define LOADS(name, cache, what) CACHE_PAIR(name, cache, READ, "load", "loads", what)
#define STORES(name, cache, what) CACHE_PAIR(name, cache, WRITE, "store", "stores", what)
#define PREFETCHES(name, cache, what) \
	CACHE_PAIR(name, cache, PREFETCH, "prefetch", "prefetches", what)
#define ALL_ACCESSES(...) LOADS(__VA_ARGS__), STORES(__VA_ARGS__), PREFETCHES(__VA_ARGS__)
/* clang-format on */

const struct generic_event generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles when not halted" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "cache accesses, on most CPUs at the last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES),
	  "cache misses, on most CPUs at the last level" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branches mispredicted" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles stalled while fetching and decoding" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles stalled while executing" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES),
	  "cycles at a fixed rate, whatever the clock speed" },

	ALL_ACCESSES("L1-dcache", L1D, "the level 1 data cache"),
	LOADS("L1-icache", L1I, "the level 1 instruction cache"),
	PREFETCHES("L1-icache", L1I, "the level 1 instruction cache"),
	ALL_ACCESSES("LLC", LL, "the last-level cache"),
	ALL_ACCESSES("dTLB", DTLB, "the data TLB"),
	LOADS("iTLB", ITLB, "the instruction TLB"),
	LOADS("branch", BPU, "the branch predictor"),
	ALL_ACCESSES("node", NODE, "this NUMA node's memory"),

	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "CPU time, by a timer" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "CPU time, by the task's own clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for a disk" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "switches to another task" },
	{ "off-cpu", "offcpu", SOFTWARE(CONTEXT_SWITCHES), "time spent blocked" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES),
	  "switches to a task of another cgroup" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "unaligned accesses that the kernel completed" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "instructions that the kernel emulated" },
	{ 0 },
};

const struct generic_event *generic_event_find(const char *name)
{
	for (const struct generic_event *row = generic_events; row->name; row++)
		if (event_names_equal(name, row->name) ||
		    (row->alias && event_names_equal(name, row->alias)))
			return row;
	return NULL;
}

bool generic_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
