/*
 * A program to probe, whose calls and values are known.
 *
 *	till once	each function, a few times
 *	till loop N	tick(0) to tick(N - 1)
 *	till fork N	the same in each of 5 processes at once, which yield to one another
 *	till read N	N reads of 1 to N bytes
 *	till write N	N writes of 1 to N bytes to standard output, in each of 5 processes at once
 *	till wait	tick(7) once standard input ends
 */
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

struct order {
	int id;
	const char *name;
	char code[4];
	struct order *next;
	int sign : 3;
	double price;
	long counts[3];
};

volatile long sink;
int opening_hour = 9;

APART long settle(int qty, struct order *order, const char *note)
{
	sink = qty + order->id;
	return qty * -2L;
}

APART void widths(int8_t a, uint8_t b, int16_t c, uint32_t d, int64_t e, uint64_t f, int seventh)
{
	sink = a + b + c + d + e + f + seventh;
}

APART int tick(int i)
{
	sink = i;
	return i + 1;
}

APART int nest(int depth)
{
	int result = depth ? nest(depth - 1) : tick(100);

	sink = result;
	return result + 1;
}

APART int jumps_to_nest(int depth)
{
	return nest(depth);
}

static inline __attribute__((always_inline)) void stamp(int mark)
{
	sink = mark;
}

APART void morning(struct order *order)
{
	for (int qty = 1; qty <= 3; qty++)
		sink = settle(qty, order, "a \"quoted\"\n\033[31m<note");
	stamp(order->id);
}

APART void evening(struct order *order)
{
	sink = settle(-4, order, NULL);
	sink = settle(10, order, (const char *)16);
	stamp(order->id);
}

static void once(void)
{
	struct order last = { 8, "last", "wxyz", NULL, 1, 0.1, { 4, 5, 6 } };
	struct order first = { 7, "first", "ab", &last, -2, 2.5, { 1, 2, 3 } };

	morning(&first);
	evening(&last);
	widths(-1, 255, -300, 4000000000U, -5000000000, UINT64_MAX, -7);
	sink = jumps_to_nest(2);
}

APART void loop(int count, int yields)
{
	for (int i = 0; i < count; i++) {
		tick(i);
		if (yields && i % 16 == 0)
			sched_yield();
	}
}

extern void *__libc_stack_end;

/* On older arm64 CPUs the kernel cannot copy a page that a new child has not touched yet. */
static void touch_outermost_frames(void)
{
	sink = *(long *)__libc_stack_end;
}

APART void run_at_once(void (*work)(int count, int yields), int count)
{
	for (int i = 0; i < 4; i++) {
		if (fork() == 0) {
			touch_outermost_frames();
			work(count, 1);
			_exit(0);
		}
	}
	work(count, 1);
	while (wait(NULL) > 0)
		;
}

APART void reader(int count)
{
	static char buffer[4096];
	int fd = open("/dev/zero", O_RDONLY);

	dup2(fd, 77);
	for (int size = 1; size <= count; size++)
		sink = read(77, buffer, size);
}

APART void writer(int count, int yields)
{
	static char buffer[4096];

	for (int size = 1; size <= count; size++) {
		sink = write(STDOUT_FILENO, buffer, size);
		if (yields)
			sched_yield();
	}
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[2]) : 0;

	if (strcmp(argv[1], "once") == 0)
		once();
	if (strcmp(argv[1], "loop") == 0)
		loop(count, 0);
	if (strcmp(argv[1], "fork") == 0)
		run_at_once(loop, count);
	if (strcmp(argv[1], "write") == 0)
		run_at_once(writer, count);
	if (strcmp(argv[1], "read") == 0)
		reader(count);
	if (strcmp(argv[1], "wait") == 0 && read(0, &count, 1) == 0)
		tick(7);
	return 0;
}
