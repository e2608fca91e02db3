#include "events/syscalls/summary.h"

#include <inttypes.h>

#include "events/syscalls/decode.h"

#define RULE "------ ----------- ----------- --------- --------- ----------------\n"

void summary_add(struct table *rows, enum syscall_abi abi, int number, bool failed,
		 uint64_t nanoseconds)
{
	struct summary_row wanted = { .key = { abi, number } };
	struct summary_row *row = table_insert(rows, &wanted.key, NULL);

	row->calls++;
	row->errors += failed;
	row->nanoseconds += nanoseconds;
}

static int by_time(const void *left, const void *right)
{
	const struct summary_row *a = left, *b = right;

	if (a->nanoseconds != b->nanoseconds)
		return COMPARE(b->nanoseconds, a->nanoseconds);
	return COMPARE(a->key.number, b->key.number);
}

static void put_figures(text_buffer *out, const struct summary_row *row, uint64_t total)
{
	put_format(out, "%6.2f %11.6f %11" PRIu64 " %9" PRIu64 " %9.0" PRIu64 " ",
		   total ? 100.0 * (double)row->nanoseconds / (double)total : 0,
		   (double)row->nanoseconds / 1e9, row->nanoseconds / 1000 / MAX(row->calls, 1),
		   row->calls, row->errors);
}

static void print_abi(const struct table *all, enum syscall_abi abi, text_buffer *out)
{
	_cleanup_vec_ VEC(struct summary_row) rows = { 0 };
	struct summary_row total = { 0 };

	table_for_each(struct summary_row, row, all) {
		if (row->key.abi != abi)
			continue;
		vec_push(&rows, *row);
		total.calls += row->calls;
		total.errors += row->errors;
		total.nanoseconds += row->nanoseconds;
	}
	if (abi != SYSCALL_NATIVE) {
		if (rows.count == 0)
			return;
		put(out, "System call usage summary for 32 bit mode:\n");
	}
	vec_sort(&rows, by_time);
	put(out, "% time     seconds  usecs/call     calls    errors syscall\n" RULE);
	vec_for_each(row, &rows) {
		put_figures(out, row, total.nanoseconds);
		put_call_name(out, abi, row->key.number);
		put(out, "\n");
	}
	put(out, RULE);
	put_figures(out, &total, total.nanoseconds);
	put(out, "total\n");
}

void summary_print(const struct table *rows, text_buffer *out)
{
	for (enum syscall_abi abi = 0; abi < SYSCALL_ABI_COUNT; abi++)
		print_abi(rows, abi, out);
}
