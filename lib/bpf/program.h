/*
 * Loads eBPF programs and attaches them.  The caller closes each descriptor that it gets; closing
 * a link detaches.  Nothing outlives the process.
 */
#ifndef SONDE_BPF_PROGRAM_H
#define SONDE_BPF_PROGRAM_H

#include "lib/bpf/assembler.h"

struct ebpf_program_spec {
	const char *name;
	enum bpf_prog_type type; /* KPROBE (uprobes too), TRACEPOINT, RAW_TRACEPOINT, PERF_EVENT */
	enum bpf_attach_type attach_type; /* 0 unless the kind of link needs one */
	uint32_t flags;
	bool *refused;		/* set if the verifier refuses; may be NULL */
	uint32_t attach_btf_id; /* for an iterator */
};

/*
 * Links and loads.  errnum is EPERM without the privilege, and E2BIG for a program that is too
 * large or too complex.  With SONDE_BPF_LOG set, a refusal's log also goes to standard error.
 */
struct error *ebpf_program_load(const struct ebpf *code, const struct ebpf_program_spec *spec,
				int *ret_fd);

/* The program runs for every process.  Its context is the tracepoint's arguments, 8 bytes each. */
struct error *ebpf_attach_raw_tracepoint(int program_fd, const char *name, int *ret_link);

/*
 * Attaches to an open perf event, and leaves it enabled or disabled as it is.  On a kprobe or a
 * tracepoint the program runs on every CPU and for every process, whatever the event was opened
 * for.  bpf_get_attach_cookie() gives it cookie.  The link keeps the event open.
 */
struct error *ebpf_attach_perf_event(int program_fd, int perf_fd, uint64_t cookie, int *ret_link);

/* How often the kernel skipped the program because another was running on that CPU. */
uint64_t ebpf_program_misses(int program_fd);

/* Adds the remedy to the error of a bpf() call, by its errnum.  Returns err. */
struct error *ebpf_explain(struct error *err);

/* The same in one clause, for a note on something that one can do without.  Borrowed from err. */
static inline const char *ebpf_brief_cause(const struct error *err)
{
	return err->errnum == EPERM ? "that needs root, or CAP_BPF with CAP_PERFMON" : err->message;
}

/* name as the kernel accepts it for a map or a program. */
void ebpf_object_name(const char *name, char ret[BPF_OBJ_NAME_LEN]);

#endif
