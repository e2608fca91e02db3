/* The table of system calls, and the log's handling of records that are hard to bring about. */
#include <sys/syscall.h>

#include "events/syscalls/call_log.h"
#include "events/syscalls/signatures.h"
#include "events/syscalls/types.h"
#include "tests/unit/unit.h"

static void numbers_are_the_c_librarys(void **state)
{
	assert_string_equal(syscall_by_number(SYSCALL_NATIVE, SYS_openat)->name, "openat");
	assert_int_equal(syscall_by_name(SYSCALL_NATIVE, "mmap")->number, SYS_mmap);
	assert_string_equal(syscall_by_number(SYSCALL_NATIVE, 462)->name, "mseal");
	assert_string_equal(syscall_by_name(SYSCALL_NATIVE, "read")->arguments[1].name, "buf");
	assert_null(syscall_by_number(SYSCALL_NATIVE, -1));
	assert_null(syscall_by_number(SYSCALL_NATIVE, 0x40000001));
}

/* A misspelt row would leave its call undecoded in silence.  x86-64 has every call. */
static void every_signature_belongs_to_a_call(void **state)
{
	if (!syscall_by_name(SYSCALL_32_BIT, "open")) {
		print_message("needs x86-64\n");
		skip();
	}
	for (const struct signature *row = signatures; row->name; row++)
		if (!syscall_by_name(SYSCALL_NATIVE, row->name))
			fail_msg("no call is named %s", row->name);
	for (const struct signature *row = signatures_32_bit; row->name; row++)
		if (!syscall_by_name(SYSCALL_32_BIT, row->name))
			fail_msg("no 32-bit call is named %s", row->name);
}

/* A piece for each argument that points to memory, as large as the kernel could make it. */
static void add_random_pieces(text_buffer *bytes, const struct syscall *call, uint64_t *seed)
{
	for (unsigned i = 0; i < call->argument_count; i++) {
		const struct syscall_type *type = call->arguments[i].type;
		bool has_parts = type->shape >= SHAPE_ARGV;

		for (unsigned part = 0; part <= (has_parts ? PART_FIRST_BUFFER : 0); part++) {
			uint64_t size = next_random(seed) % 130;

			if (type->shape == SHAPE_STRUCT)
				size = type->size;
			if (type->shape == SHAPE_MESSAGE && part == PART_WHOLE)
				size = 56;

			struct piece piece = { 1, size, part, call->arguments[i].index, true };
			put_bytes(bytes, &piece, sizeof(piece));
			for (uint64_t at = 0; at < size; at += 8) {
				uint64_t word = next_random(seed);

				word >>= word % 64;
				put_bytes(bytes, &word, sizeof(word));
			}
		}
	}
}

static void any_memory_prints_as_one_line_of_plain_text(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 40 * SYSCALL_NUMBER_LIMIT; round++) {
		enum syscall_abi abi = round / SYSCALL_NUMBER_LIMIT % SYSCALL_ABI_COUNT;
		const struct syscall *call = syscall_by_number(abi, round % SYSCALL_NUMBER_LIMIT);
		_cleanup_vec_ text_buffer bytes = { 0 }, out = { 0 };
		uint64_t registers[SYSCALL_MAX_ARGUMENTS];

		if (!call)
			continue;
		for (int i = 0; i < SYSCALL_MAX_ARGUMENTS; i++) {
			registers[i] = next_random(&seed);
			registers[i] >>= registers[i] % 64;
		}
		add_random_pieces(&bytes, call, &seed);

		struct pieces pieces = { (const uint8_t *)bytes.items, bytes.count };
		struct call_view view = { call,
					  abi,
					  (int)call->number,
					  registers,
					  pieces,
					  pieces,
					  (int64_t)(next_random(&seed) % 1200) - 600,
					  32 };
		assert_int_equal(put_arguments(&out, &view, 0, true), call->argument_count);
		put_result(&out, &view);
		for (size_t i = 0; i < out.count; i++)
			assert_in_range(out.items[i], ' ', '~');
	}
}

static void add(struct call_log *log, struct syscall_record record)
{
	call_log_add(log, &record, record_head_size(record.kind));
}

#define ADD(log, ...) add(log, (struct syscall_record){ __VA_ARGS__ })

static void a_lost_result_and_drops_at_the_end_are_shown(void **state)
{
	_cleanup_vec_ text_buffer out = { 0 };
	struct call_log_options options = { .with_lines = true, .always_tid = true };
	_cleanup_(call_log_destroyp) struct call_log *log = call_log_create(&options, &out);

	ADD(log, .kind = RECORD_ENTER, .tid = 7, .number = SYS_close, .values = { 3 });
	ADD(log, .kind = RECORD_ENTER, .tid = 123456, .number = SYS_read, .values = { 4 });
	ADD(log, .kind = RECORD_ENTER, .tid = 7, .number = SYS_getpid, .dropped = 2);
	ADD(log, .kind = RECORD_EXIT, .tid = 7, .values = { 7 });
	call_log_finish(log, 3);
	vec_push(&out, '\0');
	assert_string_equal(out.items,
			    "7     close(3 <unfinished ...>\n"
			    "123456 read(4,  <unfinished ...>\n"
			    "7     <... close resumed>)              = ? <result dropped>\n"
			    "7     +++ 2 calls dropped +++\n"
			    "7     getpid()                          = 7\n"
			    "+++ 1 call dropped +++\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_the_c_librarys),
		cmocka_unit_test(every_signature_belongs_to_a_call),
		cmocka_unit_test(any_memory_prints_as_one_line_of_plain_text),
		cmocka_unit_test(a_lost_result_and_drops_at_the_end_are_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
