#include "trace/kernel/records.h"

#include "lib/bpf/map.h"
#include "trace/kernel/handles.h"
#include "trace/tree/histogram.h"

struct waiting {
	const struct record_head *head;
	size_t size; /* of what follows the head */
	size_t arrival;
	bool is_defined; /* of a handle: that has been done ahead of its turn */
};

struct records {
	const struct build *build;
	struct names *names;
	struct ebpf_ring *ring;
	size_t ring_size, read_now;
	struct arena arena;
	VEC(struct waiting) waiting;
	uint64_t fault_count;
	struct handles handles;
	bool is_delivering;
};

static void keep(struct records *records, const void *record, size_t size)
{
	vec_push(&records->waiting, (struct waiting){ arena_copy(&records->arena, record, size),
						      size - sizeof(struct record_head),
						      records->waiting.count, false });
}

/* Handlers may write as fast as this reads, but one ringful has all that was there at the start. */
static bool read_record(void *context, const void *record, size_t size)
{
	struct records *records = context;

	keep(records, record, size);
	records->read_now += size;
	return records->read_now < records->ring_size;
}

static void define_waiting(void *context);

struct error *records_create(const struct build *build, struct names *names, size_t buffer_size,
			     struct records **ret)
{
	struct records *records = xcalloc(1, sizeof(*records));

	*records = (struct records){ .build = build, .names = names, .ring_size = KIB(64) };
	handles_init(&records->handles, build->handle_mark, build->script->limits.string_size - 1);
	records->handles.catch_up = define_waiting;
	records->handles.context = records;
	while (records->ring_size < buffer_size)
		records->ring_size *= 2;

	struct error *err = ebpf_ring_create("sonde_output", records->ring_size, read_record,
					     records, &records->ring);
	if (err)
		free(records);
	else
		*ret = records;
	return err;
}

void records_destroy(struct records *records)
{
	if (!records)
		return;
	ebpf_ring_destroy(records->ring);
	arena_free(&records->arena);
	vec_free(&records->waiting);
	handles_free(&records->handles);
	free(records);
}

int records_ring_fd(const struct records *records)
{
	return ebpf_ring_fd(records->ring);
}

uint64_t records_fault_count(const struct records *records)
{
	return records->fault_count;
}

char *records_expand(struct records *records, const char *text)
{
	return handles_expand(&records->handles, text);
}

static char *expanded(struct records *records, const char *text)
{
	return records_expand(records, text) ?: xstrdup(text);
}

static void write_print(struct records *records, FILE *out, const struct expr *expr,
			const int64_t *words)
{
	_cleanup_free_ struct format_value *values = xcalloc(expr->arg_count + 1, sizeof(*values));
	_cleanup_(string_vec_free) string_vec named = { 0 };
	const char *texts = (const char *)(words + expr->arg_count + 1);
	unsigned arg = 0;

	for (unsigned i = 0; i < expr->arg_count; i++)
		values[i].number = words[i];
	for (unsigned i = 0; i < expr->format->piece_count; i++) {
		const struct format_piece *piece = &expr->format->pieces[i];

		if (!piece->conversion)
			continue;
		arg += (piece->width == FORMAT_STAR) + (piece->precision == FORMAT_STAR);
		values[arg].text = texts;
		if (is_named_later(expr->args[arg])) {
			vec_push(&named,
				 names_of_number(records->names, expr->args[arg]->builtin->id,
						 (pid_t)words[expr->arg_count], words[arg]));
			values[arg].text = *vec_last(&named);
		} else if (piece->conversion == 's') {
			vec_push(&named, records_expand(records, texts));
			values[arg].text = *vec_last(&named) ?: texts;
			texts += strlen(texts) + 1;
		} else if (shows_memory(piece)) {
			texts += format_memory_size(piece, arg ? words[arg - 1] : 0);
		}
		arg++;
	}
	format_write(out, expr->format, values);
}

static void write_user_stack(struct records *records, FILE *out, const struct expr *call,
			     const void *body, size_t size)
{
	const struct probed_calls *calls = records->build->sends_returns ? body : NULL;
	const struct user_stack *stack = calls ? (const void *)(calls + 1) : body;

	names_write_user_stack(records->names, out, call, stack,
			       size - sizeof(*stack) - (calls ? sizeof(*calls) : 0), calls);
}

static void write_listed_stack(struct records *records, FILE *out, const struct expr *call,
			       uint64_t pid, const char *text)
{
	_cleanup_free_ char *addresses = expanded(records, text);

	names_write_listed_stack(records->names, out, call->builtin->id, (pid_t)pid, addresses);
}

static void write_histogram(struct records *records, FILE *out, const struct expr *expr,
			    const uint64_t *counts)
{
	histogram_write(out, &expr->a->variable->histogram, counts,
			records->build->script->limits.histogram_elision);
}

static void write_meaning(struct records *records, FILE *out, const struct expr *expr,
			  const struct handle_head *head, size_t size)
{
	const void *body = head + 1;

	if (expr->kind == EXPR_HISTOGRAM) {
		write_histogram(records, out, expr, body);
	} else if (expr->arg_count == 0) {
		write_user_stack(records, out, expr, body, size - sizeof(*head));
	} else if (expr->args[0]->type == TYPE_STRING) {
		write_listed_stack(records, out, expr, head->pid, body);
	} else {
		_cleanup_free_ char *name =
			names_of_number(records->names, expr->builtin->id, (pid_t)head->pid,
					*(const int64_t *)body);

		fputs(name, out);
	}
}

static const struct note *note_of(const struct records *records, const struct waiting *record)
{
	return &records->build->notes.items[record->head->note];
}

static void define_handle(struct records *records, struct waiting *record)
{
	const struct handle_head *head = (const void *)(record->head + 1);
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = record->is_defined ? NULL : open_memstream(&text, &size);

	if (!out)
		return;
	record->is_defined = true;
	mappings_advance(names_mappings(records->names), record->head->stamp);
	write_meaning(records, out, note_of(records, record)->expr, head, record->size);
	if (fclose(out) == 0)
		handles_define(&records->handles, head->id, text);
}

static void deliver_text(struct records *records, const struct note *note, const char *body,
			 const struct kernel_sink *sink)
{
	_cleanup_free_ char *text = expanded(records, body);

	if (note->kind == NOTE_FAULT) {
		records->fault_count++;
		sink->fault(sink->context, note->fault, text, note->place);
	} else {
		(note->kind == NOTE_WARNING ? sink->warn : sink->system)(sink->context, text);
	}
}

static void deliver(struct records *records, struct waiting *record, const struct kernel_sink *sink)
{
	const struct note *note = note_of(records, record);
	const void *body = record->head + 1;

	mappings_advance(names_mappings(records->names), record->head->stamp);
	switch (note->kind) {
	case NOTE_PRINT:
		write_print(records, sink->out, note->expr, body);
		break;
	case NOTE_HISTOGRAM:
		write_histogram(records, sink->out, note->expr, body);
		break;
	case NOTE_FAULT:
	case NOTE_WARNING:
	case NOTE_SYSTEM:
		deliver_text(records, note, body, sink);
		break;
	case NOTE_KERNEL_STACK:
		names_write_kernel_stack(records->names, sink->out, BUILTIN_PRINT_BACKTRACE, body,
					 record->size / 8);
		break;
	case NOTE_USER_STACK:
		write_user_stack(records, sink->out, note->expr, body, record->size);
		break;
	case NOTE_HANDLE:
		define_handle(records, record);
		break;
	case NOTE_LISTED_STACK:
		write_listed_stack(records, sink->out, note->expr, *(const uint64_t *)body,
				   (const char *)body + 8);
		break;
	case NOTE_SWITCH_FILE:
		sink->switch_file(sink->context);
		break;
	}
}

/* The records of one hit have the same stamp and area, and so stay together. */
static int compare_waiting(const void *left, const void *right)
{
	const struct waiting *a = left, *b = right;

	return COMPARE(a->head->stamp, b->head->stamp) ?:
		       COMPARE(a->head->area, b->head->area) ?: COMPARE(a->arrival, b->arrival);
}

static void collect(struct records *records)
{
	records->read_now = 0;
	ebpf_ring_drain(records->ring);
	mappings_collect(names_mappings(records->names));
	vec_sort(&records->waiting, compare_waiting);
}

/* A handle may reach sonde through a global before its own record has had its turn. */
static void define_waiting(void *context)
{
	struct records *records = context;
	bool was_delivering = records->is_delivering;

	if (!was_delivering)
		collect(records);
	records->is_delivering = true;
	vec_for_each(record, &records->waiting)
		if (note_of(records, record)->kind == NOTE_HANDLE)
			define_handle(records, record);
	records->is_delivering = was_delivering;
}

void records_deliver(struct records *records, int64_t time, const struct kernel_sink *sink)
{
	size_t done = 0;

	collect(records);
	records->is_delivering = true;
	for (; done < records->waiting.count && records->waiting.items[done].head->stamp < time;
	     done++)
		deliver(records, &records->waiting.items[done], sink);
	records->is_delivering = false;

	struct arena old = records->arena;
	size_t count = records->waiting.count;
	records->arena = (struct arena){ 0 };
	records->waiting.count = 0;
	for (; done < count; done++) {
		struct waiting record = records->waiting.items[done];

		if (!record.is_defined)
			keep(records, record.head, sizeof(*record.head) + record.size);
	}
	arena_free(&old);
	mappings_advance(names_mappings(records->names), time);
}
