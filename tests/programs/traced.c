/*
 * What scripts are tried on.
 *
 *	traced threads N   two threads call tick() N times each
 *	traced calls N     two threads call getppid() N times each
 *	traced family      a thread, a child, and a child that runs true; all three call tick()
 *	traced deep        main, outer and ten levels of descend() lead to tick()
 *	traced prompted    tick(0); once the file "prompt" has text, tick(1); answer changes
 *	traced spin MS     uses that much CPU time
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;
static long rounds = 1;
static int makes_system_calls;
long answer = 42;

__attribute__((noipa)) long tick(long round)
{
	DTRACE_PROBE2(traced, ticked, round, "tock");
	return round + 1;
}

__attribute__((noipa)) long descend(long depth)
{
	volatile char room[1000];

	room[0] = (char)(depth ? descend(depth - 1) : tick(0));
	return room[0] + 1;
}

__attribute__((noipa)) void outer(void)
{
	sink = descend(9);
}

static void *work(void *unused)
{
	for (long round = 0; round < rounds; round++)
		sink = makes_system_calls ? getppid() : tick(round);
	return unused;
}

static void run_threads(int count)
{
	pthread_t threads[2];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void run_child(const char *program)
{
	if (fork() == 0) {
		tick(0);
		if (program)
			execlp(program, program, NULL);
		_exit(0);
	}
	wait(NULL);
}

static void run_prompted(void)
{
	struct stat prompt;

	tick(0);
	while (stat("prompt", &prompt) != 0 || prompt.st_size == 0)
		usleep(1000);
	tick(1);
	answer++;
	pause();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "deep";

	if (argc > 2)
		rounds = strtol(argv[2], NULL, 10);
	makes_system_calls = strcmp(mode, "calls") == 0;
	if (makes_system_calls || strcmp(mode, "threads") == 0) {
		run_threads(2);
	} else if (strcmp(mode, "family") == 0) {
		run_threads(1);
		run_child(NULL);
		run_child("true");
	} else if (strcmp(mode, "prompted") == 0) {
		run_prompted();
	} else if (strcmp(mode, "spin") == 0) {
		while (clock() < rounds * (CLOCKS_PER_SEC / 1000))
			for (int i = 0; i < 100000; i++)
				sink = i;
	} else {
		outer();
	}
	return 0;
}
