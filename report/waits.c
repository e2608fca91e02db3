#include "report/waits.h"

#include <inttypes.h>

#include "lib/symbol/variables.h"
#include "report/wait_reason.h"

struct lock_entry {
	struct {
		uint64_t address;
		uint32_t image, process;
	} key;
	const char *name;
};

/* Stacks that differ only in addresses within their functions are one. */
struct shape_entry {
	struct {
		uint32_t parent, function;
	} key;
};

struct reason_entry {
	struct {
		const char *lock;
		uint64_t shape;
	} key;
	enum wait_reason reason;
};

/* Its index is that of its group. */
struct group_entry {
	struct {
		const char *comm, *lock;
		uint32_t shape, reason;
	} key;
};

struct member_entry {
	struct {
		const char *comm;
		uint32_t group, item; /* a waker's shape, or a thread */
	} key;
	size_t index;
};

struct summing {
	const struct profile *profile;
	struct wait_summary *summary;
	uint32_t *shapes; /* of each stack */
	struct table locks, reasons, groups, wakers, threads;
};

static uint32_t *find_shapes(const struct profile *profile)
{
	_cleanup_(table_free) struct table known = TABLE_OF(struct shape_entry);
	uint32_t *shapes = xcalloc(profile->stacks.count, sizeof(*shapes));

	for (size_t id = 0; id < profile->stacks.count; id++) {
		const struct profile_stack *node = &profile->stacks.items[id];
		const struct profile_frame *frame = &profile->frames.items[node->frame];

		shapes[id] = node->parent == PROFILE_NONE ? PROFILE_NONE : shapes[node->parent];
		for (uint32_t level = 0; level < frame->location_count; level++) {
			struct shape_entry wanted = {
				{ shapes[id],
				  profile->locations.items[frame->first_location + level].function }
			};

			shapes[id] = (uint32_t)table_index_of(
				&known, table_insert(&known, &wanted.key, NULL));
		}
	}
	return shapes;
}

static uint32_t shape_of(const struct summing *summing, uint32_t stack)
{
	return stack == PROFILE_NONE ? PROFILE_NONE : summing->shapes[stack];
}

static const char *name_lock(struct summing *summing, const struct profile_wait_key *wait)
{
	const struct profile *profile = summing->profile;
	const struct profile_thread *thread = &profile->threads.items[wait->thread];
	const struct profile_image *image =
		wait->lock_image == PROFILE_NONE ? NULL : &profile->images.items[wait->lock_image];
	struct lock_entry wanted = { .key = { wait->lock, wait->lock_image,
					      image ? 0 : thread->process } };

	if (!wait->lock)
		return NULL;

	struct lock_entry *entry = table_insert(&summing->locks, &wanted.key, NULL);
	if (entry->name)
		return entry->name;

	_cleanup_free_ char *name =
		image && image->symbols ? symbol_image_variable(image->symbols, wait->lock) : NULL;
	if (name && skip_prefix(name, GIL_VARIABLE))
		replace_string(&name, GIL_NAME);
	if (name)
		append_format(&name, " in %s", image->name);
	else if (image)
		name = xformat("%s+0x%" PRIx64, image->name, wait->lock);
	else
		name = xformat("0x%" PRIx64 " in process %" PRIu32, wait->lock, thread->pid);
	return entry->name = strset_intern(&summing->summary->locks, name);
}

static enum wait_reason reason_of(struct summing *summing, uint32_t stack, const char *lock)
{
	struct reason_entry wanted = { .key = { lock, shape_of(summing, stack) } };
	bool added;
	struct reason_entry *entry = table_insert(&summing->reasons, &wanted.key, &added);

	if (added)
		entry->reason = wait_reason_of(summing->profile, stack, lock);
	return entry->reason;
}

static struct wait_group *group_of(struct summing *summing, uint32_t thread_id, uint32_t stack,
				   const char *lock, enum wait_reason reason)
{
	const struct profile_thread *thread = &summing->profile->threads.items[thread_id];
	struct group_entry wanted = { { thread->comm, lock, shape_of(summing, stack), reason } };
	bool added;
	size_t index = table_index_of(&summing->groups,
				      table_insert(&summing->groups, &wanted.key, &added));

	if (added)
		vec_push(&summing->summary->groups,
			 (struct wait_group){ .reason = reason,
					      .is_throughout = stack != PROFILE_NONE,
					      .lock = lock,
					      .waiter = { thread->comm, stack, 0 } });

	struct wait_group *group = &summing->summary->groups.items[index];
	struct member_entry member = { .key = { NULL, (uint32_t)index, thread->tid } };
	table_insert(&summing->threads, &member.key, &added);
	group->threads += added;
	return group;
}

static void add_waker(struct summing *summing, struct wait_group *group,
		      const struct profile_wait *wait)
{
	const char *comm = wait->key.waker == PROFILE_NONE
				   ? NULL
				   : summing->profile->threads.items[wait->key.waker].comm;
	struct member_entry wanted = { .key = { comm,
						(uint32_t)(group - summing->summary->groups.items),
						shape_of(summing, wait->key.waker_stack) } };
	bool added;
	struct member_entry *entry = table_insert(&summing->wakers, &wanted.key, &added);

	if (added) {
		entry->index = group->wakers.count;
		vec_push(&group->wakers, (struct wait_stack){ comm, wait->key.waker_stack, 0 });
	}
	group->wakers.items[entry->index].time += wait->woken;
	summing->summary->has_wakers = true;
}

static void add_wait(struct summing *summing, const struct profile_wait *wait)
{
	const struct profile_wait_key *key = &wait->key;

	if (wait->queued)
		group_of(summing, key->thread, PROFILE_NONE, NULL, WAIT_RUN_QUEUE)->waiter.time +=
			wait->queued;
	if (key->stack == PROFILE_NONE)
		return;

	const char *lock = name_lock(summing, key);
	enum wait_reason reason = reason_of(summing, key->stack, lock);
	/* A condition's futex changes from one wait to the next. */
	struct wait_group *group = group_of(summing, key->thread, key->stack,
					    reason == WAIT_LOCK ? lock : NULL, reason);

	group->waiter.time += wait->blocked;
	group->count += wait->count;
	group->is_throughout &= key->early && !wait->ended;
	summing->summary->ended += wait->ended;
	if (key->waker_stack != PROFILE_NONE)
		add_waker(summing, group, wait);
	else
		summing->summary->ended_unseen += wait->ended;
}

static int compare_stacks(const void *first, const void *second)
{
	const struct wait_stack *a = first, *b = second;

	return COMPARE(b->time, a->time) ?: COMPARE(a->stack, b->stack);
}

static int compare_groups(const void *first, const void *second)
{
	return compare_stacks(&((const struct wait_group *)first)->waiter,
			      &((const struct wait_group *)second)->waiter);
}

void wait_summary_make(const struct profile *profile, struct wait_summary *ret)
{
	struct summing summing = { profile,
				   ret,
				   find_shapes(profile),
				   TABLE_OF(struct lock_entry),
				   TABLE_OF(struct reason_entry),
				   TABLE_OF(struct group_entry),
				   TABLE_OF(struct member_entry),
				   TABLE_OF(struct member_entry) };

	table_for_each(const struct profile_wait, wait, &profile->waits)
		add_wait(&summing, wait);
	vec_for_each(group, &ret->groups) {
		/* A quiet connection is idle.  A lock or a disk that never gives way is a hang. */
		group->is_idle = group->reason >= WAIT_SLEEP ||
				 (group->is_throughout && group->reason != WAIT_LOCK &&
				  group->reason != WAIT_DISK);
		vec_sort(&group->wakers, compare_stacks);
	}
	vec_sort(&ret->groups, compare_groups);
	free(summing.shapes);
	table_free(&summing.locks);
	table_free(&summing.reasons);
	table_free(&summing.groups);
	table_free(&summing.wakers);
	table_free(&summing.threads);
}

void wait_summary_free(struct wait_summary *summary)
{
	vec_for_each(group, &summary->groups)
		vec_free(&group->wakers);
	vec_free(&summary->groups);
	strset_free(&summary->locks);
}
