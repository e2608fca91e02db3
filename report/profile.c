#include "report/profile.h"

#include <inttypes.h>

#include "lib/base/log.h"

/* Enabled and running times differ by this much without any sharing of counters. */
#define LEAST_SCALE 1.01

double profile_event_scale(const struct profile_event *event)
{
	double scale = event->running ? (double)event->enabled / (double)event->running : 1;

	return scale >= LEAST_SCALE ? scale : 1;
}

uint32_t profile_owner(const struct profile *profile, uint32_t thread, uint32_t image)
{
	uint32_t program = profile->threads.items[thread].program;

	if (program == PROFILE_NONE ||
	    !profile_separates(profile->separate, profile->images.items[image].image.kind))
		return image;
	return program;
}

uint32_t profile_application(const struct profile *profile, const struct profile_sample *sample)
{
	return profile_owner(profile, sample->key.thread, profile_leaf(profile, sample)->image);
}

void profile_expand_stack(const struct profile *profile, uint32_t stack, profile_call_vec *calls)
{
	const struct profile_stack *stacks = profile->stacks.items;
	size_t depth = 0;

	for (uint32_t id = stack; id != PROFILE_NONE; id = stacks[id].parent)
		depth += profile->frames.items[stacks[id].frame].location_count;
	calls->count = 0;
	vec_reserve(calls, depth);
	calls->count = depth;
	for (uint32_t id = stack; id != PROFILE_NONE; id = stacks[id].parent) {
		const struct profile_frame *frame = &profile->frames.items[stacks[id].frame];

		for (uint32_t level = frame->location_count; level--;) {
			const struct profile_location *location =
				&profile->locations.items[frame->first_location + level];

			calls->items[--depth] = (struct profile_call){
				&profile->functions.items[location->function], location, frame
			};
		}
	}
}

uint64_t profile_sample_count(const struct profile *profile)
{
	uint64_t total = 0;

	vec_for_each(event, &profile->events)
		total += event->count;
	return total;
}

uint64_t profile_samples_lost(const struct profile *profile)
{
	uint64_t total = 0;

	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++)
		if (loss_counts_samples(cause))
			total += profile->losses[cause];
	return total;
}

uint64_t profile_samples_cut(const struct profile *profile)
{
	uint64_t total = 0;

	for (enum stack_end end = STACK_WHOLE; end < STACK_END_LIMIT; end++)
		if (stack_end_is_cut(end))
			total += profile->endings[end];
	return total;
}

static void describe_events(const struct profile *profile, string_vec *sentences)
{
	vec_for_each(event, &profile->events) {
		double scale = profile_event_scale(event);

		if (profile_event_never_counted(event))
			vec_push(
				sentences,
				xformat("%s was never counted, as no counter was free: its total is "
					"unknown, not zero; record fewer events at once",
					event->name));
		else if (scale > 1)
			vec_push(
				sentences,
				xformat("%s shared a counter and ran %.1f%% of the time: its %" PRIu64
					" samples scale to an estimated %.0f",
					event->name, 100 / scale, event->count,
					(double)event->count * scale));
	}
}

static void describe_cuts(const struct profile *profile, string_vec *sentences)
{
	uint64_t total = profile_sample_count(profile);

	for (enum stack_end end = STACK_WHOLE; end < STACK_END_LIMIT; end++) {
		const struct stack_end_info *info = stack_end_info(end);
		uint64_t count = profile->endings[end];

		if (count && stack_end_is_cut(end))
			vec_push(sentences, xformat("%.2f%% of stacks (%" PRIu64 " of %" PRIu64
						    ") are under %s: %s",
						    100.0 * (double)count / (double)total, count,
						    total, info->marker, info->remedy));
	}
}

void profile_caveats(const struct profile *profile, bool with_stacks, string_vec *sentences)
{
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++)
		if (profile->losses[cause])
			vec_push(sentences, loss_describe(cause, profile->losses[cause]));
	if (profile->paused > (profile->end - profile->start) / 100)
		vec_push(
			sentences,
			xformat("nothing was sampled for %.1f of these %.1f seconds: sampling was stopped, or paused for rotations",
				(double)profile->paused / 1e9,
				(double)(profile->end - profile->start) / 1e9));
	describe_events(profile, sentences);
	vec_for_each(lack, &profile->lacks)
		vec_push(sentences, xstrdup(*lack));
	if (with_stacks)
		describe_cuts(profile, sentences);
}

void profile_warn(const struct profile *profile, bool with_stacks)
{
	_cleanup_(string_vec_free) string_vec sentences = { 0 };

	profile_caveats(profile, with_stacks, &sentences);
	vec_for_each(sentence, &sentences)
		log_warning("%s", *sentence);
}

void profile_clear_samples(struct profile *profile)
{
	table_free(&profile->samples);
	memset(profile->endings, 0, sizeof(profile->endings));
	vec_for_each(event, &profile->events)
		event->count = event->weight = 0;
}
