/* The profile model, as it is loaded from a session that grows. */
#include "lib/base/file.h"
#include "lib/store/folder.h"
#include "lib/store/writer.h"
#include "report/load.h"
#include "report/progress.h"
#include "tests/unit/unit.h"

#include <pty.h>

#define START INT64_C(1700000000000000000)
#define SECOND INT64_C(1000000000)

enum {
	FRAME_COUNT = 8
};

/* A session with one run, event, thread and image, and FRAME_COUNT frames 16 bytes apart. */
struct fixture {
	char folder[32];
	struct store_writer *writer;
	struct batch batch;
	struct profile_request request;
	struct profile_spec spec;
};

#define add(fixture, table, type, ...)                                                             \
	batch_add(&(fixture)->batch, table, &(struct type){ __VA_ARGS__ })

static void commit(struct fixture *f)
{
	assert_succeeds(store_writer_commit(f->writer, f->batch.bytes.items, f->batch.bytes.count));
	f->batch.bytes.count = 0;
}

static int create_session(void **state)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));

	strcpy(f->folder, "/tmp/sonde-profile-XXXXXX");
	assert_non_null(mkdtemp(f->folder));
	f->request = (struct profile_request){ .folder = f->folder, .keep = PROFILE_CALLERS };

	_cleanup_free_ char *path = folder_session_path(f->folder, SESSION_CURRENT);
	assert_succeeds(store_writer_open(path, &f->writer));
	add(f, STORE_RUNS, run_row, .started = START, .boot_id = "", .host = "",
	    .kernel_release = "", .architecture = "", .cpu_name = "", .target = "",
	    .slice_length = SECOND);
	add(f, STORE_EVENTS, event_row, .run = 1, .name = "cycles", .spec = "", .description = "",
	    .period = 10, .unit = "events");
	add(f, STORE_IMAGES, image_row, .run = 1, .kind = "jit", .path = "anon");
	add(f, STORE_PROCESSES, process_row, .run = 1, .pid = 7);
	add(f, STORE_THREADS, thread_row, .process = 1, .tid = 7, .comm = "kiln");
	for (uint64_t i = 0; i < FRAME_COUNT; i++)
		add(f, STORE_FRAMES, frame_row, .image = 1, .offset = 16 * i);
	commit(f);
	return 0;
}

static int remove_session(void **state)
{
	_cleanup_free_ struct fixture *f = *state;

	store_writer_close(f->writer);
	vec_free(&f->batch.bytes);
	profile_spec_free(&f->spec);
	assert_succeeds(folder_remove_session(f->folder, SESSION_CURRENT));
	return rmdir(f->folder);
}

static void add_count(struct fixture *f, int second, uint32_t stack, uint64_t count)
{
	uint32_t batch = add(f, STORE_BATCHES, batch_row, 1, START + (second + 1) * SECOND);
	uint32_t slice = add(f, STORE_SLICES, slice_row, batch, START + second * SECOND);

	add(f, STORE_COUNTS, count_row, .slice = slice, .event = 1, .thread = 1, .stack = stack,
	    .count = count);
}

static void assert_only_stack(const struct profile *profile, const char *expected)
{
	_cleanup_vec_ profile_call_vec calls = { 0 };
	_cleanup_free_ char *text = NULL;

	assert_int_equal(profile->samples.count, 1);
	profile_for_each_sample(sample, profile)
		profile_expand_stack(profile, sample->key.stack, &calls);
	vec_for_each(call, &calls)
		append_format(&text, "%s;", call->function->name);
	assert_string_equal(text, expected);
}

static void a_live_profile_gains_samples_and_names_that_come_later(void **state)
{
	struct fixture *f = *state;
	_cleanup_(profile_loader_closep) struct profile_loader *loader = NULL;

	assert_succeeds(profile_loader_open(&f->request, &f->spec, &loader));
	assert_succeeds(profile_loader_advance(loader));

	struct profile *profile = profile_loader_profile(loader);
	assert_int_equal(profile->samples.count, 0);

	uint32_t root = add(f, STORE_STACKS, stack_row, 0, 1, STACK_TOO_DEEP);
	uint32_t leaf = add(f, STORE_STACKS, stack_row, root, 2, 0);
	add_count(f, 0, leaf, 3);
	commit(f);
	assert_succeeds(profile_loader_advance(loader));
	assert_only_stack(profile, "[cut: depth limit];anon+0x0;anon+0x10;");
	assert_int_equal(profile_samples_cut(profile), 3);

	profile_clear_samples(profile);
	add(f, STORE_SYMBOLS, symbol_row, .image = 1, .offset = 16, .size = 16, .name = "fire");
	add_count(f, 1, leaf, 2);
	commit(f);
	assert_succeeds(profile_loader_advance(loader));
	assert_only_stack(profile, "[cut: depth limit];anon+0x0;fire;");
	assert_int_equal(profile->events.items[0].count, 2);
	assert_int_equal(profile->events.items[0].weight, 20);
}

static void a_very_deep_stack_loads_whole(void **state)
{
	struct fixture *f = *state;
	_cleanup_(profile_destroyp) struct profile *profile = NULL;
	_cleanup_vec_ profile_call_vec calls = { 0 };
	uint32_t stack = 0;

	for (int depth = 0; depth < 200000; depth++)
		stack = add(f, STORE_STACKS, stack_row, stack, 1, stack ? 0 : STACK_WHOLE);
	add_count(f, 0, stack, 1);
	commit(f);
	assert_succeeds(profile_load(&f->request, &f->spec, &profile));
	profile_for_each_sample(sample, profile)
		profile_expand_stack(profile, sample->key.stack, &calls);
	assert_int_equal(calls.count, 200000);
}

static void sums_by_frame_and_step_are_those_of_the_rows(void **state)
{
	struct fixture *f = *state;
	uint64_t seed = 1, expected[4][FRAME_COUNT] = { 0 };
	uint32_t leaves[300];

	for (uint32_t id = 1; id <= ARRAY_SIZE(leaves); id++) {
		uint32_t parent = next_random(&seed) % id;
		uint32_t ending = parent ? 0 : 1 + next_random(&seed) % (STACK_END_LIMIT - 1);

		leaves[id - 1] = next_random(&seed) % FRAME_COUNT;
		add(f, STORE_STACKS, stack_row, parent, leaves[id - 1] + 1, ending);
	}
	for (int i = 0; i < 1000; i++) {
		uint32_t stack = next_random(&seed) % ARRAY_SIZE(leaves);
		uint64_t count = 1 + next_random(&seed) % 9;

		/* Ten slices in at most four steps are three to a step. */
		expected[i / 100 / 3][leaves[stack]] += count;
		add_count(f, i / 100, stack + 1, count);
	}
	commit(f);
	f->request.max_steps = 4;
	for (int with_callers = 0; with_callers <= 1; with_callers++) {
		_cleanup_(profile_destroyp) struct profile *profile = NULL;
		uint64_t found[4][FRAME_COUNT] = { 0 };

		f->request.keep = with_callers ? PROFILE_CALLERS : 0;
		assert_succeeds(profile_load(&f->request, &f->spec, &profile));
		assert_int_equal(profile->step_count, 4);
		profile_for_each_sample(sample, profile)
			found[sample->key.step][profile_leaf(profile, sample)->offset / 16] +=
				sample->count;
		assert_memory_equal(found, expected, sizeof(found));
	}
}

static void paths_are_tidied(void **state)
{
	static const char *const cases[][2] = {
		{ "/a/./b/../c.h", "/a/c.h" },
		{ "/../../etc/x", "/etc/x" },
		{ "./a//b", "a/b" },
		{ "../../a/../b", "../../b" },
		{ "/", "/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *tidied = path_tidied(cases[i][0]);

		assert_string_equal(tidied, cases[i][1]);
	}
}

static void progress_is_shown_on_a_terminal_when_due_and_then_erased(void **state)
{
	_cleanup_close_ int screen = -1, terminal = -1, saved = dup(STDERR_FILENO);
	char shown[256] = "";

	assert_int_equal(openpty(&screen, &terminal, NULL, NULL, NULL), 0);
	setenv("TERM", "xterm", 1);
	dup2(terminal, STDERR_FILENO);

	struct progress progress = progress_start();
	bool wanted = progress.due;
	progress.due = INT64_MAX;
	progress_show(&progress, "early");
	progress.due = 1;
	progress_show(&progress, "naming %s", "\033c");
	progress_end(&progress);
	fputc('$', stderr);
	dup2(saved, STDERR_FILENO);

	for (char *end = shown; !strchr(shown, '$'); end++)
		assert_int_equal(read(screen, end, 1), 1);
	assert_true(wanted);
	assert_null(strstr(shown, "early"));
	assert_non_null(strstr(shown, "naming \\x1bc..."));
	assert_true(ends_with(shown, "\r\033[K$"));
}

#define with_session(test) cmocka_unit_test_setup_teardown(test, create_session, remove_session)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_session(a_live_profile_gains_samples_and_names_that_come_later),
		with_session(a_very_deep_stack_loads_whole),
		with_session(sums_by_frame_and_step_are_those_of_the_rows),
		cmocka_unit_test(paths_are_tidied),
		cmocka_unit_test(progress_is_shown_on_a_terminal_when_due_and_then_erased),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
