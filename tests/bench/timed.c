/* timed COMMAND...: writes its CPU time, its start and end, and its peak in KiB to ./cost. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	double started = now();
	pid_t pid = argc > 1 ? fork() : -1;
	struct rusage usage;
	int status;

	if (!pid) {
		execvp(argv[1], argv + 1);
		perror(argv[1]);
		_exit(127);
	}
	if (pid < 0 || wait4(pid, &status, 0, &usage) != pid)
		return 1;

	double ended = now();
	FILE *file = fopen("cost", "we");
	if (!file)
		return 1;
	fprintf(file, "%f %f %f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), started,
		ended, usage.ru_maxrss);
	return fclose(file) || status;
}
