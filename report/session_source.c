#include "report/session_source.h"

#include <inttypes.h>

#include "report/profile_build.h"
#include "report/selection.h"
#include "report/session_names.h"

enum {
	COUNTS_PER_PROGRESS = 1 << 14
};

/* For each row of a table, the profile's id, or PROFILE_NONE while no selected count needs it. */
typedef VEC(uint32_t) id_map;

struct session_source {
	struct profile *profile;
	const struct profile_request *request;
	struct store_reader *reader;
	const struct store_contents *contents;
	struct selection selection;
	struct session_names names;

	id_map events, processes, threads, cgroups, stacks;
	VEC(uint8_t) endings; /* of each stack */
	VEC(uint32_t) steps;  /* of each slice */
	VEC(uint32_t) path;   /* the stacks that add_stack() has yet to add */
	size_t times_seen, losses_seen;
	uint64_t counts_seen, sample_count;

	bool extended; /* the maps cover the contents of this advance */
	struct progress *progress;
};

struct error *session_source_open(struct profile *profile, const struct profile_request *request,
				  const struct profile_spec *spec, const char *folder,
				  const char *path, struct session_source **ret)
{
	_cleanup_(session_source_closep) struct session_source *source =
		xcalloc(1, sizeof(*source));
	struct error *err = store_reader_open(path, &source->reader);

	if (!err)
		err = store_reader_advance(source->reader, NULL, NULL);
	if (err)
		return err;
	source->profile = profile;
	source->request = request;
	source->contents = store_reader_contents(source->reader);
	source->selection = (struct selection){ .spec = spec,
						.contents = source->contents,
						.exclude_dependent = request->exclude_dependent };
	source->names = (struct session_names){ .profile = profile,
						.contents = source->contents,
						.request = request,
						.folder = folder };
	*ret = take_ptr(source);
	return NULL;
}

void session_source_close(struct session_source *source)
{
	if (!source)
		return;
	selection_free(&source->selection);
	session_names_free(&source->names);
	vec_free(&source->events);
	vec_free(&source->processes);
	vec_free(&source->threads);
	vec_free(&source->cgroups);
	vec_free(&source->stacks);
	vec_free(&source->endings);
	vec_free(&source->steps);
	vec_free(&source->path);
	store_reader_close(source->reader);
	free(source);
}

const struct store_contents *session_source_contents(const struct session_source *source)
{
	return source->contents;
}

uint64_t session_source_sample_count(const struct session_source *source)
{
	return source->sample_count;
}

static void extend_events(struct session_source *source)
{
	const struct store_contents *contents = source->contents;
	struct profile *profile = source->profile;

	for (size_t i = source->events.count; i < contents->events.count; i++)
		vec_push(&source->events,
			 source->selection.events.items[i]
				 ? profile_add_recorded_event(profile, &contents->events.items[i])
				 : PROFILE_NONE);
	while (source->times_seen < contents->event_times.count) {
		const struct event_time_row *row =
			&contents->event_times.items[source->times_seen++];
		uint32_t event = source->events.items[row->event - 1];

		if (event != PROFILE_NONE) {
			profile->events.items[event].enabled += row->enabled;
			profile->events.items[event].running += row->running;
		}
	}
}

/* A batch holds what happened since the one before it. */
static bool is_in_window(const struct session_source *source, uint32_t batch)
{
	const struct batch_row *row = &source->contents->batches.items[batch - 1];
	int64_t from = source->contents->runs.items[row->run - 1].started;

	return window_meets(source->selection.spec->window,
			    batch > 1 ? MAX(row[-1].time, from) : from, row->time);
}

/* Nothing more is known of a lost sample, so it counts unless its time, event or CPU rules it out.
 */
static void extend_losses(struct session_source *source)
{
	while (source->losses_seen < source->contents->losses.count) {
		const struct loss_row *row = &source->contents->losses.items[source->losses_seen++];

		if (is_in_window(source, row->batch) &&
		    (!row->event || source->selection.events.items[row->event - 1]) &&
		    (row->cpu < 0 || spec_allows_number(&source->selection.spec->cpus, row->cpu)))
			source->profile->losses[row->cause < LOSS_CAUSE_LIMIT ? row->cause : 0] +=
				row->count;
	}
}

static void extend_endings(struct session_source *source)
{
	for (size_t i = source->endings.count; i < source->contents->stacks.count; i++) {
		const struct stack_row *row = &source->contents->stacks.items[i];
		uint32_t ending =
			row->parent ? source->endings.items[row->parent - 1] : row->ending;

		vec_push(&source->endings, stack_end_from_number(ending));
	}
}

static void extend_steps(struct session_source *source)
{
	const struct profile *profile = source->profile;

	for (size_t i = source->steps.count;
	     profile->step_length && i < source->contents->slices.count; i++) {
		int64_t time = MAX(source->contents->slices.items[i].time, profile->start);
		uint64_t step = ((uint64_t)time - profile->start) / profile->step_length;

		vec_push(&source->steps, (uint32_t)MIN(step, profile->step_count - 1));
	}
}

static void extend_map(id_map *map, size_t count)
{
	while (map->count < count)
		vec_push(map, PROFILE_NONE);
}

static void extend(struct session_source *source)
{
	const struct store_contents *contents = source->contents;

	source->selection.start = source->profile->start;
	source->selection.separate = source->profile->separate;
	selection_extend(&source->selection);
	session_names_extend(&source->names);
	extend_events(source);
	extend_losses(source);
	extend_endings(source);
	extend_steps(source);
	extend_map(&source->processes, contents->processes.count);
	extend_map(&source->threads, contents->threads.count);
	extend_map(&source->cgroups, contents->cgroups.count);
	extend_map(&source->stacks, contents->stacks.count);
	source->extended = true;
}

static void add_thread(struct session_source *source, uint32_t id)
{
	const struct thread_row *row = &source->contents->threads.items[id - 1];
	uint32_t *process = &source->processes.items[row->process - 1];
	struct profile *profile = source->profile;

	if (*process == PROFILE_NONE)
		*process = profile_new_process(profile);
	source->threads.items[id - 1] = (uint32_t)profile->threads.count;
	vec_push(&profile->threads,
		 (struct profile_thread){
			 .pid = source->contents->processes.items[row->process - 1].pid,
			 .tid = row->tid,
			 .process = *process,
			 .program = row->program ? session_names_image(&source->names, row->program)
						 : PROFILE_NONE,
			 .comm = profile_string(profile, row->comm),
			 .process_name = session_names_process(&source->names, row),
		 });
}

static uint32_t cgroup_of(struct session_source *source, uint32_t id)
{
	if (!id || !(source->request->keep & PROFILE_CGROUPS))
		return PROFILE_NONE;

	uint32_t *known = &source->cgroups.items[id - 1];
	if (*known == PROFILE_NONE)
		*known = profile_add_cgroup(source->profile,
					    source->contents->cgroups.items[id - 1].path);
	return *known;
}

/* Without recursion, since a stack may be thousands of frames deep. */
static void add_stack(struct session_source *source, uint32_t id)
{
	const struct stack_row *rows = source->contents->stacks.items;
	enum stack_end ending = source->endings.items[id - 1];
	uint32_t *known = source->stacks.items, node = PROFILE_NONE;

	vec_push(&source->path, id);
	if (source->request->keep & PROFILE_CALLERS) {
		while ((id = rows[id - 1].parent) && known[id - 1] == PROFILE_NONE)
			vec_push(&source->path, id);
		node = id ? known[id - 1] : profile_stack_root(source->profile, ending);
	}
	while (source->path.count) {
		id = source->path.items[--source->path.count];
		node = known[id - 1] = profile_add_stack(
			source->profile, node,
			session_names_frame(&source->names, rows[id - 1].frame), ending);
	}
}

static bool keeps_cpus(const struct session_source *source)
{
	return source->request->keep & PROFILE_CPUS && source->profile->separate & SEPARATE_CPU;
}

static void add_count(void *context, const struct count_row *count)
{
	struct session_source *source = context;

	if (!source->extended)
		extend(source);
	source->sample_count += count->count;
	if (++source->counts_seen % COUNTS_PER_PROGRESS == 0)
		progress_show(source->progress, "reading %" PRIu64 " samples",
			      source->sample_count);

	enum selection_verdict verdict = selection_judge(&source->selection, count);
	if (verdict == SELECTED_IF_SEPARATED)
		source->profile->unseparated += count->count;
	if (verdict != SELECTED || (!count->count && !count->weight))
		return;
	if (source->threads.items[count->thread - 1] == PROFILE_NONE)
		add_thread(source, count->thread);
	if (source->stacks.items[count->stack - 1] == PROFILE_NONE)
		add_stack(source, count->stack);

	struct profile_sample sample = {
		.key = {
			.event = source->events.items[count->event - 1],
			.thread = source->threads.items[count->thread - 1],
			.stack = source->stacks.items[count->stack - 1],
			.cpu = keeps_cpus(source) ? count->cpu : PROFILE_NONE,
			.cgroup = cgroup_of(source, count->cgroup),
			.step = source->steps.count ? source->steps.items[count->slice - 1] : 0,
		},
		.count = count->count,
		.weight = count->weight,
	};
	profile_add_sample(source->profile, &sample);
}

static uint32_t thread_of(struct session_source *source, uint32_t id)
{
	if (id && source->threads.items[id - 1] == PROFILE_NONE)
		add_thread(source, id);
	return id ? source->threads.items[id - 1] : PROFILE_NONE;
}

static uint32_t stack_of(struct session_source *source, uint32_t id)
{
	if (id && source->stacks.items[id - 1] == PROFILE_NONE)
		add_stack(source, id);
	return id ? source->stacks.items[id - 1] : PROFILE_NONE;
}

static void add_wait(void *context, const struct wait_row *row)
{
	struct session_source *source = context;
	struct count_row count = { row->slice,	row->event, row->thread, row->cpu,
				   row->cgroup, row->stack, 0,		 0 };

	if (!source->extended)
		extend(source);
	if ((!row->stack && source->selection.by_image) ||
	    selection_judge(&source->selection, &count) != SELECTED)
		return;

	struct profile_wait_key key = {
		.thread = thread_of(source, row->thread),
		.stack = stack_of(source, row->stack),
		.early = row->early,
		.lock_image = row->lock_image
				      ? session_names_open_image(&source->names, row->lock_image)
				      : PROFILE_NONE,
		.lock = row->lock,
		.waker = thread_of(source, row->waker),
		.waker_stack = stack_of(source, row->waker_stack),
	};
	struct profile_wait *sum = table_insert(&source->profile->waits, &key, NULL);
	sum->count += row->count;
	sum->ended += row->ended;
	sum->blocked += row->blocked;
	sum->queued += row->queued;
	sum->woken += row->woken;
}

static bool slices_are_alike(void *context, uint32_t first, uint32_t last)
{
	struct session_source *source = context;

	if (!source->extended)
		extend(source);

	const bool *selected = source->selection.slices.items;
	const uint32_t *steps = source->steps.items;
	for (uint32_t i = first; i < last; i++)
		if (selected[i] != selected[i - 1] ||
		    (source->steps.count && steps[i] != steps[i - 1]))
			return false;
	return true;
}

struct error *session_source_advance(struct session_source *source, bool more_to_come,
				     struct progress *progress)
{
	bool needs_cpus = keeps_cpus(source) || source->selection.spec->cpus.count;

	source->extended = false;
	source->progress = progress;
	store_reader_allow_totals(source->reader, needs_cpus ? NULL : slices_are_alike);
	if (source->request->keep & PROFILE_WAITS)
		store_reader_want_waits(source->reader, add_wait);

	struct error *err = store_reader_advance(source->reader, add_count, source);
	if (!source->extended)
		extend(source);
	/* After an error too, since a live view goes on showing the profile. */
	session_names_resolve(&source->names, more_to_come, progress);
	return err;
}

struct hit_visit {
	const struct session_source *source;
	profile_hit_fn *visit;
	void *context;
};

static void visit_hit(void *context, const struct hit_row *row)
{
	const struct hit_visit *visit = context;
	const struct session_source *source = visit->source;
	struct count_row count = { 0,		row->event, row->thread, row->cpu,
				   row->cgroup, row->stack, 1,		 0 };
	struct profile_hit hit = { .time = row->time,
				   .event = source->events.items[row->event - 1],
				   .thread = source->threads.items[row->thread - 1],
				   .stack = source->stacks.items[row->stack - 1],
				   .cpu = row->cpu,
				   .arguments = row->arguments };

	/* Its count has brought in its thread and its stack, unless someone has deleted that. */
	if (selection_judge(&source->selection, &count) == SELECTED &&
	    window_meets(source->selection.spec->window, row->time, row->time) &&
	    hit.thread != PROFILE_NONE && hit.stack != PROFILE_NONE)
		visit->visit(visit->context, &hit);
}

struct error *session_source_visit_hits(struct session_source *source, profile_hit_fn *visit,
					void *context)
{
	return store_reader_visit_hits(source->reader, visit_hit,
				       &(struct hit_visit){ source, visit, context });
}
