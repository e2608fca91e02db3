#include "lib/bpf/map.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "lib/base/alloc.h"
#include "lib/base/cpuset.h"
#include "lib/bpf/program.h"

struct error *ebpf_map_create(const struct ebpf_map_spec *spec, struct ebpf_map *ret)
{
	struct bpf_map_create_opts options = { .sz = sizeof(options), .map_flags = spec->flags };
	char name[BPF_OBJ_NAME_LEN];

	ebpf_object_name(spec->name, name);
	_cleanup_close_ int fd = bpf_map_create(spec->type, name, spec->key_size, spec->value_size,
						spec->max_entries, &options);
	if (fd < 0)
		return ebpf_explain(error_os(-fd, "cannot create the eBPF map '%s'", spec->name));

	struct ebpf_map map = { .is_open = true };
	if (spec->flags & BPF_F_MMAPABLE) {
		map.memory_size = ALIGN_UP(spec->value_size, 8) * spec->max_entries;
		map.memory = mmap(NULL, map.memory_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (map.memory == MAP_FAILED)
			return error_os(errno, "cannot map the eBPF map '%s'", spec->name);
	}
	map.fd = take_fd(&fd);
	*ret = map;
	return NULL;
}

struct error *ebpf_map_create_shared(const char *name, uint32_t size, struct ebpf_map *ret)
{
	struct ebpf_map_spec spec = {
		.name = name,
		.type = BPF_MAP_TYPE_ARRAY,
		.key_size = sizeof(uint32_t),
		.value_size = size,
		.max_entries = 1,
		.flags = BPF_F_MMAPABLE,
	};

	return ebpf_map_create(&spec, ret);
}

struct error *ebpf_map_create_outputs(const char *name, struct ebpf_map *ret)
{
	struct ebpf_map_spec spec = {
		name, BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(uint32_t), sizeof(uint32_t), 0, 0
	};
	struct cpuset possible;

	struct error *err = cpuset_of_system("possible", &possible);
	if (err)
		return err;
	cpuset_for_each(cpu, &possible)
		spec.max_entries = (uint32_t)cpu + 1;
	return ebpf_map_create(&spec, ret);
}

void ebpf_map_close(struct ebpf_map *map)
{
	if (map->memory)
		munmap(map->memory, map->memory_size);
	if (map->is_open)
		close(map->fd);
	*map = (struct ebpf_map){ 0 };
}

struct ebpf_ring {
	struct ebpf_map map;
	struct ring_buffer *buffer;
	ebpf_ring_reader *reader;
	void *context;
};

static int pass_record(void *context, void *record, size_t size)
{
	struct ebpf_ring *ring = context;

	return ring->reader(ring->context, record, size) ? 0 : -EINTR;
}

struct error *ebpf_ring_create(const char *name, size_t size, ebpf_ring_reader *reader,
			       void *context, struct ebpf_ring **ret)
{
	_cleanup_(ebpf_ring_destroyp) struct ebpf_ring *ring = xcalloc(1, sizeof(*ring));
	struct ebpf_map_spec spec = {
		.name = name,
		.type = BPF_MAP_TYPE_RINGBUF,
		.max_entries = (uint32_t)getpagesize(),
	};

	while (spec.max_entries < MIN(size, MIB(1024)))
		spec.max_entries *= 2;
	struct error *err = ebpf_map_create(&spec, &ring->map);
	if (err)
		return err;
	ring->reader = reader;
	ring->context = context;
	ring->buffer = ring_buffer__new(ring->map.fd, pass_record, ring, NULL);
	if (!ring->buffer)
		return error_os(errno, "cannot map the eBPF ring buffer '%s'", name);
	*ret = take_ptr(ring);
	return NULL;
}

void ebpf_ring_destroy(struct ebpf_ring *ring)
{
	if (!ring)
		return;
	ring_buffer__free(ring->buffer);
	ebpf_map_close(&ring->map);
	free(ring);
}

int ebpf_ring_fd(const struct ebpf_ring *ring)
{
	return ring->map.fd;
}

bool ebpf_ring_drain(struct ebpf_ring *ring)
{
	return ring_buffer__consume(ring->buffer) >= 0;
}
