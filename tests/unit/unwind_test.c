/* The cached rules against libunwind, on the stacks of real programs as they are recorded. */
#include "tests/unit/unit.h"

#include <poll.h>

#include "daemon/broker.h"
#include "daemon/sampler.h"
#include "daemon/worker/processes.h"
#include "events/child.h"
#include "lib/base/clock.h"
#include "lib/unwind/unwinder.h"

struct comparison {
	struct host host;
	struct broker broker;
	struct sampler sampler;
	struct processes processes;
	struct thread *thread;
	VEC(struct record *) records;
	size_t stacks, frames, whole_in_both;
};

static int ask_broker(struct host *host, const struct host_request *request, int given_fd)
{
	return broker_answer(&((struct comparison *)host)->broker, request);
}

static bool locate(void *context, uint64_t address, struct code_site *ret,
		   struct unwind_table **ret_table)
{
	const struct comparison *comparison = context;
	const struct mapping *mapping =
		addrspace_find(&comparison->thread->process->space, address);

	if (!mapping || !mapping->owner)
		return false;
	*ret = (struct code_site){ mapping->owner,
				   .offset = address - mapping->start + mapping->file_off };
	*ret_table = code_file_table(mapping->owner);
	return true;
}

/* libunwind may give up sooner, but must never find another frame. */
static void compare(struct comparison *comparison, const struct sample_record *sample)
{
	struct unwinder unwinder = { .locate = locate,
				     .context = comparison,
				     .max_depth = DEPTH_LARGEST };
	_cleanup_vec_ site_vec cached = { 0 }, full = { 0 };

	comparison->thread =
		processes_thread(&comparison->processes, sample->head.pid, sample->head.tid);
	files_look_through(comparison->processes.files, comparison->thread);

	enum stack_end cached_end = unwind(&unwinder, sample, &cached);
	unwinder.libunwind_only = true;
	enum stack_end full_end = unwind(&unwinder, sample, &full);

	assert_true(full.count <= cached.count);
	if (full.count)
		assert_memory_equal(cached.items, full.items, full.count * sizeof(*full.items));
	comparison->stacks++;
	comparison->frames += full.count;
	comparison->whole_in_both +=
		cached_end == STACK_WHOLE && full_end == STACK_WHOLE && full.count == cached.count;
}

static void keep_record(void *context, const struct ring *ring, const struct perf_event_header *raw)
{
	struct comparison *comparison = context;
	_cleanup_free_ struct record *record = xmalloc(RECORD_LARGEST);
	bool decoded = raw->type == PERF_RECORD_SAMPLE
			       ? record_decode_sample(raw, comparison->sampler.layouts, SIZE_MAX,
						      (struct sample_record *)record)
			       : record_decode_other(raw, record);

	if (decoded)
		vec_push(&comparison->records, xmemdup0(record, record->size));
}

static void record_command(struct comparison *comparison, struct child *child)
{
	struct ring_set *rings = &comparison->sampler.rings;
	struct ring_merger merger = { 0 };

	assert_succeeds(child_release(child));
	for (bool ended = false; !ended;) {
		ended = poll(&(struct pollfd){ child->exit_fd, POLLIN, 0 }, 1, 10) > 0;
		ring_merge(&merger, rings->rings, RING_USES * rings->cpu_count, keep_record,
			   comparison);
	}
	ring_merger_free(&merger);
	assert_int_equal(child_wait(child), 0);
}

static void replay(struct comparison *comparison)
{
	const string_vec no_filter = { 0 };
	struct file_key suspect;
	struct tally tally;

	tally_init(&tally, &(struct worker_setup){ .slice_length = 1 });

	struct files *files = files_create(&comparison->host, &tally, &no_filter, &suspect);
	processes_init(&comparison->processes, &comparison->host, &tally, files, false);
	vec_for_each(record, &comparison->records) {
		if ((*record)->kind == RECORD_SAMPLE)
			compare(comparison, (struct sample_record *)*record);
		else
			processes_apply(&comparison->processes, *record, clock_ns(CLOCK_REALTIME));
		free(*record);
	}
	vec_free(&comparison->records);
	processes_free(&comparison->processes);
	files_destroy(files);
	tally_free(&tally);
}

static void check_command(char *script)
{
	struct collector_settings settings = collector_settings_default();
	struct comparison comparison = { .host.ask = ask_broker };
	struct child child;

	assert_succeeds(
		event_vec_parse(&settings.events, "cpu-clock:1000000:0:0:1", EVENT_SAMPLED));
	assert_succeeds(child_start((char *[]){ "sh", "-c", script, NULL }, &child));
	settings.target = TARGET_COMMAND;
	vec_push(&settings.pids, child.pid);

	struct error *err = sampler_open(&comparison.sampler, &settings);
	if (err && err->errnum == EACCES) {
		print_message("# skipped: %s\n", err->message);
		child_abandon(&child);
		skip();
	}
	assert_succeeds(err);
	broker_init(&comparison.broker, &settings, -1);
	record_command(&comparison, &child);
	replay(&comparison);
	broker_free(&comparison.broker);
	sampler_close(&comparison.sampler);
	collector_settings_free(&settings);

	assert_in_range(comparison.stacks, 50, SIZE_MAX);
	assert_in_range(comparison.frames, 8 * comparison.stacks, SIZE_MAX);
	assert_in_range(comparison.whole_in_both, comparison.stacks * 95 / 100, comparison.stacks);
}

static void both_agree_on_the_compiler(void **state)
{
	check_command("echo '#include <regex>' | g++ -x c++ -O2 -S -o /dev/null -");
}

static void both_agree_on_python_and_its_libraries(void **state)
{
	check_command("/usr/bin/python3 -c 'import json, zlib, decimal\n"
		      "for n in range(150):\n"
		      "  zlib.compress(json.dumps([str(decimal.Decimal(i) / 7) "
		      "for i in range(1000)]).encode())'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_agree_on_the_compiler),
		cmocka_unit_test(both_agree_on_python_and_its_libraries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
