#include "report/fleet/fleet_source.h"

#include <inttypes.h>

#include "report/fleet/dictionary.h"
#include "report/fleet/filter.h"
#include "report/profile_build.h"
#include "report/selection.h"

enum {
	MOST_HOSTS_IN_HINT = 8
};

/* One row of the server's sums. */
struct sum {
	uint64_t event, program, stack;
	const char *process, *comm, *cgroup;
	uint32_t pid, tid, step;
	uint64_t count, weight;
};

/* Threads of any hosts that agree in the key are one. */
struct known_thread {
	struct {
		const char *process, *comm;
		uint32_t program, pid, tid, zero;
	} key;
	uint32_t id; /* the profile's plus one; 0 until a selected sum needs it */
};

struct known_name {
	struct {
		const char *name;
		uint64_t number;
	} key;
};

struct fleet_source {
	const struct profile_request *request;
	const struct profile_spec *spec;
	struct server server;
	struct clickhouse clickhouse;
	struct profile *profile;
	char *batches, *samples; /* SQL conditions */
	struct dictionary dictionary;
	struct selection selection;
	VEC(struct sum) sums;
	VEC(struct count_row) counts; /* for each sum, in the dictionary's ids */
	struct table threads, processes, cgroups;
	uint32_t *events; /* the profile's ids plus one, by the dictionary's */
};

static void source_free(struct fleet_source *source)
{
	clickhouse_close(&source->clickhouse);
	server_free(&source->server);
	profile_destroy(source->profile);
	free(source->batches);
	free(source->samples);
	dictionary_free(&source->dictionary);
	selection_free(&source->selection);
	vec_free(&source->sums);
	vec_free(&source->counts);
	table_free(&source->threads);
	table_free(&source->processes);
	table_free(&source->cgroups);
	free(source->events);
}

static const char *take_string(struct fleet_source *source, struct cursor *rows)
{
	return profile_string(source->profile, take_text(rows, &source->dictionary.strings));
}

static struct error *explain_emptiness(struct fleet_source *source)
{
	_cleanup_(strset_free) struct strset hosts = { 0 };
	struct error *err = error_hint(error_new(NOTHING_SELECTED), "no sample in %s fits the spec",
				       source->server.name);
	struct cursor rows;

	error_free(clickhouse_select(&source->clickhouse, &rows,
				     "SELECT DISTINCT host FROM batches ORDER BY host"));
	while (rows.left)
		take_text(&rows, &hosts);

	_cleanup_free_ char *list = strset_summary(&hosts, MOST_HOSTS_IN_HINT);
	return spec_hint_at_tags(source->spec,
				 list ? error_hint(err, "its hosts are: %s", list) : err);
}

static void take_origin(struct fleet_source *source, struct cursor *rows, uint64_t hosts)
{
	struct profile_origin *origin = &source->profile->origin;
	_cleanup_free_ char *several = xformat("%" PRIu64 " hosts", hosts);

	origin->source = profile_string(source->profile, source->server.name);
	origin->host = take_string(source, rows);
	origin->kernel_release = take_string(source, rows);
	origin->architecture = take_string(source, rows);
	origin->cpu_name = take_string(source, rows);
	origin->target = take_string(source, rows);
	origin->cpu_mhz = cursor_unsigned(rows, 4);
	origin->cpu_count = cursor_unsigned(rows, 4);
	origin->user_only = cursor_unsigned(rows, 1);
	if (hosts > 1)
		origin->host = origin->target = profile_string(source->profile, several);
}

/* Reads what the selected hosts' recordings have in common. */
static struct error *survey(struct fleet_source *source)
{
	struct profile *profile = source->profile;
	struct cursor rows;
	struct error *err = clickhouse_select(
		&source->clickhouse, &rows,
		"SELECT uniqExact(host), min(began), max(time), max(slice_length), "
		"groupUniqArray(separate), groupUniqArrayArray(lacks), argMin(host, began), "
		"argMin(kernel, began), argMin(architecture, began), argMin(cpu_name, began), "
		"argMin(target, began), argMin(cpu_mhz, began), argMin(cpu_count, began), "
		"max(user_only) FROM batches WHERE %s",
		source->batches);
	if (err)
		return err;

	uint64_t hosts = rows.left ? cursor_unsigned(&rows, 8) : 0;
	if (!hosts)
		return clickhouse_check_answer(&source->clickhouse,
					       &(struct cursor){ .failed = rows.failed })
			       ?: explain_emptiness(source);

	int64_t start = (int64_t)cursor_unsigned(&rows, 8) & INT64_MAX;
	profile->end = (int64_t)cursor_unsigned(&rows, 8) & INT64_MAX;
	profile_set_span(profile, start, source->spec->window);

	int64_t slice_length = (int64_t)cursor_unsigned(&rows, 8);
	uint32_t separate = 0;
	for (size_t i = take_length(&rows); i--;)
		separate |= cursor_unsigned(&rows, 4);
	profile->separate = profile_separation(source->request, separate) & ~SEPARATE_CPU;
	if (source->request->max_steps)
		profile_plan_timeline(profile, slice_length, source->request->max_steps);
	for (size_t i = take_length(&rows); i--;)
		vec_push(&profile->lacks, take_string(source, &rows));
	take_origin(source, &rows, hosts);
	return clickhouse_check_answer(&source->clickhouse, &rows);
}

static struct error *read_sums(struct fleet_source *source)
{
	const struct profile *profile = source->profile;
	const struct profile_spec *spec = source->spec;
	bool by_id = profile->separate & SEPARATE_THREAD || source->request->by_process ||
		     spec->tids.count || spec->tgids.count;
	bool by_cgroup = source->request->keep & PROFILE_CGROUPS || spec->cgroups.count;
	_cleanup_free_ char *step =
		profile->step_length
			? xformat("least(intDiv(greatest(toInt64(time) - %" PRId64 ", 0), %" PRId64
				  "), %" PRIu32 ")",
				  profile->start, profile->step_length, profile->step_count - 1)
			: xstrdup("0");
	struct cursor rows;
	struct error *err = clickhouse_select(
		&source->clickhouse, &rows,
		"SELECT event, program, %s AS by_stack, process, comm, "
		"substring(cgroup, 1, %d) AS by_cgroup, toUInt32(pid * %d) AS by_pid, "
		"toUInt32(tid * %d) AS by_tid, toUInt32(materialize(%s)) AS step, "
		"sum(count), sum(weight) FROM samples FINAL WHERE %s "
		"GROUP BY event, program, by_stack, process, comm, by_cgroup, by_pid, by_tid, step "
		"ORDER BY process, comm, by_pid, by_tid, by_stack, step",
		dictionary_stack_key(&source->dictionary), by_cgroup ? PATH_MAX : 0, by_id, by_id,
		step, source->samples);

	while (rows.left) {
		struct sum sum = { .event = cursor_unsigned(&rows, 8) };

		sum.program = cursor_unsigned(&rows, 8);
		sum.stack = cursor_unsigned(&rows, 8);
		sum.process = take_string(source, &rows);
		sum.comm = take_string(source, &rows);
		sum.cgroup = take_string(source, &rows);
		sum.pid = cursor_unsigned(&rows, 4);
		sum.tid = cursor_unsigned(&rows, 4);
		sum.step = cursor_unsigned(&rows, 4);
		sum.count = cursor_unsigned(&rows, 8);
		sum.weight = cursor_unsigned(&rows, 8);
		rows.failed |= sum.step >= MAX(profile->step_count, 1);
		vec_push(&source->sums, sum);
	}
	return err ?: clickhouse_check_answer(&source->clickhouse, &rows);
}

static uint32_t number_of(struct table *names, const char *name, uint64_t number, bool *ret_added)
{
	struct known_name wanted = { { name, number } };

	return table_index_of(names, table_insert(names, &wanted.key, ret_added)) + 1;
}

/* Gives the dictionary's contents the sum's thread and cgroup.  False if the server lacks a part.
 */
static bool add_count(struct fleet_source *source, const struct sum *sum)
{
	struct dictionary *dictionary = &source->dictionary;
	struct store_contents *contents = &dictionary->contents;
	uint32_t program = dictionary_find(dictionary, FLEET_IMAGES, sum->program);
	struct known_thread wanted = { .key = { sum->process, sum->comm, program, sum->pid,
						sum->tid, 0 } };
	struct count_row count = { .event = dictionary_find(dictionary, FLEET_EVENTS, sum->event),
				   .stack = dictionary_find(dictionary, FLEET_STACKS, sum->stack) };
	bool added;

	uint32_t process = number_of(&source->processes, sum->process, sum->pid, &added);
	if (added)
		vec_push(&contents->processes, (struct process_row){ .pid = sum->pid });
	count.thread = table_index_of(&source->threads,
				      table_insert(&source->threads, &wanted.key, &added)) +
		       1;
	if (added)
		vec_push(&contents->threads,
			 (struct thread_row){ process, sum->tid, sum->comm, program });
	if (*sum->cgroup) {
		count.cgroup = number_of(&source->cgroups, sum->cgroup, 0, &added);
		if (added)
			vec_push(&contents->cgroups, (struct cgroup_row){ sum->cgroup });
	}
	vec_push(&source->counts, count);
	return count.event && count.stack && (program || !sum->program);
}

/* The profile's id, or PROFILE_NONE unless the spec selects it. */
static uint32_t event_of(struct fleet_source *source, uint32_t id)
{
	if (id && !source->events[id] && source->selection.events.items[id - 1])
		source->events[id] = profile_add_recorded_event(
					     source->profile,
					     &source->dictionary.contents.events.items[id - 1]) +
				     1;
	return source->events[id] - 1;
}

static uint32_t take_event(struct fleet_source *source, struct cursor *rows, bool *ret_named)
{
	uint64_t id = cursor_unsigned(rows, 8);

	*ret_named = id;
	return event_of(source, dictionary_find(&source->dictionary, FLEET_EVENTS, id));
}

/* Events come in the order in which they were asked for. */
static struct error *read_event_times(struct fleet_source *source)
{
	struct cursor rows;
	struct error *err = clickhouse_select(
		&source->clickhouse, &rows,
		"SELECT which, sum(wanted), sum(counting) FROM (SELECT timed_events, enabled, running "
		"FROM batches FINAL WHERE %s) ARRAY JOIN timed_events AS which, enabled AS wanted, "
		"running AS counting, arrayEnumerate(timed_events) AS place "
		"GROUP BY which ORDER BY min(place), which",
		source->batches);

	while (rows.left) {
		uint32_t event = take_event(source, &rows, &(bool){ false });
		uint64_t enabled = cursor_unsigned(&rows, 8), running = cursor_unsigned(&rows, 8);

		if (event != PROFILE_NONE) {
			source->profile->events.items[event].enabled += enabled;
			source->profile->events.items[event].running += running;
		}
	}
	return err ?: clickhouse_check_answer(&source->clickhouse, &rows);
}

static struct error *read_losses(struct fleet_source *source)
{
	struct cursor rows;
	struct error *err = clickhouse_select(
		&source->clickhouse, &rows,
		"SELECT which, cause, sum(lost) FROM (SELECT loss_events, loss_causes, loss_counts "
		"FROM batches FINAL WHERE %s) ARRAY JOIN loss_events AS which, loss_causes AS cause, "
		"loss_counts AS lost GROUP BY which, cause",
		source->batches);

	while (rows.left) {
		bool named;
		uint32_t event = take_event(source, &rows, &named);
		uint64_t cause = cursor_unsigned(&rows, 4), count = cursor_unsigned(&rows, 8);

		if (!named || event != PROFILE_NONE)
			source->profile->losses[cause < LOSS_CAUSE_LIMIT ? cause : 0] += count;
	}
	return err ?: clickhouse_check_answer(&source->clickhouse, &rows);
}

static uint32_t thread_of(struct fleet_source *source, uint32_t id)
{
	const struct thread_row *row = &source->dictionary.contents.threads.items[id - 1];
	struct known_thread *known = table_at(&source->threads, id - 1);

	if (known->id)
		return known->id - 1;
	vec_push(&source->profile->threads,
		 (struct profile_thread){
			 .pid = known->key.pid,
			 .tid = row->tid,
			 .process = row->process - 1,
			 .program = row->program
					    ? dictionary_image(&source->dictionary, row->program)
					    : PROFILE_NONE,
			 .comm = row->comm,
			 .process_name = known->key.process,
		 });
	known->id = source->profile->threads.count;
	return known->id - 1;
}

static void add_sample(struct fleet_source *source, const struct sum *sum,
		       const struct count_row *count)
{
	enum selection_verdict verdict = selection_judge(&source->selection, count);
	struct profile_sample sample = { .count = sum->count, .weight = sum->weight };

	if (verdict == SELECTED_IF_SEPARATED)
		source->profile->unseparated += sum->count;
	if (verdict != SELECTED)
		return;
	sample.key.event = event_of(source, count->event);
	sample.key.thread = thread_of(source, count->thread);
	sample.key.stack = dictionary_stack(&source->dictionary, count->stack);
	sample.key.cpu = PROFILE_NONE;
	sample.key.cgroup = count->cgroup && source->request->keep & PROFILE_CGROUPS
				    ? profile_add_cgroup(source->profile, sum->cgroup)
				    : PROFILE_NONE;
	sample.key.step = sum->step;
	profile_add_sample(source->profile, &sample);
}

/* The sums are read first: whatever they refer to was inserted before them. */
static struct error *fill(struct fleet_source *source)
{
	source->samples = filter_for_samples(source->spec, source->profile->start);

	struct error *err = read_sums(source)
				    ?: dictionary_read(&source->dictionary, &source->clickhouse,
						       source->samples);
	if (err)
		return err;
	vec_for_each(sum, &source->sums)
		if (!add_count(source, sum))
			return error_hint(
				error_new("%s has samples whose stacks it lacks",
					  source->server.name),
				"try again if a replica is behind; if rows were deleted, send the "
				"sessions with 'sonde push --again', or choose a later --since");
	source->selection = (struct selection){
		.spec = source->spec,
		.contents = &source->dictionary.contents,
		.separate = source->profile->separate,
		.exclude_dependent = source->request->exclude_dependent,
	};
	selection_extend(&source->selection);
	source->events = xcalloc(source->dictionary.contents.events.count + 1, sizeof(uint32_t));
	if ((err = read_event_times(source) ?: read_losses(source)))
		return err;
	for (size_t i = 0; i < source->sums.count; i++)
		add_sample(source, &source->sums.items[i], &source->counts.items[i]);
	return source->profile->samples.count ? NULL : explain_emptiness(source);
}

static struct error *check_request(const struct fleet_source *source)
{
	const struct profile_request *request = source->request;

	if (source->server.kind != SERVER_CLICKHOUSE)
		return error_hint(error_usage("--from reads only ClickHouse"),
				  "look at what Pyroscope has in Grafana");
	if (request->keep & PROFILE_WAITS || request->separate & SEPARATE_CPU)
		return error_hint(
			error_usage("a server has neither CPU numbers nor the causes of waits"),
			"read the session on its host");
	return filter_check(source->spec);
}

struct error *fleet_source_load(const struct profile_request *request,
				const struct profile_spec *spec, struct profile **ret)
{
	_cleanup_(source_free) struct fleet_source source = {
		.request = request,
		.spec = spec,
		.profile = profile_create(request->demangle),
		.threads = TABLE_OF(struct known_thread),
		.processes = TABLE_OF(struct known_name),
		.cgroups = TABLE_OF(struct known_name),
	};
	struct error *err = server_parse(request->from, &source.server) ?: check_request(&source);

	if (err)
		return err;
	source.clickhouse.server = &source.server;
	source.dictionary.profile = source.profile;
	source.dictionary.keep = request->keep;
	source.batches = filter_for_batches(spec);
	err = clickhouse_check_tables(&source.clickhouse, false) ?: survey(&source) ?: fill(&source);
	if (!err)
		*ret = take_ptr(source.profile);
	return err;
}
