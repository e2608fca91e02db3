#include "trace/d/report.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "lib/base/clock.h"
#include "trace/kernel/names.h"

/* The rows that have the same keys. */
struct entry {
	const struct d_row *rows;
	unsigned count;
	int64_t value;
};

static void write_converted(FILE *out, const char *spec, struct format_value value)
{
	const struct format *format = NULL;
	struct arena arena = { 0 };

	error_free(format_parse(&arena, spec, &format));
	if (format && strlen(format->arguments) < 2)
		format_write(out, format, &value);
	arena_free(&arena);
}

static void write_date(FILE *out, const char *spec, int64_t ns)
{
	struct tm parts;
	char text[64];

	strftime(text, sizeof(text), "%Y %b %e %T",
		 localtime_r(&(time_t){ ns / NS_PER_SECOND }, &parts));
	write_converted(out, spec, (struct format_value){ 0, text });
}

static int compare_keys(const struct d_row *a, const struct d_row *b, const struct d_variable *v)
{
	int order = 0;

	for (unsigned i = 0; i < v->key_count && !order; i++)
		order = v->keys[i].kind ? strcmp(a->keys[i], b->keys[i])
					: COMPARE(strtoll(a->keys[i], NULL, 10),
						  strtoll(b->keys[i], NULL, 10));
	return order;
}

static int compare_rows(const void *a, const void *b, void *aggregation)
{
	const struct d_row *x = a, *y = b;

	return compare_keys(x, y, aggregation) ?: COMPARE(x->bucket, y->bucket);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return COMPARE(x->value, y->value) ?: COMPARE(x->rows, y->rows);
}

/* The neighbouring bucket; the same one at the end of the range. */
static int64_t beside(const struct d_variable *a, int64_t bucket, int direction)
{
	if (a->function == D_QUANTIZE) {
		if (!bucket)
			return direction;
		if ((bucket > 0) != (direction > 0))
			return bucket / 2;
		return llabs(bucket) < INT64_C(1) << 62 ? bucket * 2 : bucket;
	}
	if (direction > 0)
		return bucket < a->low ? a->low : MIN(bucket + a->step, a->high);
	return bucket <= a->low ? a->low - 1 : bucket - 1 - (bucket - 1 - a->low) % a->step;
}

static void write_distribution(FILE *out, const struct d_variable *a, const struct entry *entry)
{
	const struct d_row *first = NULL, *last = NULL, *end = entry->rows + entry->count;
	double total = 0;

	fprintf(out, "\n%16s %41s %-9s\n", "value", "------------- Distribution -------------",
		"count");
	for (const struct d_row *row = entry->rows; row < end; row++) {
		total += fabs((double)row->value);
		last = row->value ? row : last;
		first = first ?: last;
	}
	if (!first)
		return;
	for (int64_t bucket = beside(a, first->bucket, -1);; bucket = beside(a, bucket, 1)) {
		bool is_linear = a->function == D_LQUANTIZE;
		int64_t count = 0;
		char label[32];

		for (; first < end && first->bucket <= bucket; first++)
			count += first->value;
		snprintf(label, sizeof(label), "%s%" PRId64,
			 !is_linear	     ? ""
			 : bucket < a->low   ? "< "
			 : bucket >= a->high ? ">= "
					     : "",
			 is_linear ? MAX(bucket, a->low) : bucket);
		fprintf(out, "%16s |%-40.*s %-9" PRId64 "\n", label,
			(int)(40 * fabs((double)count) / total + 0.5),
			"@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@", count);
		if (bucket >= beside(a, last->bucket, 1))
			break;
	}
}

static void write_stack(struct d_report *r, FILE *out, bool is_user, const char *addresses)
{
	putc('\n', out);
	names_write_listed_stack(kernel_names(r->kernel), out,
				 is_user ? BUILTIN_PRINT_USYMS : BUILTIN_PRINT_SYMS,
				 r->program->target, addresses);
}

static void write_key(struct d_report *r, FILE *out, struct d_type type, const char *key)
{
	if (type.kind >= D_STACK)
		write_stack(r, out, type.kind == D_USER_STACK, key);
	else
		fprintf(out, type.kind ? "  %-50s" : type.size == 8 ? " %16s" : " %8s", key);
}

static void write_formatted(struct d_report *r, FILE *out, const struct d_printa *printa,
			    const struct entry *entry)
{
	const struct d_variable *a = printa->aggregation;
	unsigned key = 0;

	for (const char *rest = printa->format; *rest;) {
		struct d_conversion c = d_next_conversion(&r->arena, &rest);
		struct format_value value = { entry->value, "" };

		write_converted(out, c.text, value);
		if (!c.spec || (!c.takes_value && key == a->key_count))
			continue;
		if (!c.takes_value) {
			value.text = entry->rows->keys[key];
			value.number = strtoll(value.text, NULL, 10);
			if (a->keys[key++].size < 8 && strchr("uoxX", c.letter))
				value.number &= UINT32_MAX;
		}
		if (c.takes_value && d_is_distribution(a))
			write_distribution(out, a, entry);
		else if (!c.takes_value && a->keys[key - 1].kind >= D_STACK)
			write_key(r, out, a->keys[key - 1], value.text);
		else if (c.letter == 'Y')
			write_date(out, d_spec_for_text(&r->arena, &c), value.number);
		else
			write_converted(out, c.spec, value);
	}
}

/* With bit 62, _variance() gives half the variance of the samples without their low 16 bits. */
static uint64_t deviation(int64_t variance)
{
	const int64_t coarse = INT64_C(1) << 62;

	return (uint64_t)(variance >= coarse ? sqrtl(2.0L * (variance - coarse)) * 65536
					     : sqrtl(MAX(variance, 0)));
}

static void write_aggregation(struct d_report *r, FILE *out, const struct d_printa *printa)
{
	struct d_variable *a = printa->aggregation;
	_cleanup_vec_ VEC(struct entry) entries = { 0 };

	if (r->rows)
		qsort_r(r->rows, r->row_count, sizeof(*r->rows), compare_rows, a);
	for (unsigned i = 0; i < r->row_count; i++) {
		const struct d_row *row = &r->rows[i];

		if (!i || compare_keys(row - 1, row, a))
			vec_push(&entries, (struct entry){ .rows = row });

		struct entry *entry = &entries.items[entries.count - 1];
		uint64_t value =
			a->function == D_STDDEV ? deviation(row->value) : (uint64_t)row->value;
		entry->count++;
		entry->value =
			(int64_t)(entry->value + value * (d_is_distribution(a) ? row->bucket : 1));
	}
	if (!r->program->sorts_by_key)
		vec_sort(&entries, compare_entries);
	for (size_t i = 0; i < entries.count; i++) {
		const struct entry *entry =
			&entries.items[r->program->sorts_in_reverse ? entries.count - 1 - i : i];

		if (printa->format) {
			write_formatted(r, out, printa, entry);
			continue;
		}
		for (unsigned k = 0; k < a->key_count; k++)
			write_key(r, out, a->keys[k], entry->rows->keys[k]);
		if (d_is_distribution(a))
			write_distribution(out, a, entry);
		else
			fprintf(out, " %16" PRId64, entry->value);
		putc('\n', out);
	}
}

/* A full buffer may have dropped any message.  That is counted, and reported at the end. */
static void keep_whole_rows(struct d_report *r, const struct d_variable *a)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < r->row_count; i++) {
		bool is_whole = true;

		for (unsigned k = 0; k < a->key_count; k++)
			is_whole &= r->rows[i].keys[k] != NULL;
		if (is_whole)
			r->rows[kept++] = r->rows[i];
	}
	r->row_count = kept;
}

static void end_aggregation(struct d_report *r, FILE *out, const struct d_printa *printa,
			    bool is_final)
{
	keep_whole_rows(r, printa->aggregation);
	if (!is_final && !printa->format)
		putc('\n', out);
	if (!is_final || !printa->aggregation->is_printed)
		write_aggregation(r, out, printa);
	r->row = (struct d_row){ 0 };
	printa->aggregation->is_printed = true;
	arena_free(&r->arena);
	r->rows = NULL;
	r->row_count = 0;
}

static void write_firing(struct d_report *r, FILE *out, int64_t id, int64_t cpu)
{
	const char *const *fields = r->program->probes[id - 1].fields;
	_cleanup_free_ char *name = xformat("%s:%s", fields[D_FUNCTION], fields[D_NAME]);

	if (!r->has_title)
		fprintf(out, "%3s %6s %32s\n", "CPU", "ID", "FUNCTION:NAME");
	r->has_title = true;
	fprintf(out, "%3d %6d %32s ", (int)cpu, (int)id, name);
}

static void count_overflow(struct d_report *r, size_t cpu, bool of_aggregation)
{
	while (r->overflows.count < 2 * cpu + 2)
		vec_push(&r->overflows, 0);
	r->overflows.items[2 * cpu + of_aggregation]++;
}

static void write_fault(struct d_report *r, const int64_t numbers[4], const char *text)
{
	const char *const *fields = r->program->probes[numbers[0] - 1].fields;

	if (skip_prefix(text, fault_text(FAULT_SIZED_ARRAY_FULL))) {
		count_overflow(r, numbers[3], numbers[1] < 0);
		return;
	}
	fprintf(stderr,
		"dtrace: error on enabled probe ID %d (ID %d: %s:%s:%s:%s): ", (int)numbers[0],
		(int)numbers[0], fields[0], fields[1], fields[2], fields[3]);
	if (skip_prefix(text, fault_text(FAULT_READ)))
		fprintf(stderr, "invalid address (0x%" PRIx64 ")", numbers[2]);
	else
		fputs(streq(text, fault_text(FAULT_DIVISION)) ? "divide-by-zero" : text, stderr);
	if (numbers[1])
		fprintf(stderr, " in action #%d at DIF offset 0\n", abs((int)numbers[1]));
	else
		fputs(" in predicate at DIF offset 0\n", stderr);
}

void d_report_message(void *context, FILE *out, const char *message)
{
	struct d_report *r = context;
	int64_t numbers[4];
	char *rest = (char *)message + !!*message;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = strtoll(rest, &rest, 10);
	switch (*message) {
	case D_KEY:
		r->row.keys[message[1] - '0'] = arena_strdup(&r->arena, message + 2);
		break;
	case D_ROW:
		r->row.bucket = numbers[0];
		r->row.value = numbers[1];
		arena_push(&r->arena, r->rows, r->row_count, r->row);
		r->row = (struct d_row){ 0 };
		break;
	case D_PRINTA:
		end_aggregation(r, out, &r->program->printas[numbers[0]], false);
		break;
	case D_FINAL:
		end_aggregation(
			r, out,
			&(struct d_printa){ .aggregation = r->program->variables[numbers[0]] },
			true);
		break;
	case D_FIRING:
		write_firing(r, out, numbers[0], numbers[1]);
		break;
	case D_DATE:
		write_date(out, rest, numbers[0]);
		break;
	case D_FRAMES:
	case D_USER_FRAMES:
		write_stack(r, out, *message == D_USER_FRAMES, message + 1);
		break;
	case D_STATUS:
		r->status = (int)(numbers[0] & 0xff);
		break;
	case D_FAULT:
		fflush(out);
		write_fault(r, numbers, rest + !!*rest);
		break;
	default:
		break;
	}
}

static void write_drops(uint64_t count, const char *kind, size_t cpu)
{
	if (count)
		fprintf(stderr, "dtrace: %" PRIu64 " %sdrop%s on CPU %zu\n", count, kind,
			count == 1 ? "" : "s", cpu);
}

void d_report_finish(struct d_report *r)
{
	for (unsigned cpu = 0; r->kernel && cpu < COUNTED_CPUS; cpu++)
		write_drops(kernel_dropped_on(r->kernel, cpu), "", cpu);
	for (size_t i = 0; i < r->overflows.count; i++)
		write_drops(r->overflows.items[i], i % 2 ? "aggregation " : "dynamic variable ",
			    i / 2);
	vec_free(&r->overflows);
	arena_free(&r->arena);
}
