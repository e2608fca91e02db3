/*
 * generated NAME...: runs code of its own making for 200 ms under each name, always at one address,
 * and announces each in its perf map.  The last line of the map is left half written.  x86-64 only.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char count_down[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					    0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

KEEP static void call(void *code)
{
	for (double end = thread_cpu_ms() + 200; thread_cpu_ms() < end;)
		((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
	const int access = PROT_READ | PROT_WRITE | PROT_EXEC;
	/* cppcheck-suppress invalidFunctionArg ; anonymous memory has no descriptor */
	void *code = mmap(NULL, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");
	if (!map)
		return 1;
	memcpy(code, count_down, sizeof(count_down));
	for (int i = 1; i < argc; i++) {
		fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(count_down), argv[i]);
		fflush(map);
		call(code);
		usleep(300 * 1000);
	}
	fprintf(map, "%lx %zx half", (unsigned long)code, sizeof(count_down));
	puts(path);
	return fclose(map);
}
