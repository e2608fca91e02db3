/*
 * The privileged part of Python frames: an eBPF program on the sampling events, and the list of
 * processes that it reads.  python_reader_answer() may be called beside the rest, from any thread.
 */
#ifndef SONDE_PYTHON_READER_H
#define SONDE_PYTHON_READER_H

#include "daemon/host.h"
#include "daemon/ring_set.h"
#include "lib/bpf/assembler.h"

struct python_reader;

/*
 * NULL if these settings have no use for one.  A reader that the kernel refuses does nothing, and
 * says why only when a Python process turns up.  The other functions accept NULL.
 */
struct python_reader *python_reader_create(const struct collector_settings *settings);
void python_reader_destroy(struct python_reader *reader);

/* Whether the samples in such rings get notes.  If so, each CPU needs an output there. */
bool python_reader_serves(const struct python_reader *reader, enum ring_use use);

/* As python_walker_emit(), for a program on a tracepoint that writes to the rings for waits. */
void python_reader_emit_for_wakers(const struct python_reader *reader, struct ebpf *code);

/* These borrow fd, which is -1 with errno if it could not be opened.  A failure ends the reading.
 */
void python_reader_set_output(struct python_reader *reader, enum ring_use use, int cpu, int fd);
void python_reader_attach(struct python_reader *reader, enum ring_use use, int fd);

/* False unless that process is being read. */
bool python_reader_find(const struct python_reader *reader, uint32_t pid,
			struct python_process *ret);

/* For HOST_PYTHON, as struct host's ask(). */
int python_reader_answer(struct python_reader *reader, const struct host_request *request);

#endif
