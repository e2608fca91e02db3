#include "lib/base/crew.h"

#include "lib/base/lock.h"
#include "lib/base/vec.h"

enum {
	ITEMS_AT_ONCE = 8,
	/* Fewer are done sooner than a thread wakes. */
	ITEMS_PER_HELPER = 24,
};

struct crew {
	VEC(pthread_t) threads;
	pthread_mutex_t lock;
	pthread_cond_t wanted, finished;
	size_t members, vacancies, working;
	bool stopping;

	/* The loop in hand. */
	crew_job_fn *job;
	void *context;
	size_t count, next;
};

static void take_items(struct crew *crew, size_t member)
{
	for (;;) {
		size_t first = __atomic_fetch_add(&crew->next, ITEMS_AT_ONCE, __ATOMIC_RELAXED);
		size_t end = MIN(first + ITEMS_AT_ONCE, crew->count);

		if (first >= end)
			return;
		for (size_t item = first; item < end; item++)
			crew->job(crew->context, member, item);
	}
}

static void *help(void *context)
{
	struct crew *crew = context;

	LOCK_SCOPE(&crew->lock);
	size_t member = crew->members++;
	while (!crew->stopping) {
		if (!crew->vacancies) {
			pthread_cond_wait(&crew->wanted, &crew->lock);
			continue;
		}
		crew->vacancies--;
		crew->working++;
		pthread_mutex_unlock(&crew->lock);
		take_items(crew, member);
		pthread_mutex_lock(&crew->lock);
		if (!--crew->working)
			pthread_cond_signal(&crew->finished);
	}
	return NULL;
}

struct crew *crew_create(const char *name, size_t size)
{
	struct crew *crew = xcalloc(1, sizeof(*crew));

	*crew = (struct crew){ .lock = PTHREAD_MUTEX_INITIALIZER,
			       .wanted = PTHREAD_COND_INITIALIZER,
			       .finished = PTHREAD_COND_INITIALIZER,
			       .members = 1 };
	for (pthread_t thread; crew->threads.count + 1 < size;) {
		_cleanup_(error_freep) struct error *err = thread_start(name, help, crew, &thread);

		if (err)
			break;
		vec_push(&crew->threads, thread);
	}
	return crew;
}

void crew_destroy(struct crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_cond_broadcast(&crew->wanted);
	pthread_mutex_unlock(&crew->lock);
	vec_for_each(thread, &crew->threads)
		pthread_join(*thread, NULL);
	vec_free(&crew->threads);
	free(crew);
}

void crew_run(struct crew *crew, size_t count, crew_job_fn *job, void *context)
{
	size_t helpers = MIN(crew->threads.count, count / ITEMS_PER_HELPER);

	pthread_mutex_lock(&crew->lock);
	crew->job = job;
	crew->context = context;
	crew->count = count;
	crew->next = 0;
	crew->vacancies = helpers;
	pthread_mutex_unlock(&crew->lock);
	while (helpers--)
		pthread_cond_signal(&crew->wanted);
	take_items(crew, 0);

	/* A helper that has not woken by now is not waited for. */
	LOCK_SCOPE(&crew->lock);
	crew->vacancies = 0;
	while (crew->working)
		pthread_cond_wait(&crew->finished, &crew->lock);
}
