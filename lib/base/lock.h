/* Scoped locking, and threads that leave signals to the main one. */
#ifndef SONDE_LOCK_H
#define SONDE_LOCK_H

#include <pthread.h>
#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"

DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)

/* Holds the mutex until the end of the block. */
#define LOCK_SCOPE(mutex)                                                                          \
	__attribute__((unused)) _cleanup_(pthread_mutex_unlockp) pthread_mutex_t *held_ =          \
		(pthread_mutex_lock(mutex), (mutex))

/* False once the deadline, on CLOCK_MONOTONIC, has passed. */
static inline bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
	struct timespec time = { deadline / NS_PER_SECOND, deadline % NS_PER_SECOND };

	return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &time) != ETIMEDOUT;
}

/* The thread has every signal blocked.  name has at most 15 bytes. */
static inline struct error *thread_start(const char *name, void *(*run)(void *), void *context,
					 pthread_t *ret)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int errnum = pthread_create(ret, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum)
		return error_os(errnum, "cannot start a thread");
	pthread_setname_np(*ret, name);
	return NULL;
}

#endif
