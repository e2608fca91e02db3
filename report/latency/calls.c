#include "report/latency/calls.h"

/* The calls that a thread is in, the outermost first. */
struct open_calls {
	uint32_t key; /* its id */
	VEC(struct timed_call) calls;
};

static void call_free(struct timed_call *call)
{
	free(call->arguments);
	free(call->result);
}

static void abandon_above(struct calls *calls, struct open_calls *open, size_t depth)
{
	for (; open->calls.count > depth; calls->unfinished++)
		call_free(&open->calls.items[--open->calls.count]);
}

/* An entry and its return have the same function and callers, which tells recursive calls apart. */
static bool is_same_call(const struct profile *profile, uint32_t one, uint32_t other)
{
	const struct profile_stack *a = &profile->stacks.items[one],
				   *b = &profile->stacks.items[other];

	return a->parent == b->parent &&
	       profile->frames.items[a->frame].function == profile->frames.items[b->frame].function;
}

static bool is_cut(const struct profile *profile, uint32_t stack)
{
	return stack_end_is_cut(profile->stacks.items[stack].ending);
}

/* How many calls are open up to and with the one that has this stack; 0 if none has. */
static size_t depth_of(const struct calls *calls, const struct open_calls *open, uint32_t stack)
{
	size_t depth = open->calls.count;

	while (calls->can_nest && depth &&
	       !is_same_call(calls->profile, open->calls.items[depth - 1].stack, stack))
		depth--;
	return depth;
}

static void keep_if_slow(struct calls *calls, struct timed_call call)
{
	size_t place = calls->slowest.count;

	vec_push(&calls->slowest, call);
	for (; place && calls->slowest.items[place - 1].length < call.length; place--)
		calls->slowest.items[place] = calls->slowest.items[place - 1];
	calls->slowest.items[place] = call;
	if (calls->slowest.count > calls->most_slowest)
		call_free(&calls->slowest.items[--calls->slowest.count]);
}

static void take_entry(struct calls *calls, struct open_calls *open, const struct profile_hit *hit)
{
	size_t same = is_cut(calls->profile, hit->stack) && calls->can_nest
			      ? 0
			      : depth_of(calls, open, hit->stack);

	/* That call was left by longjmp, or its return was lost. */
	if (same)
		abandon_above(calls, open, same - 1);
	vec_push(&open->calls, (struct timed_call){ .start = hit->time,
						    .thread = hit->thread,
						    .stack = hit->stack,
						    .arguments = xstrdup(hit->arguments) });
}

static void take_return(struct calls *calls, struct open_calls *open, const struct profile_hit *hit)
{
	/* Two stacks that are cut may differ, so then it is the latest call that returns. */
	bool is_vague =
		open->calls.count && (is_cut(calls->profile, hit->stack) ||
				      is_cut(calls->profile, vec_last(&open->calls)->stack));
	size_t depth = is_vague ? open->calls.count : depth_of(calls, open, hit->stack);

	if (!depth) {
		calls->unbegun++;
		return;
	}
	abandon_above(calls, open, depth);

	struct timed_call call = open->calls.items[--open->calls.count];
	call.length = hit->time - call.start;
	call.result = xstrdup(hit->arguments);
	vec_push(&calls->lengths, call.length);
	keep_if_slow(calls, call);
}

static void take_hit(void *context, const struct profile_hit *hit)
{
	struct calls *calls = context;
	const struct profile *profile = calls->profile;
	struct open_calls *open =
		table_insert(&calls->threads, &profile->threads.items[hit->thread].tid, NULL);

	if (streq(profile->events.items[hit->event].name, calls->entry_event))
		take_entry(calls, open, hit);
	else
		take_return(calls, open, hit);
}

static int compare_lengths(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

struct error *calls_read(struct calls *calls, const char *folder)
{
	static const struct profile_spec everything;

	calls->threads = TABLE_OF(struct open_calls);
	calls->request = (struct profile_request){ .folder = folder,
						   .demangle = DEMANGLE_NORMAL,
						   .keep = PROFILE_CALLERS | PROFILE_LINES };

	struct error *err = profile_loader_open(&calls->request, &everything, &calls->loader);
	if (err)
		return err;
	calls->profile = profile_loader_profile(calls->loader);
	err = profile_loader_visit_hits(calls->loader, take_hit, calls);
	table_for_each(struct open_calls, open, &calls->threads) {
		abandon_above(calls, open, 0);
		vec_free(&open->calls);
	}
	table_free(&calls->threads);
	vec_sort(&calls->lengths, compare_lengths);
	return err;
}

void calls_free(struct calls *calls)
{
	vec_for_each(call, &calls->slowest)
		call_free(call);
	vec_free(&calls->slowest);
	vec_free(&calls->lengths);
	profile_loader_close(calls->loader);
}
