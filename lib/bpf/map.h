/*
 * eBPF maps.  Elements are read and written with libbpf's bpf_map_lookup_elem() and its like, on
 * the descriptor.  One thread owns a map or a ring.
 */
#ifndef SONDE_BPF_MAP_H
#define SONDE_BPF_MAP_H

#include <bpf/bpf.h>

#include "lib/base/error.h"

struct ebpf_map_spec {
	const char *name; /* for messages and bpftool; borrowed during the call */
	enum bpf_map_type type;
	uint32_t key_size, value_size, max_entries;
	uint32_t flags; /* with BPF_F_MMAPABLE, an array is also mapped into memory */
};

/* A zeroed one is no map. */
struct ebpf_map {
	bool is_open;
	int fd;
	void *memory; /* a mapped array's values, each rounded up to 8 bytes; or NULL */
	size_t memory_size;
};

struct error *ebpf_map_create(const struct ebpf_map_spec *spec, struct ebpf_map *ret);

/* size zeroed bytes that programs reach by ebpf_mov_map_value(), and the caller at ret->memory. */
struct error *ebpf_map_create_shared(const char *name, uint32_t size, struct ebpf_map *ret);

/* For bpf_perf_event_output(), with a place for each possible CPU. */
struct error *ebpf_map_create_outputs(const char *name, struct ebpf_map *ret);

void ebpf_map_close(struct ebpf_map *map);

/* One ring buffer for all CPUs.  Records come in the order in which they were reserved. */
struct ebpf_ring;

/* record is 8-byte aligned and valid during the call.  False makes ebpf_ring_drain() return. */
typedef bool ebpf_ring_reader(void *context, const void *record, size_t size);

/* size is rounded up to a power of two and to a page.  ebpf_ring_destroy() accepts NULL. */
struct error *ebpf_ring_create(const char *name, size_t size, ebpf_ring_reader *reader,
			       void *context, struct ebpf_ring **ret);
void ebpf_ring_destroy(struct ebpf_ring *ring);
DEFINE_CLEANUP(struct ebpf_ring *, ebpf_ring_destroy)

/* For ebpf_mov_map(), and for poll(), which finds it readable while records wait. */
int ebpf_ring_fd(const struct ebpf_ring *ring);

/* Reads until the ring is empty, which gives true, or until the reader asks for a pause. */
bool ebpf_ring_drain(struct ebpf_ring *ring);

#endif
