/*
 * Loads for the daemon, each of a bounded size.
 *   swarm processes N    forks N children, one after another, which end at once
 *   swarm faults N       causes N page faults in fault()
 *   swarm calls N        calls tick() N times, with a long string
 *   swarm plugins A B    loads and calls distinct copies of ./plugin.so, numbered from A to B
 *   swarm load FILE [MS] spends MS (100 by default) in that plugin
 * With -DPLUGIN it is the plugin.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#ifdef PLUGIN
KEEP void plugged(double ms)
{
	SPIN_MS(ms);
}
#else
KEEP static void fault(long count)
{
	const int access = PROT_READ | PROT_WRITE;
	/* cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor */
	volatile char *page = mmap(NULL, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	while (count--) {
		*page = 1;
		madvise((void *)page, 4096, MADV_DONTNEED);
	}
}

KEEP void tick(const char *text)
{
	__asm__ volatile("" : : "r"(text));
}

static void load(const char *path, double ms)
{
	void *plugin = dlopen(path, RTLD_NOW);

	if (!plugin)
		exit(1);
	((void (*)(double))dlsym(plugin, "plugged"))(ms);
	dlclose(plugin);
}

static void load_copies(long first, long last)
{
	static char bytes[1 << 16];
	FILE *file = fopen("plugin.so", "r");
	size_t size = fread(bytes, 1, sizeof(bytes), file);

	fclose(file);
	for (long number = first; number <= last; number++) {
		char path[64];

		snprintf(path, sizeof(path), "./plugin%ld.so", number);
		file = fopen(path, "w");
		fwrite(bytes, 1, size, file);
		fputs(path, file);
		fclose(file);
		load(path, 0);
	}
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 0;
	char text[250] = "";

	memset(text, 'x', sizeof(text) - 1);
	if (strcmp(argv[1], "faults") == 0)
		fault(count);
	if (strcmp(argv[1], "plugins") == 0)
		load_copies(count, atol(argv[3]));
	if (strcmp(argv[1], "load") == 0)
		load(argv[2], argc > 3 ? atof(argv[3]) : 100);
	for (long i = 0; strcmp(argv[1], "calls") == 0 && i < count; i++)
		tick(text);
	for (long i = 0; strcmp(argv[1], "processes") == 0 && i < count; i++) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	return 0;
}
#endif
