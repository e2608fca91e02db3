#include "lib/store/schema.h"

#include "lib/base/alloc.h"

/* clang-format off */
#define TYPE_OF(member) \
	_Generic((member), uint32_t: COLUMN_U32, int64_t: COLUMN_I64, uint64_t: COLUMN_I64, \
		 const char *: COLUMN_TEXT)
#define COLUMN(row, member, may_be_null) \
	{ #member, offsetof(struct row, member), TYPE_OF(((struct row *)0)->member), may_be_null, 0 }
#define VALUE(row, member) COLUMN(row, member, false)
#define MAYBE(row, member) COLUMN(row, member, true)
#define REF(row, member, table) \
	{ #member, offsetof(struct row, member), COLUMN_REFERENCE, false, table }
#define MAYBE_REF(row, member, table) \
	{ #member, offsetof(struct row, member), COLUMN_REFERENCE, true, table }
#define TABLE(name, row, ...) { name, sizeof(struct row), (const struct column[]){ __VA_ARGS__, { 0 } } }

const struct table_schema store_schema[STORE_TABLE_COUNT] = {
	[STORE_RUNS] = TABLE("runs", run_row,
		VALUE(run_row, started), VALUE(run_row, monotonic), VALUE(run_row, boot_id),
		VALUE(run_row, host), VALUE(run_row, kernel_release), VALUE(run_row, architecture),
		VALUE(run_row, cpu_name), MAYBE(run_row, cpu_mhz), VALUE(run_row, cpu_count),
		VALUE(run_row, target), VALUE(run_row, slice_length), VALUE(run_row, max_depth),
		VALUE(run_row, stack_size), VALUE(run_row, separate), MAYBE(run_row, vmlinux),
		VALUE(run_row, no_vmlinux), VALUE(run_row, user_only)),
	[STORE_EVENTS] = TABLE("events", event_row,
		REF(event_row, run, STORE_RUNS), VALUE(event_row, name), VALUE(event_row, spec),
		VALUE(event_row, description), MAYBE(event_row, period),
		MAYBE(event_row, frequency), VALUE(event_row, unit_mask),
		MAYBE(event_row, unit_mask_description), VALUE(event_row, kernel),
		VALUE(event_row, user), VALUE(event_row, unit), VALUE(event_row, weighted),
		VALUE(event_row, type), VALUE(event_row, config)),
	[STORE_BATCHES] = TABLE("batches", batch_row,
		REF(batch_row, run, STORE_RUNS), VALUE(batch_row, time)),
	[STORE_SLICES] = TABLE("slices", slice_row,
		REF(slice_row, batch, STORE_BATCHES), VALUE(slice_row, time)),
	[STORE_EVENT_TIMES] = TABLE("event_times", event_time_row,
		REF(event_time_row, batch, STORE_BATCHES), REF(event_time_row, event, STORE_EVENTS),
		VALUE(event_time_row, enabled), VALUE(event_time_row, running),
		VALUE(event_time_row, value)),
	[STORE_LOSSES] = TABLE("losses", loss_row,
		REF(loss_row, batch, STORE_BATCHES), MAYBE_REF(loss_row, event, STORE_EVENTS),
		VALUE(loss_row, cpu), VALUE(loss_row, cause), VALUE(loss_row, count)),
	[STORE_IMAGES] = TABLE("images", image_row,
		REF(image_row, run, STORE_RUNS), VALUE(image_row, kind), VALUE(image_row, path),
		MAYBE(image_row, identity), VALUE(image_row, size), MAYBE(image_row, modified),
		MAYBE(image_row, problem)),
	[STORE_SYMBOLS] = TABLE("symbols", symbol_row,
		REF(symbol_row, image, STORE_IMAGES), VALUE(symbol_row, offset),
		VALUE(symbol_row, size), VALUE(symbol_row, name), MAYBE(symbol_row, since),
		MAYBE(symbol_row, file)),
	[STORE_KERNEL_MAPS] = TABLE("kernel_maps", kernel_map_row,
		REF(kernel_map_row, image, STORE_IMAGES), VALUE(kernel_map_row, address),
		VALUE(kernel_map_row, size), VALUE(kernel_map_row, since)),
	[STORE_PROCESSES] = TABLE("processes", process_row,
		REF(process_row, run, STORE_RUNS), VALUE(process_row, pid),
		MAYBE(process_row, started)),
	[STORE_THREADS] = TABLE("threads", thread_row,
		REF(thread_row, process, STORE_PROCESSES), VALUE(thread_row, tid),
		VALUE(thread_row, comm), MAYBE_REF(thread_row, program, STORE_IMAGES)),
	[STORE_CGROUPS] = TABLE("cgroups", cgroup_row,
		VALUE(cgroup_row, path)),
	[STORE_FRAMES] = TABLE("frames", frame_row,
		REF(frame_row, image, STORE_IMAGES), VALUE(frame_row, offset),
		MAYBE(frame_row, time)),
	[STORE_STACKS] = TABLE("stacks", stack_row,
		MAYBE_REF(stack_row, parent, STORE_STACKS), REF(stack_row, frame, STORE_FRAMES),
		MAYBE(stack_row, ending)),
	[STORE_COUNTS] = TABLE("counts", count_row,
		REF(count_row, slice, STORE_SLICES), REF(count_row, event, STORE_EVENTS),
		REF(count_row, thread, STORE_THREADS), VALUE(count_row, cpu),
		MAYBE_REF(count_row, cgroup, STORE_CGROUPS), REF(count_row, stack, STORE_STACKS),
		VALUE(count_row, count), MAYBE(count_row, weight)),
	[STORE_HITS] = TABLE("hits", hit_row,
		VALUE(hit_row, time), REF(hit_row, event, STORE_EVENTS),
		REF(hit_row, thread, STORE_THREADS), VALUE(hit_row, cpu),
		MAYBE_REF(hit_row, cgroup, STORE_CGROUPS), MAYBE_REF(hit_row, stack, STORE_STACKS),
		VALUE(hit_row, arguments)),
	[STORE_WAITS] = TABLE("waits", wait_row,
		REF(wait_row, slice, STORE_SLICES), REF(wait_row, event, STORE_EVENTS),
		REF(wait_row, thread, STORE_THREADS), VALUE(wait_row, cpu),
		MAYBE_REF(wait_row, cgroup, STORE_CGROUPS), MAYBE_REF(wait_row, stack, STORE_STACKS),
		VALUE(wait_row, early), MAYBE_REF(wait_row, lock_image, STORE_IMAGES),
		MAYBE(wait_row, lock), MAYBE_REF(wait_row, waker, STORE_THREADS),
		MAYBE_REF(wait_row, waker_stack, STORE_STACKS), VALUE(wait_row, count),
		VALUE(wait_row, ended), VALUE(wait_row, blocked), VALUE(wait_row, queued),
		VALUE(wait_row, woken)),
};
/* clang-format on */

static const char other_objects[] =
	"CREATE TABLE session (uuid TEXT NOT NULL, created INTEGER NOT NULL, "
	"version TEXT NOT NULL);\n"
	"CREATE VIEW samples AS SELECT counts.count AS count,\n"
	"  coalesce(counts.weight, CASE WHEN events.weighted THEN 0 END,\n"
	"    counts.count * events.period, counts.count) AS weight,\n"
	"  events.name AS event, slices.time AS time, counts.cpu AS cpu, processes.pid AS pid,\n"
	"  threads.tid AS tid, threads.comm AS comm, images.path AS image, counts.stack AS stack,\n"
	"  programs.path AS program, cgroups.path AS cgroup\n"
	"FROM counts JOIN events ON events.id = counts.event\n"
	"  JOIN slices ON slices.id = counts.slice JOIN threads ON threads.id = counts.thread\n"
	"  JOIN processes ON processes.id = threads.process\n"
	"  JOIN stacks ON stacks.id = counts.stack JOIN frames ON frames.id = stacks.frame\n"
	"  JOIN images ON images.id = frames.image\n"
	"  LEFT JOIN images AS programs ON programs.id = threads.program\n"
	"  LEFT JOIN cgroups ON cgroups.id = counts.cgroup;\n";

bool schema_row_is_valid(enum store_table table, const void *row, const struct store_sizes *sizes)
{
	for (const struct column *column = store_schema[table].columns; column->name; column++) {
		if (column->type == COLUMN_TEXT && !column->optional &&
		    !*(const char **)column_in(column, row))
			return false;
		if (column->type != COLUMN_REFERENCE)
			continue;

		uint32_t id = *(uint32_t *)column_in(column, row);
		if (id > sizes->rows[column->target] || (!id && !column->optional))
			return false;
	}
	return true;
}

static void append_table(char **sql, const struct table_schema *table)
{
	append_format(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY", table->name);
	for (const struct column *column = table->columns; column->name; column++) {
		append_format(sql, ", %s %s%s", column->name,
			      column->type == COLUMN_TEXT ? "TEXT" : "INTEGER",
			      column->optional ? "" : " NOT NULL");
		if (column->type == COLUMN_REFERENCE)
			append_format(sql, " REFERENCES %s", store_schema[column->target].name);
	}
	append_format(sql, ");\n");
}

/* Views, since a table would take a page of every session. */
static void append_code_names(char **sql)
{
	append_format(sql, "CREATE VIEW stack_endings (id, name) AS VALUES ");
	for (enum stack_end end = STACK_WHOLE; end < STACK_END_LIMIT; end++)
		append_format(sql, "(%d, '%s')%s", end, stack_end_info(end)->name,
			      end + 1 < STACK_END_LIMIT ? ", " : ";\n");
	append_format(sql, "CREATE VIEW loss_causes (id, name) AS VALUES ");
	for (enum loss_cause cause = LOSS_RING_FULL; cause < LOSS_CAUSE_LIMIT; cause++)
		append_format(sql, "(%d, '%s')%s", cause, loss_cause_name(cause),
			      cause + 1 < LOSS_CAUSE_LIMIT ? ", " : ";\n");
}

char *schema_create_sql(void)
{
	char *sql = xformat("PRAGMA application_id = %d;\nPRAGMA user_version = %d;\n",
			    STORE_APPLICATION_ID, STORE_FORMAT);

	for (size_t table = 0; table < STORE_TABLE_COUNT; table++)
		append_table(&sql, &store_schema[table]);
	append_format(&sql, "%s", other_objects);
	append_code_names(&sql);
	return sql;
}

char *schema_column_list(enum store_table table)
{
	char *list = NULL;

	for (const struct column *column = store_schema[table].columns; column->name; column++)
		append_format(&list, "%s%s", list ? ", " : "", column->name);
	return list;
}
