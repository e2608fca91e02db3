/* A JIT's perf map, which is read when half written and again when whole. */
#include "tests/fuzz/fuzz.h"

#include "daemon/worker/jit.h"
#include "lib/base/clock.h"

struct map_host {
	struct host host;
	const uint8_t *data;
	size_t size;
};

static int answer(struct host *host, const struct host_request *request, int given_fd)
{
	const struct map_host *map = (const struct map_host *)host;

	return request->question == HOST_JIT_MAP ? memory_file(map->data, map->size) : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct map_host map = { { .ask = answer }, data, size / 2 };
	struct process process = { .pid = 1 };
	struct tally tally;

	addrspace_map(&process.space, &(struct mapping){ .start = 0, .end = UINT64_MAX });
	tally_init(&tally, &(struct worker_setup){ .run = 1, .slice_length = 1 });

	struct jit *jit = jit_create(&map.host, &tally, &(struct thread){ .process = &process });
	for (int64_t second = 1; second <= 2; second++, map.size = size)
		for (uint64_t address = 0x1000; address < 0x1400; address += 0x48)
			jit_frame(jit, &process, address, second * NS_PER_SECOND);
	jit_destroy(jit);
	tally_free(&tally);
	addrspace_free(&process.space);
	return 0;
}
