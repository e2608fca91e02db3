/* The viewer's page, with a profile in it.  viewer/profile.js describes the data. */
#include "lib/base/clock.h"
#include "lib/base/quote.h"
#include "report/export/format.h"
#include "report/export/source_lines.h"

static const unsigned char page_bytes[] = {
#include "report/export/viewer.inc"
	0
};
static const char data_marker[] = "PROFILE_GOES_HERE";

enum {
	MOST_STEPS = 400,
	MOST_ROWS = 1000000, /* above this, the timeline gets coarser to keep the page quick */
	WHOLE = 1000000000,  /* what each event adds up to in the tree */
};

struct row {
	struct row_key {
		uint32_t event, thread, step, node;
	} key;
	uint64_t value;
};

/* One side's samples. */
struct recording {
	const struct profile *profile;
	struct table rows;
	uint32_t steps_merged; /* into each step of the page's timeline */
};

struct page_data {
	struct json json;
	struct call_tree tree;
	struct recording recordings[SIDE_COUNT];
	size_t side_count;
	uint32_t *places; /* of each node, in depth-first order */
};

static void page_data_free(struct page_data *data)
{
	call_tree_free(&data->tree);
	for (size_t side = 0; side < data->side_count; side++)
		table_free(&data->recordings[side].rows);
	free(data->places);
}

/* A browser would hide a control character, or obey it. */
static void write_name(struct json *json, const char *key, const char *text)
{
	_cleanup_free_ char *visible = quoted_for_terminal(text);

	json_string(json, key, visible);
}

static void add_row(struct table *rows, struct row_key key, uint64_t value)
{
	struct row *row = table_insert(rows, &key, NULL);

	row->value += value;
}

static void halve_timeline(struct recording *recording)
{
	_cleanup_(table_free) struct table fine = recording->rows;

	recording->rows = TABLE_OF(struct row);
	recording->steps_merged *= 2;
	table_for_each(struct row, row, &fine) {
		row->key.step /= 2;
		add_row(&recording->rows, row->key, row->value);
	}
}

static uint32_t step_count(const struct recording *recording)
{
	return MAX(howmany(recording->profile->step_count, recording->steps_merged), 1);
}

/* The page lists the new side's events.  PROFILE_NONE for one that only the old side has. */
static uint32_t page_event(const struct page_data *data, enum tree_side side, uint32_t event)
{
	const struct profile *profile = data->recordings[SIDE_NEW].profile;

	if (side == SIDE_NEW)
		return event;
	vec_for_each(listed, &profile->events)
		if (matching_event(data->recordings[side].profile, listed) == event)
			return listed - profile->events.items;
	return PROFILE_NONE;
}

static void add_recording(struct page_data *data, const struct profile *profile)
{
	enum tree_side side = data->side_count++;
	struct recording *recording = &data->recordings[side];
	/* The page has one list of threads, the old side's last. */
	uint32_t first_thread = side ? data->recordings[SIDE_NEW].profile->threads.count : 0;

	*recording = (struct recording){ profile, TABLE_OF(struct row), 1 };
	profile_for_each_sample(sample, profile) {
		uint64_t value = profile_value(profile, sample);
		uint32_t event = page_event(data, side, sample->key.event);

		if (event == PROFILE_NONE || !value)
			continue;

		/* The tree's sums only choose the hot functions, so all events weigh the same. */
		uint64_t all = profile_event_total(&profile->events.items[sample->key.event]);
		struct profile_sample share = { .key = sample->key };
		share.count = share.weight = (uint64_t)((double)value / MAX(all, value) * WHOLE);

		struct row_key key = { event, first_thread + sample->key.thread, sample->key.step,
				       call_tree_add(&data->tree, side, &share) };
		add_row(&recording->rows, key, value);
	}
	while (recording->rows.count > MOST_ROWS && step_count(recording) > 16)
		halve_timeline(recording);
}

static void write_nodes(struct page_data *data)
{
	const struct call_tree *tree = &data->tree;
	_cleanup_vec_ VEC(const struct tree_node *) order = { 0 };
	static const struct {
		const char *name;
		size_t offset;
	} columns[] = {
		{ "depth", offsetof(struct tree_node, depth) },
		{ "func", offsetof(struct tree_node, key.function) },
		{ "inlined", offsetof(struct tree_node, key.inlined) },
		{ "file", offsetof(struct tree_node, key.file) },
		{ "line", offsetof(struct tree_node, key.line) },
	};
	uint32_t id = 0;

	data->places = xcalloc(tree->nodes.count, sizeof(*data->places));
	do {
		data->places[id] = order.count;
		vec_push(&order, call_tree_node(tree, id));
	} while ((id = call_tree_next(tree, id, true)));

	json_open(&data->json, "nodes", '{');
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		json_open(&data->json, columns[i].name, '[');
		vec_for_each(node, &order)
			json_number(&data->json, NULL,
				    *(const uint32_t *)((const char *)*node + columns[i].offset));
		json_close(&data->json, ']');
	}
	json_close(&data->json, '}');
}

static void write_samples(struct page_data *data, const struct table *rows)
{
	static const char *const columns[] = { "event", "thread", "step", "node", "value" };

	json_open(&data->json, "samples", '{');
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		json_open(&data->json, columns[i], '[');
		table_for_each(const struct row, row, rows) {
			uint64_t cells[] = { row->key.event, row->key.thread, row->key.step,
					     data->places[row->key.node], row->value };

			json_number(&data->json, NULL, cells[i]);
		}
		json_close(&data->json, ']');
	}
	json_close(&data->json, '}');
}

static void write_recording(struct page_data *data, const struct recording *recording)
{
	const struct profile *profile = recording->profile;
	_cleanup_(string_vec_free) string_vec caveats = { 0 };
	struct json *json = &data->json;

	json_open_row(json);
	write_name(json, "host", profile->origin.host);
	write_name(json, "kernel", profile->origin.kernel_release);
	write_name(json, "cpu", profile->origin.cpu_name);
	json_number(json, "start", profile->start / NS_PER_MS);
	json_real(json, "duration", export_seconds(profile));
	json_real(json, "stepLength",
		  (double)profile->step_length * recording->steps_merged / NS_PER_SECOND);
	json_number(json, "stepCount", step_count(recording));

	profile_caveats(profile, true, &caveats);
	json_open(json, "caveats", '[');
	vec_for_each(caveat, &caveats)
		write_name(json, NULL, *caveat);
	json_close(json, ']');
	write_samples(data, &recording->rows);
	json_close(json, '}');
}

/* 0 unless every sample stands for the same time. */
static double seconds_for_each_value(const struct profile_event *event)
{
	double unit = profile_event_unit_seconds(event);

	if (event->weighted)
		return unit;
	return event->count ? unit * event->weight / event->count : 0;
}

static bool has_same_rate(const struct profile *old, const struct profile_event *event)
{
	uint32_t match = old ? matching_event(old, event) : PROFILE_NONE;

	if (match == PROFILE_NONE)
		return false;
	return event->weighted || (old->events.items[match].period == event->period &&
				   old->events.items[match].frequency == event->frequency);
}

static void write_events(struct json *json, const struct export_input *input)
{
	json_open(json, "events", '[');
	vec_for_each(event, &input->profile->events) {
		json_open_row(json);
		write_name(json, "name", event->name);
		write_name(json, "unit", export_unit(event));
		json_number(json, "total", profile_event_total(event));
		json_real(json, "seconds", seconds_for_each_value(event));
		json_bool(json, "sameRate", has_same_rate(input->old, event));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_threads(struct page_data *data)
{
	struct json *json = &data->json;

	json_open(json, "threads", '[');
	for (size_t side = 0; side < data->side_count; side++) {
		vec_for_each(thread, &data->recordings[side].profile->threads) {
			json_open_row(json);
			json_number(json, "pid", thread->pid);
			json_number(json, "tid", thread->tid);
			write_name(json, "name", thread->comm);
			json_number(json, "process", thread->process);
			write_name(json, "processName", thread->process_name);
			json_close(json, '}');
		}
	}
	json_close(json, ']');
}

static void write_functions(struct json *json, struct call_tree *tree)
{
	json_open(json, "functions", '[');
	table_for_each(const struct tree_function, function, &tree->functions) {
		json_open_row(json);
		write_name(json, "name", function->key.name);
		if (function->brief != function->key.name)
			write_name(json, "brief", function->brief);
		write_name(json, "image", function->image);
		json_number(json, "kind", function->kind);
		json_number(json, "file", strset_add(&tree->files, function->file ?: ""));
		json_number(json, "line", function->line);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_data(FILE *out, const struct export_input *input)
{
	_cleanup_(page_data_free) struct page_data data = { .json.out = out };
	_cleanup_free_ char *title = export_title(input);
	struct json *json = &data.json;

	call_tree_init(&data.tree, TREE_LINES, input->profile, input->old);
	add_recording(&data, input->profile);
	if (input->old)
		add_recording(&data, input->old);
	call_tree_finish(&data.tree);
	call_tree_sum_functions(&data.tree);

	json_open(json, NULL, '{');
	write_name(json, "title", title);
	json_bool(json, "byAmount", input->by_amount);
	write_events(json, input);
	write_threads(&data);
	write_functions(json, &data.tree);
	source_lines_write(json, &data.tree, WHOLE, !input->without_source);
	write_nodes(&data);
	json_open(json, "recordings", '[');
	for (size_t side = 0; side < data.side_count; side++)
		write_recording(&data, &data.recordings[side]);
	json_close(json, ']');
	json_close(json, '}');
}

static struct error *write_html(FILE *out, const struct export_input *input)
{
	const char *page = (const char *)page_bytes;
	const char *marker = strstr(page, data_marker);

	fwrite(page, 1, marker - page, out);
	write_data(out, input);
	fputs(marker + strlen(data_marker), out);
	return NULL;
}

const struct export_format format_html = {
	.name = "html",
	.endings = { ".html", ".htm" },
	.keep = PROFILE_CALLERS | PROFILE_LINES,
	.max_steps = MOST_STEPS,
	.shows_difference = true,
	.unreadable = true,
	.write = write_html,
};
