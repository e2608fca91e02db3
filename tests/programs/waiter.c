/*
 * Waits in known places, and prints the microseconds that each took by its own clock.
 *
 *	waiter known		sleeps, takes a contended mutex, and spins
 *	waiter spin		only spins, in more threads than it has CPUs
 *	waiter bounce ROUNDS	passes a byte between two threads
 *	waiter idle		naps over and over, and at SIGUSR1 blocks for good
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];
static volatile sig_atomic_t told_to_park;

static long microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static OWN_FRAME void long_sleep(void)
{
	usleep(600000);
}

static OWN_FRAME void short_naps(void)
{
	for (int i = 0; i < 100; i++)
		usleep(2000);
}

static OWN_FRAME void take_mutex(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static OWN_FRAME void spin(void)
{
	long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + 100000;

	while (microseconds(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 10000; i++)
			;
}

static OWN_FRAME void park(void)
{
	for (;;)
		pause();
}

static void measure(const char *name, void (*function)(void))
{
	long start = microseconds(CLOCK_MONOTONIC);

	function();
	printf("%s %ld\n", name, microseconds(CLOCK_MONOTONIC) - start);
}

static void *contend(void *unused)
{
	measure("take_mutex", take_mutex);
	return unused;
}

static void *keep_busy(void *unused)
{
	spin();
	return unused;
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		;
	return unused;
}

static OWN_FRAME int bounce(long rounds)
{
	pthread_t thread;
	char byte = 0;

	if (pipe(there) != 0 || pipe(back) != 0)
		return 1;
	pthread_create(&thread, NULL, echo, NULL);
	while (rounds-- && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
		;
	return 0;
}

static void tell_to_park(int signal_number)
{
	told_to_park = signal_number;
}

int main(int argc, char **argv)
{
	pthread_t threads[3];

	if (argc == 3 && strcmp(argv[1], "bounce") == 0)
		return bounce(atol(argv[2]));
	if (argc == 2 && strcmp(argv[1], "idle") == 0) {
		signal(SIGUSR1, tell_to_park);
		while (!told_to_park)
			usleep(10000);
		park();
	}
	if (argc == 2 && strcmp(argv[1], "spin") == 0) {
		for (int i = 0; i < 3; i++)
			pthread_create(&threads[i], NULL, keep_busy, NULL);
		for (int i = 0; i < 3; i++)
			pthread_join(threads[i], NULL);
		return 0;
	}
	pthread_mutex_lock(&mutex);
	pthread_create(&threads[0], NULL, contend, NULL);
	measure("long_sleep", long_sleep);
	pthread_mutex_unlock(&mutex);
	pthread_join(threads[0], NULL);
	measure("short_naps", short_naps);
	measure("spin", spin);
	return 0;
}
