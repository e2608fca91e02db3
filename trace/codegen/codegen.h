/*
 * Turns handlers into eBPF.  Every program is made twice: first to learn how large the maps must
 * be, and again when they exist.  Not locked.
 */
#ifndef SONDE_TRACE_CODEGEN_H
#define SONDE_TRACE_CODEGEN_H

#include "lib/base/strset.h"
#include "lib/bpf/assembler.h"
#include "trace/codegen/kernel_types.h"
#include "trace/codegen/layout.h"

struct marked_program {
	const char *path;
	uint64_t inode, size;
};

struct constant {
	uint32_t offset, size; /* in the shared map */
};

/* What all the programs of one script have in common. */
struct build {
	const struct script *script;
	uint32_t text_size; /* MAXSTRINGLEN, rounded up to 8 */
	struct home *homes; /* one for each global */
	uint32_t largest_cell;
	struct kernel_types types;	      /* read only if a probe on processes needs them */
	uint64_t namespace_device, namespace; /* of process ids; 0 for the initial one */
	VEC(struct marked_program) programs;
	unsigned area_count;
	uint32_t timings;     /* in the shared map, one for each probe; 0 if they are not timed */
	bool sends_returns;   /* struct probed_calls comes before each user stack */
	uint64_t handle_mark; /* random, so that no traced text can pass for a handle; 0 if none is
				 made */

	/* These grow as programs are made. */
	VEC(struct note) notes;
	struct strset constants;
	VEC(struct constant) constant_places;
	uint32_t constants_end, shared_size, area_size;
	uint32_t frames_end; /* in an area; the frames that recursion saves come after it */
	uint32_t saved_size;
	bool follows_processes; /* sonde must know their mappings */
	bool names_symbols;	/* the kernel is asked to, with symbol_format */

	/* Descriptors, once the maps exist. */
	int shared, areas, ring, marks, symbol_format;
};

/* The script outlives build.  Release it with build_free(), after an error too. */
struct error *build_init(struct build *build, const struct script *script);
void build_free(struct build *build);

/* Before any program is made. */
void build_time_probes(struct build *build);

/* Part of build_init(): finds where handles can go, and refuses a script that would cut one up. */
struct error *build_trace_handles(struct build *build);

/* The mark of the processes that run one of build->programs. */
unsigned build_program_mark(const struct build *build, const char *path);

/* One handler at one site. */
struct hook {
	const struct probe *probe;
	unsigned site;
	uint64_t selector;
};

static inline const struct site *hook_site(const struct hook *hook)
{
	return &hook->probe->sites[hook->site];
}

enum program_kind {
	PROGRAM_PERF,
	PROGRAM_TRACEPOINT,
	PROGRAM_RECORD, /* for D: gets a tracepoint's record.  The site's offset is the event's id.
			 */
	PROGRAM_KPROBE, /* the selector is the attachment's cookie */
	PROGRAM_UPROBE, /* the selector is the offset in the file */
	PROGRAM_FORK,	/* these three run the handlers of process.begin and its like */
	PROGRAM_EXEC,
	PROGRAM_EXIT,
};

/* What one program does. */
struct program {
	enum program_kind kind;
	const struct hook *hooks; /* by selector, and then in the script's order */
	size_t hook_count;
};

static inline bool program_has_one_site(const struct program *program)
{
	return program->hooks[0].selector == program->hooks[program->hook_count - 1].selector;
}

/* The caller destroys *ret. */
struct error *codegen_program(struct build *build, const struct program *program,
			      struct ebpf **ret);

/* The program that keeps the process marks true, for PROGRAM_FORK or PROGRAM_EXEC. */
struct ebpf *codegen_marker(struct build *build, enum program_kind kind);

#endif
