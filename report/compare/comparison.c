#include "report/compare/comparison.h"

#include <math.h>

#include "report/import/builder.h"

struct gathering {
	struct comparison *comparison;
	struct table functions;	    /* of struct compared_function */
	uint64_t period, frequency; /* of the first run */
	bool is_weighted;
	bool has_run[2]; /* without the kernel, and with it */
};

/* What a sample stands for. */
struct measure {
	const char *unit;
	double per_count, per_weight;
};

static struct measure measure_of(const struct profile_event *event)
{
	double scale = profile_event_scale(event), seconds = profile_event_unit_seconds(event);

	if (seconds)
		return (struct measure){ "seconds", 0, seconds * scale };
	/* The kernel keeps the frequency for as long as the CPU runs the program. */
	if (event->frequency && skip_prefix(event->name, "cycles"))
		return (struct measure){ "seconds", scale / event->frequency, 0 };
	return (struct measure){ event->unit, 0, scale };
}

/* Each tool has its own name for it: cpu-clock, cpu-clock:u, cycles, cpu. */
static bool samples_cpu_time(const struct profile_event *event)
{
	return !event->weighted && streq(measure_of(event).unit, "seconds");
}

static const struct profile_event *find_event(const struct comparison *comparison,
					      const struct profile *profile)
{
	vec_for_each(event, &profile->events)
		if (comparison->event ? streq(event->name, comparison->event) : event->count > 0)
			return event;
	vec_for_each(event, &profile->events)
		if (comparison->is_cpu_time && event->count && samples_cpu_time(event))
			return event;
	return NULL;
}

/*
 * Code without a name has another address in each build, so an image's is all one row.  In what
 * sonde exported and then imported, such code is a function named IMAGE+0xADDRESS.
 */
static const char *name_of(struct comparison *comparison, const struct profile *profile,
			   const struct profile_function *function)
{
	const char *address = strrchr(function->name, '+');
	_cleanup_free_ char *lump = NULL;

	if (function->kind == FUNCTION_UNNAMED)
		lump = xformat("[unnamed code in %s]", profile->images.items[function->image].name);
	else if (address && skip_prefix(address, "+0x"))
		lump = xformat("[unnamed code in %.*s]", (int)(address - function->name),
			       function->name);
	return strset_intern(&comparison->strings, lump ?: function->name);
}

static void add_amount(struct compared_function *function, enum compared_side side,
		       const struct profile_sample *sample, double amount)
{
	if (function->last_sample == sample)
		return;
	function->last_sample = sample;
	function->in_this_run += amount;
	function->tallies[side].samples += (double)sample->count;
}

static void end_run(struct compared_function *function, enum compared_side side)
{
	function->tallies[side].sum += function->in_this_run;
	function->tallies[side].sum_of_squares += function->in_this_run * function->in_this_run;
	function->in_this_run = 0;
	function->last_sample = NULL;
}

static void add_samples(struct gathering *gathering, enum compared_side side,
			const struct profile *profile, const struct profile_event *event)
{
	struct comparison *comparison = gathering->comparison;
	const struct measure measure = measure_of(event);
	_cleanup_vec_ VEC(const char *) names = { 0 };

	vec_for_each(function, &profile->functions)
		vec_push(&names, name_of(comparison, profile, function));
	profile_for_each_sample(sample, profile) {
		double amount = measure.per_count * (double)sample->count +
				measure.per_weight * (double)sample->weight;

		if (&profile->events.items[sample->key.event] != event)
			continue;
		add_amount(&comparison->total, side, sample, amount);
		for (uint32_t id = sample->key.stack; id != PROFILE_NONE;
		     id = comparison->inclusive ? profile->stacks.items[id].parent : PROFILE_NONE) {
			uint32_t function =
				profile->frames.items[profile->stacks.items[id].frame].function;

			add_amount(
				table_insert(&gathering->functions, &names.items[function], NULL),
				side, sample, amount);
		}
	}
	end_run(&comparison->total, side);
	table_for_each(struct compared_function, function, &gathering->functions)
		end_run(function, side);
}

static void note_caveats(struct comparison *comparison, const struct profile *profile,
			 const char *session)
{
	_cleanup_(string_vec_free) string_vec sentences = { 0 };

	profile_caveats(profile, comparison->inclusive, &sentences);
	vec_for_each(sentence, &sentences)
		vec_push(&comparison->caveats, xformat("in %s: %s", session, *sentence));
}

static const char *remedy_for_events(const struct comparison *comparison,
				     const struct profile *profile)
{
	bool has_bare_counts = comparison->event && streq(comparison->event, EVENT_IMPORTED);

	vec_for_each(event, &profile->events)
		has_bare_counts |= streq(event->name, EVENT_IMPORTED);
	return has_bare_counts
		       ? "folded stacks have no unit: give their rate with 'sonde import --frequency=HZ'"
		       : "record both sides with the same --event, or choose with event:NAME";
}

static struct error *add_run(struct gathering *gathering, enum compared_side side,
			     const struct profile *profile, const char *session)
{
	struct comparison *comparison = gathering->comparison;
	const struct profile_event *event = find_event(comparison, profile);

	if (!event || (comparison->unit && !streq(comparison->unit, measure_of(event).unit)))
		return error_hint(error_new("the session %s has no samples of the event %s",
					    session, comparison->event ?: "that was selected"),
				  "%s", remedy_for_events(comparison, profile));
	if (!comparison->event) {
		comparison->event = strset_intern(&comparison->strings, event->name);
		comparison->unit = strset_intern(&comparison->strings, measure_of(event).unit);
		comparison->is_cpu_time = samples_cpu_time(event);
		comparison->sampled_alike = true;
		gathering->is_weighted = event->weighted;
		gathering->period = event->period;
		gathering->frequency = event->frequency;
	}
	comparison->sampled_alike &=
		event->period == gathering->period && event->frequency == gathering->frequency;
	comparison->targets[side] = strset_intern(&comparison->strings, profile->origin.target);
	comparison->runs[side]++;
	gathering->has_run[event->kernel && !profile->origin.user_only] = true;
	add_samples(gathering, side, profile, event);
	note_caveats(comparison, profile, session);
	return NULL;
}

static struct error *add_side(struct gathering *gathering, enum compared_side side,
			      struct profile_request request, const struct profile_spec *spec)
{
	_cleanup_(string_vec_free) string_vec sessions = { 0 };
	struct error *err = profile_find_sessions(profile_folder(&request, spec), spec, &sessions);

	request.keep = gathering->comparison->inclusive ? PROFILE_CALLERS : 0;
	for (size_t i = 0; !err && i < sessions.count; i++) {
		_cleanup_(profile_destroyp) struct profile *profile = NULL;
		struct profile_spec one = *spec;

		one.sessions = (string_vec){ &sessions.items[i], 1, 1 };
		err = profile_load(&request, &one, &profile);
		if (!err)
			err = add_run(gathering, side, profile, sessions.items[i]);
	}
	return err;
}

static void estimate(const struct gathering *gathering, struct compared_function *function)
{
	const struct comparison *comparison = gathering->comparison;

	function->tallies[BEFORE].is_weighted = gathering->is_weighted;
	function->tallies[AFTER].is_weighted = gathering->is_weighted;
	function->change = estimate_change(&function->tallies[BEFORE], comparison->runs[BEFORE],
					   &function->tallies[AFTER], comparison->runs[AFTER]);
}

static int compare_changes(const void *left, const void *right)
{
	const struct compared_function *a = left, *b = right;

	return COMPARE(fabs(b->change.after - b->change.before),
		       fabs(a->change.after - a->change.before))
		       ?: strcmp(a->key, b->key);
}

struct error *comparison_make(struct comparison *comparison, const struct profile_request *request,
			      const struct profile_spec *before, const struct profile_spec *after)
{
	struct gathering gathering = { .comparison = comparison,
				       .functions = TABLE_OF(struct compared_function) };
	struct error *err = add_side(&gathering, BEFORE, *request, before)
				    ?: add_side(&gathering, AFTER, *request, after);

	if (!err && gathering.has_run[false] && gathering.has_run[true])
		vec_push(
			&comparison->caveats,
			xstrdup("some runs leave out the kernel and others do not; record all with the same rights and --event"));
	if (!err) {
		estimate(&gathering, &comparison->total);
		table_for_each(struct compared_function, function, &gathering.functions) {
			estimate(&gathering, function);
			vec_push(&comparison->functions, *function);
		}
		vec_sort(&comparison->functions, compare_changes);
		comparison->sampled_alike &= comparison->runs[BEFORE] == comparison->runs[AFTER];
	}
	table_free(&gathering.functions);
	return err;
}

void comparison_free(struct comparison *comparison)
{
	vec_free(&comparison->functions);
	string_vec_free(&comparison->caveats);
	strset_free(&comparison->strings);
}

bool comparison_fails(const struct comparison *comparison)
{
	const struct change *total = &comparison->total.change;

	return comparison->fail_above >= 0 && total->low > 0 &&
	       100 * (total->after - total->before) > comparison->fail_above * total->before;
}
