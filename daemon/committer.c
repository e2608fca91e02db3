#include "daemon/committer.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"

#define MOST_UNWRITTEN MIB(32)

struct committer {
	struct store_writer *writer;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t added, tried;
	VEC(uint8_t) waiting;
	size_t unwritten; /* with what the thread has in hand */
	uint64_t flush_added, flush_tried, flush_stored;
	struct error *failure;
	bool stopping;
};

static void note_result(struct committer *committer, struct error *err, uint64_t flush)
{
	if (err && !committer->failure)
		log_warning("%s; samples are held in memory meanwhile", err->message);
	if (!err && committer->failure)
		log_note("the session is being written again");
	error_free(committer->failure);
	committer->failure = err;
	committer->flush_tried = flush;
	if (!err)
		committer->flush_stored = flush;
	pthread_cond_broadcast(&committer->tried);
}

static void *run(void *context)
{
	struct committer *committer = context;
	_cleanup_vec_ VEC(uint8_t) taken = { 0 };

	LOCK_SCOPE(&committer->lock);
	while (!committer->stopping) {
		if (!committer->waiting.count && !taken.count) {
			pthread_cond_wait(&committer->added, &committer->lock);
			continue;
		}
		if (committer->waiting.count) {
			vec_reserve(&taken, committer->waiting.count);
			memcpy(taken.items + taken.count, committer->waiting.items,
			       committer->waiting.count);
			taken.count += committer->waiting.count;
			vec_free(&committer->waiting);
		}

		uint64_t flush = committer->flush_added;
		pthread_mutex_unlock(&committer->lock);
		struct error *err =
			store_writer_commit(committer->writer, taken.items, taken.count);
		pthread_mutex_lock(&committer->lock);
		note_result(committer, err, flush);
		if (!err) {
			committer->unwritten -= taken.count;
			vec_free(&taken);
		} else if (!committer->waiting.count && !committer->stopping) {
			wait_until(&committer->added, &committer->lock,
				   clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_SECOND);
		}
	}
	return NULL;
}

struct error *committer_start(struct store_writer *writer, struct committer **ret)
{
	_cleanup_free_ struct committer *committer = xcalloc(1, sizeof(*committer));

	*committer = (struct committer){ .writer = writer,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .added = PTHREAD_COND_INITIALIZER,
					 .tried = PTHREAD_COND_INITIALIZER };

	struct error *err = thread_start("sonde-store", run, committer, &committer->thread);
	if (!err)
		*ret = take_ptr(committer);
	return err;
}

void committer_stop(struct committer *committer)
{
	if (!committer)
		return;
	pthread_mutex_lock(&committer->lock);
	committer->stopping = true;
	pthread_cond_signal(&committer->added);
	pthread_mutex_unlock(&committer->lock);
	pthread_join(committer->thread, NULL);
	vec_free(&committer->waiting);
	error_free(committer->failure);
	free(committer);
}

void committer_add(struct committer *committer, const void *bytes, size_t size, uint64_t flush)
{
	LOCK_SCOPE(&committer->lock);
	vec_reserve(&committer->waiting, size);
	memcpy(committer->waiting.items + committer->waiting.count, bytes, size);
	committer->waiting.count += size;
	committer->unwritten += size;
	committer->flush_added = MAX(committer->flush_added, flush);
	pthread_cond_signal(&committer->added);
}

bool committer_is_full(struct committer *committer)
{
	LOCK_SCOPE(&committer->lock);
	return committer->unwritten > MOST_UNWRITTEN;
}

bool committer_has_tried(struct committer *committer, uint64_t flush)
{
	LOCK_SCOPE(&committer->lock);
	return committer->flush_tried >= flush;
}

static struct error *copy_failure(const struct committer *committer)
{
	if (!committer->failure)
		return NULL;

	struct error *err = error_new("%s", committer->failure->message);
	return committer->failure->hint ? error_hint(err, "%s", committer->failure->hint) : err;
}

struct error *committer_wait(struct committer *committer, uint64_t flush, int64_t deadline)
{
	LOCK_SCOPE(&committer->lock);
	while (committer->flush_tried < flush)
		if (!wait_until(&committer->tried, &committer->lock, deadline))
			return error_hint(error_new("the latest samples were not stored in time"),
					  "the disk or the unwinding process is stalled");
	return committer->flush_stored >= flush ? NULL : copy_failure(committer);
}

struct error *committer_failure(struct committer *committer)
{
	LOCK_SCOPE(&committer->lock);
	return copy_failure(committer);
}
