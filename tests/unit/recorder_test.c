/* Records that are replayed into a session, with a made-up machine in place of the kernel. */
#include "tests/unit/unit.h"

#include "daemon/message.h"
#include "daemon/worker/recorder.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/store/folder.h"
#include "lib/store/reader.h"
#include "lib/store/writer.h"

#define TEXT 0xffffffff81000000
#define MODULE 0xffffffffc0000000
#define PROGRAM 0xffffffffc0100000

struct machine {
	struct host host;
	const char *kallsyms, *modules;
	char folder[32], *path;
	struct store_writer *writer;
	struct store_reader *reader;
	struct recorder *recorder;
	struct file_key suspect;
	int64_t now;
	char *stacks; /* a line for each count that was read */
};

static int answer(struct host *host, const struct host_request *request, int given_fd)
{
	struct machine *machine = (struct machine *)host;
	_cleanup_free_ char *batch = NULL;
	size_t size = 0, head = sizeof(struct commit_header);

	if (request->question == HOST_KALLSYMS)
		return memory_file(machine->kallsyms, strlen(machine->kallsyms));
	if (request->question == HOST_MODULES)
		return memory_file(machine->modules, strlen(machine->modules));
	if (request->question == HOST_COMMIT) {
		lseek(given_fd, 0, SEEK_SET);
		assert_succeeds(file_read_fd(given_fd, MIB(1), &batch, &size));
		assert_succeeds(store_writer_commit(machine->writer, batch + head, size - head));
	}
	errno = ENOENT;
	return -1;
}

static int set_up(void **state)
{
	struct machine *machine = *state = xcalloc(1, sizeof(*machine));
	struct batch batch = { 0 };

	*machine = (struct machine){
		.host.ask = answer,
		.kallsyms = "ffffffff81000000 T _text\nffffffff81000000 T _stext\n"
			    "ffffffff81000000 T startup\nffffffff81000100 t __ia32_sys_x\n"
			    "ffffffff81000100 t sys_x\nffffffff81000200 T _etext\n",
		.modules = "",
		.folder = "/tmp/sonde-test.XXXXXX",
		.now = clock_ns(CLOCK_REALTIME),
	};
	machine->path = folder_session_path(mkdtemp(machine->folder), SESSION_CURRENT);
	assert_succeeds(store_writer_open(machine->path, &machine->writer));
	batch_add(&batch, STORE_RUNS,
		  &(struct run_row){ 0, 0, "", "", "", "", "", .target = "", .slice_length = 1 });
	batch_add(&batch, STORE_EVENTS,
		  &(struct event_row){ 1, "event", "", "", .period = 10, .unit = "events" });
	assert_succeeds(store_writer_commit(machine->writer, batch.bytes.items, batch.bytes.count));
	vec_free(&batch.bytes);
	assert_succeeds(store_reader_open(machine->path, &machine->reader));
	machine->recorder = recorder_create(&machine->host,
					    &(struct worker_setup){ .sizes = batch.sizes,
								    .run = 1,
								    .first_event = 1,
								    .event_count = 1,
								    .max_depth = 8,
								    .slice_length = INT64_MAX },
					    &machine->suspect);
	return 0;
}

static int tear_down(void **state)
{
	struct machine *machine = *state;

	recorder_destroy(machine->recorder);
	store_reader_close(machine->reader);
	store_writer_close(machine->writer);
	assert_succeeds(folder_remove_session(machine->folder, SESSION_CURRENT));
	rmdir(machine->folder);
	free(machine->path);
	free(machine->stacks);
	free(machine);
	return 0;
}

/* A second later, in the kernel, called from startup. */
static void sample_at(struct machine *machine, uint64_t address)
{
	const uint64_t chain[] = { PERF_CONTEXT_KERNEL, address, TEXT + 0x100 };
	_cleanup_free_ struct sample_record *sample = xcalloc(1, sizeof(*sample) + sizeof(chain));

	*sample = (struct sample_record){
		.head = { RECORD_SAMPLE, sizeof(*sample) + sizeof(chain),
			  .time = machine->now += NS_PER_SECOND },
		.ip = address,
		.mode = SAMPLE_IN_KERNEL,
		.chain_length = ARRAY_SIZE(chain),
	};
	memcpy(sample->words, chain, sizeof(chain));
	recorder_take(machine->recorder, &sample->head);
}

static void announce(struct machine *machine, const char *name)
{
	_cleanup_free_ struct kernel_symbol_record *record = xcalloc(1, sizeof(*record) + 64);

	*record = (struct kernel_symbol_record){ { RECORD_KERNEL_SYMBOL, .time = ++machine->now },
						 PROGRAM,
						 64 };
	strcpy(record->name, name);
	recorder_take(machine->recorder, &record->head);
}

static void describe_count(void *context, const struct count_row *count)
{
	struct machine *machine = context;
	const struct store_contents *contents = store_reader_contents(machine->reader);

	for (uint32_t id = count->stack; id; id = contents->stacks.items[id - 1].parent) {
		const struct frame_row *frame =
			&contents->frames.items[contents->stacks.items[id - 1].frame - 1];
		const char *name = "?";

		vec_for_each(symbol, &contents->symbols)
			if (symbol->image == frame->image && symbol->since <= frame->time &&
			    frame->offset - symbol->offset < symbol->size)
				name = symbol->name;
		append_format(&machine->stacks, "%s:%s ",
			      contents->images.items[frame->image - 1].path, name);
	}
	append_format(&machine->stacks, "%d/%d\n", (int)count->count, (int)count->weight);
}

static const char *new_stacks(struct machine *machine)
{
	struct tick_record tick = { .head = { RECORD_TICK, sizeof(tick), .time = machine->now } };

	replace_string(&machine->stacks, "");
	recorder_take(machine->recorder, &tick.head);
	assert_succeeds(store_reader_advance(machine->reader, describe_count, machine));
	return machine->stacks;
}

static void equal_stacks_are_summed_and_stored_once(void **state)
{
	struct machine *machine = *state;

	sample_at(machine, TEXT + 0x100);
	sample_at(machine, TEXT + 0x100);
	assert_string_equal(new_stacks(machine), "vmlinux:sys_x vmlinux:startup 2/20\n");
	sample_at(machine, TEXT + 0x100);
	assert_string_equal(new_stacks(machine), "vmlinux:sys_x vmlinux:startup 1/10\n");
	assert_string_equal(new_stacks(machine), "");
	assert_int_equal(store_reader_contents(machine->reader)->stacks.count, 2);
	assert_int_equal(store_reader_contents(machine->reader)->batches.count, 2);
}

static void a_module_that_replaces_another_has_its_own_names(void **state)
{
	struct machine *machine = *state;
	const char *kernel = machine->kallsyms;

	for (const char *name = "ab"; *name; name++) {
		_cleanup_free_ char *kallsyms =
			xformat("%sffffffffc0000000 t in_%c\t[%c]\n", kernel, *name, *name);
		_cleanup_free_ char *modules =
			xformat("%c 4096 0 - Live 0xffffffffc0000000\n", *name);
		_cleanup_free_ char *expected =
			xformat("%c.ko:in_%c vmlinux:startup 1/10\n", *name, *name);

		machine->kallsyms = kallsyms;
		machine->modules = modules;
		sample_at(machine, MODULE + 8);
		assert_string_equal(new_stacks(machine), expected);
	}
}

static void a_bpf_program_has_the_name_of_its_time(void **state)
{
	struct machine *machine = *state;

	announce(machine, "first");
	sample_at(machine, PROGRAM + 4);
	announce(machine, "second");
	sample_at(machine, PROGRAM + 4);
	sample_at(machine, PROGRAM + 64);
	assert_string_equal(new_stacks(machine), "[bpf]:first vmlinux:startup 1/10\n"
						 "[bpf]:second vmlinux:startup 1/10\n"
						 "[bpf]:? vmlinux:startup 1/10\n");
}

static void hidden_addresses_give_one_frame(void **state)
{
	struct machine *machine = *state;

	machine->kallsyms = "0000000000000000 T _stext\n0000000000000000 t sys_x\n";
	sample_at(machine, TEXT + 0x100);
	sample_at(machine, MODULE);
	assert_string_equal(new_stacks(machine), "no-vmlinux:? 2/20\n");
}

static void a_batch_that_is_cut_or_dangles_stores_nothing(void **state)
{
	struct machine *machine = *state;
	struct batch batch = { .sizes = *store_writer_sizes(machine->writer) };

	batch_add(&batch, STORE_CGROUPS, &(struct cgroup_row){ "/x" });
	assert_fails_with(
		store_writer_commit(machine->writer, batch.bytes.items, batch.bytes.count - 1),
		"malformed");
	batch_add(&batch, STORE_FRAMES, &(struct frame_row){ .image = 1 });
	assert_fails_with(
		store_writer_commit(machine->writer, batch.bytes.items, batch.bytes.count),
		"malformed");
	vec_free(&batch.bytes);
	new_stacks(machine);
	assert_int_equal(store_reader_contents(machine->reader)->cgroups.count, 0);
}

struct sums {
	uint64_t rows, counts[3], weights[3];
	uint32_t boundary; /* the first slice that is left out */
};

static bool are_on_one_side(void *context, uint32_t first, uint32_t last)
{
	const struct sums *sums = context;

	return (first < sums->boundary) == (last < sums->boundary);
}

static void add_to_sums(void *context, const struct count_row *count)
{
	struct sums *sums = context;

	sums->rows++;
	if (count->slice >= sums->boundary)
		return;
	sums->counts[count->stack - 1] += count->count;
	sums->weights[count->stack - 1] += count->weight;
}

/* In a batch with three slices, of which its first and last counts have the middle one. */
static void add_counts(struct machine *machine, uint32_t rows)
{
	struct batch batch = { .sizes = *store_writer_sizes(machine->writer) };
	uint32_t id = batch_add(&batch, STORE_BATCHES, &(struct batch_row){ 1, 0 });

	for (int i = 0; i < 3; i++)
		batch_add(&batch, STORE_SLICES, &(struct slice_row){ id, 0 });
	if (id == 1) {
		batch_add(&batch, STORE_IMAGES, &(struct image_row){ 1, "file", .path = "/a" });
		batch_add(&batch, STORE_PROCESSES, &(struct process_row){ 1, 1, 0 });
		batch_add(&batch, STORE_THREADS, &(struct thread_row){ 1, 1, "a", 0 });
		batch_add(&batch, STORE_FRAMES, &(struct frame_row){ 1, 0, 0 });
		for (uint32_t parent = 0; parent < 3; parent++)
			batch_add(&batch, STORE_STACKS, &(struct stack_row){ parent, 1, 0 });
	}
	for (uint32_t i = 0; i < rows; i++)
		batch_add(&batch, STORE_COUNTS,
			  &(struct count_row){ 3 * id - (i == 1) - 1 + (i == 2), 1, 1, i % 7, 0,
					       i % 3 + 1, i % 5, i % 2 * 9 });
	assert_succeeds(store_writer_commit(machine->writer, batch.bytes.items, batch.bytes.count));
	vec_free(&batch.bytes);
}

static struct sums read_sums(const char *path, uint32_t boundary, store_alike_fn *are_alike)
{
	_cleanup_(store_reader_closep) struct store_reader *reader = NULL;
	struct sums sums = { .boundary = boundary };

	assert_succeeds(store_reader_open(path, &reader));
	store_reader_allow_totals(reader, are_alike);
	assert_succeeds(store_reader_advance(reader, add_to_sums, &sums));
	assert_succeeds(store_reader_advance(reader, add_to_sums, &sums));
	return sums;
}

static void totals_give_the_sums_of_the_counts_around_and_within_them(void **state)
{
	enum {
		SPAN = 1 << 19,
		ROWS = 100 + SPAN + 200,
		WITH_TOTALS = 100 + 3 * 2 + 200
	};
	struct machine *machine = *state;

	add_counts(machine, 100);
	/* This leaves those counts out of the span, which has the slices 4 to 6. */
	assert_fails_with(store_writer_commit(machine->writer, "\xff", 1), "malformed");
	add_counts(machine, SPAN + 200);
	for (uint32_t boundary = 4; boundary <= 7; boundary++) {
		struct sums plain = read_sums(machine->path, boundary, NULL);
		struct sums quick = read_sums(machine->path, boundary, are_on_one_side);

		assert_int_equal(plain.rows, ROWS);
		assert_int_equal(quick.rows, boundary == 4 || boundary == 7 ? WITH_TOTALS : ROWS);
		assert_memory_equal(quick.counts, plain.counts, sizeof(plain.counts));
		assert_memory_equal(quick.weights, plain.weights, sizeof(plain.weights));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(equal_stacks_are_summed_and_stored_once),
		TEST(a_module_that_replaces_another_has_its_own_names),
		TEST(a_bpf_program_has_the_name_of_its_time),
		TEST(hidden_addresses_give_one_frame),
		TEST(totals_give_the_sums_of_the_counts_around_and_within_them),
		TEST(a_batch_that_is_cut_or_dangles_stores_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
