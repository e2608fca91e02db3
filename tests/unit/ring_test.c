/* Rings in plain memory, and the processes that their records describe. */
#include "tests/unit/unit.h"

#include "lib/process/tasks.h"
#include "lib/ring/record.h"
#include "lib/ring/ring.h"

enum {
	RING_COUNT = 5,
	RING_BYTES = 4096,
};

struct fake_rings {
	struct ring rings[RING_COUNT];
	struct perf_event_mmap_page controls[RING_COUNT];
	uint64_t data[RING_COUNT][RING_BYTES / 8];
	uint64_t seed, written, visited;
	bool writes_meanwhile;
};

/* A sample whose every word, its time too, is its number.  False if the ring is full. */
static bool write_next(struct fake_rings *fake)
{
	size_t index = next_random(&fake->seed) % RING_COUNT,
	       words = 5 + next_random(&fake->seed) % 40;
	struct perf_event_mmap_page *control = &fake->controls[index];
	struct perf_event_header header = { PERF_RECORD_SAMPLE, 0, (uint16_t)(words * 8) };

	if (control->data_head + header.size - control->data_tail > RING_BYTES)
		return false;
	fake->written++;
	for (size_t i = 0; i < words; i++) {
		uint64_t *word =
			&fake->data[index][(control->data_head / 8 + i) % (RING_BYTES / 8)];

		memcpy(word, i ? (void *)&fake->written : &header, 8);
	}
	control->data_head += header.size;
	return true;
}

static void expect_next(void *context, const struct ring *ring,
			const struct perf_event_header *record)
{
	struct fake_rings *fake = context;

	fake->visited++;
	for (size_t i = 1; i < record->size / 8U; i++)
		assert_int_equal(((const uint64_t *)record)[i], fake->visited);
	if (fake->writes_meanwhile)
		write_next(fake);
}

static void records_come_whole_and_in_order_across_rings_and_their_ends(void **state)
{
	static struct fake_rings fake = { .seed = 1 };
	struct ring_merger merger = { 0 };

	for (size_t i = 0; i < RING_COUNT; i++)
		fake.rings[i] = (struct ring){ &fake.controls[i], (void *)fake.data[i], RING_BYTES,
					       .cpu = (int)i };
	for (int round = 0; round < 500; round++) {
		while (next_random(&fake.seed) % 60 && write_next(&fake))
			continue;

		uint64_t due = fake.written;
		fake.writes_meanwhile = round % 2;
		ring_merge(&merger, fake.rings, RING_COUNT, expect_next, &fake);
		assert_int_equal(fake.visited, due);
	}
	assert_in_range(fake.visited, 5000, UINT64_MAX);
	ring_merger_free(&merger);
}

static const struct sample_layout with_stacks = {
	RECORD_SAMPLE_BASICS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
		PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP,
	2,
};

static void a_sample_keeps_only_the_stack_that_is_in_use(void **state)
{
	uint64_t raw[] = { 0,  9,  0x1234, 7 | 8ULL << 32,
			   55, 1,  0xabc,  PERF_SAMPLE_REGS_ABI_64,
			   21, 22, 32,	   31,
			   32, 33, 34,	   24,
			   77 };
	_cleanup_free_ struct sample_record *sample = xmalloc(RECORD_LARGEST);

	memcpy(raw,
	       &(struct perf_event_header){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
					    sizeof(raw) },
	       8);
	assert_true(record_decode_sample((void *)raw, &with_stacks, SIZE_MAX, sample));
	assert_int_equal(sample->head.tid, 8);
	assert_int_equal(sample->cgroup, 77);
	assert_int_equal(sample_registers(sample)[1], 22);
	assert_int_equal(sample->stack_size, 24);
	assert_memory_equal(sample_stack(sample), raw + 11, 24);
	assert_int_equal(sample->stack_limit, STACK_LIMIT_MEMORY);

	assert_true(record_decode_sample((void *)raw, &with_stacks, 16, sample));
	assert_int_equal(sample->stack_size, 16);
	assert_int_equal(sample->stack_limit, STACK_LIMIT_LOAD);

	raw[5] = UINT64_MAX / 4;
	assert_false(record_decode_sample((void *)raw, &with_stacks, SIZE_MAX, sample));
}

static void mappings_match_a_table_of_every_address(void **state)
{
	struct {
		char *owner;
		uint64_t file_off;
	} expected[256] = { 0 };
	static char owners[2000];
	struct addrspace space = { 0 };
	uint64_t seed = 2;

	for (char *owner = owners; owner < owners + sizeof(owners); owner++) {
		uint64_t start = next_random(&seed) % 220, end = start + next_random(&seed) % 30;

		addrspace_map(&space, &(struct mapping){ start, end, 1000, owner });
		for (uint64_t address = start; address < end; address++) {
			expected[address].owner = owner;
			expected[address].file_off = 1000 + address - start;
		}
		for (uint64_t address = 0; address < ARRAY_SIZE(expected); address++) {
			const struct mapping *found = addrspace_find(&space, address);

			assert_ptr_equal(found ? found->owner : NULL, expected[address].owner);
			if (found)
				assert_int_equal(found->file_off + address - found->start,
						 expected[address].file_off);
		}
	}
	addrspace_free(&space);
}

static void count_end(void *context, struct process *process)
{
	++*(int *)context;
}

static void a_process_ends_with_its_last_thread_and_a_round_late(void **state)
{
	struct tasks tasks;
	int ends = 0;

	tasks_init(&tasks, count_end, &ends);
	tasks_fork(&tasks, tasks_thread(&tasks, 10, 10), 10, 11, 1);
	tasks_exit(&tasks, 10, 10);
	tasks_retire(&tasks);
	tasks_retire(&tasks);
	assert_null(tasks_find(&tasks, 10, 10));
	tasks_exit(&tasks, 10, 11);
	tasks_retire(&tasks);
	assert_non_null(tasks_find(&tasks, 10, 11));
	assert_int_equal(ends, 0);
	tasks_retire(&tasks);
	assert_int_equal(ends, 1);
	assert_int_equal(tasks_process_count(&tasks), 0);
	tasks_free(&tasks);
}

static void a_reused_pid_takes_nothing_from_its_predecessor(void **state)
{
	struct tasks tasks;
	int ends = 0;

	tasks_init(&tasks, count_end, &ends);
	addrspace_map(&tasks_thread(&tasks, 1, 1)->process->space,
		      &(struct mapping){ 1, 2, 0, NULL });
	addrspace_map(&tasks_thread(&tasks, 5, 5)->process->space,
		      &(struct mapping){ 3, 4, 0, NULL });
	tasks_exit(&tasks, 5, 5);
	tasks_retire(&tasks);
	tasks_fork(&tasks, tasks_find(&tasks, 1, 1), 5, 5, 9);
	tasks_retire(&tasks);

	const struct process *process = tasks_find(&tasks, 5, 5)->process;
	assert_non_null(addrspace_find(&process->space, 1));
	assert_null(addrspace_find(&process->space, 3));
	assert_int_equal(process->started, 9);
	tasks_free(&tasks);
}

static void a_line_of_maps_gives_its_path_as_it_is(void **state)
{
	char line[] = "7f00-8000 r-xp 00001000 08:11 4242     /a b\\012c (deleted)\n";
	struct maps_entry entry;

	assert_true(procfs_parse_mapping(line, &entry));
	assert_string_equal(entry.path, "/a b\nc (deleted)");
	assert_int_equal(procfs_path_length(entry.path), 6);
	assert_int_equal(entry.file_off, 0x1000);
	assert_int_equal(entry.inode, 4242);
	assert_true(entry.executable);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_whole_and_in_order_across_rings_and_their_ends),
		cmocka_unit_test(a_sample_keeps_only_the_stack_that_is_in_use),
		cmocka_unit_test(mappings_match_a_table_of_every_address),
		cmocka_unit_test(a_process_ends_with_its_last_thread_and_a_round_late),
		cmocka_unit_test(a_reused_pid_takes_nothing_from_its_predecessor),
		cmocka_unit_test(a_line_of_maps_gives_its_path_as_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
