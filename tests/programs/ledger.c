/* Functions whose arguments have every shape that a probe must read.  Each is called a known way.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/sdt.h>

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

enum state {
	OPEN = 1,
	VOID = -2
};

struct point {
	int x, y;
};

struct pair {
	long first, second;
};

struct order {
	long id;
	struct order *next;
	const char *customer;
	char code[8];
	struct point corners[3];
	short grid[2][3];
	unsigned urgent : 1;
	int balance : 7;
	unsigned long serial : 40;
	enum state state;
	union {
		unsigned char low_byte;
		unsigned whole;
	};
};

int total = -77;
static struct point origin = { 11, 12 };
long table[4] = { 100, 101, 102, 103 };
volatile int steps;
__thread int per_thread = 5;

APART long settle(struct order *order, int qty, const char *note)
{
	USE(order);
	USE(note);
	return order->id * qty;
}

APART void sizes(signed char a, unsigned char b, short c, unsigned short d, int e, unsigned f,
		 long g, bool h, int i)
{
	USE(a + b + c + d + e + f + g + h + i);
}

APART void by_value(struct point point, struct pair pair, struct order whole, int last)
{
	USE(point.x + point.y + pair.first + pair.second + whole.id + last);
}

APART struct order make_order(long id)
{
	return (struct order){ .id = id };
}

APART struct pair make_pair(long first)
{
	return (struct pair){ first, first + 1 };
}

APART void weigh(double grams, int count)
{
	USE((long)grams + count);
}

/* Unoptimised, its first statement is the top of a loop. */
APART void count_down(int rounds, double unused)
{
	do
		USE(rounds);
	while (--rounds);
}

static inline __attribute__((always_inline)) void tick(int step)
{
	steps += step; /* in tick */
}

APART void ticks(int base)
{
	tick(base);
	tick(7);
}

/* gcc passes it the member in place of the pointer, and renames it. */
static APART long cloned(const struct order *order, int spare, long factor)
{
	return order->id * factor;
}

APART __attribute__((cold)) void complain(void)
{
	fputs("negative\n", stderr);
}

APART long checked(long amount)
{
	if (amount < 0) {
		complain();
		complain();
		return 0;
	}
	return amount + 1;
}

APART long tally(int count)
{
	long sum = 0;

	for (int i = 0; i < count; i++) {
		long square = (long)i * i;

		USE(square); /* in the loop */
		sum += square;
	}
	return sum;
}

static int portable_twice(int value)
{
	return 2 * value;
}

static int (*choose_twice(void))(int)
{
	return portable_twice;
}

int twice(int value) __attribute__((ifunc("choose_twice")));

APART void marks(long index, const char *text, double ratio)
{
	DTRACE_PROBE3(ledger, entry__made, (short)-3, text, table[index]);
	DTRACE_PROBE3(ledger, entry__made, total, text, table[2]);
	DTRACE_PROBE2(ledger, ratio, ratio, index);
}

int main(int argc, char **argv)
{
	struct order last = { .id = 42, .customer = "Ada" };
	struct order first = {
		.id = 6 + argc,
		.next = &last,
		.code = "AB-12",
		.corners[2] = { 5, -6 },
		.grid[1][2] = -9,
		.urgent = 1,
		.balance = -20,
		.serial = 0x123456789a,
		.state = VOID,
		.whole = 0x1234,
	};

	USE(&origin);
	USE(settle(&first, -3, "rush"));
	sizes(-1, 255, -300, 65535, -70000, 4000000000, -5000000000, true, 9);
	by_value((struct point){ 1, -2 }, (struct pair){ 3, 4 }, first, 5);
	USE(make_order(31).id + make_pair(32).second);
	weigh(1.5, 8);
	count_down(4, 0);
	ticks(argc + 2);
	USE(cloned(&first, argc, argc + 1) + cloned(&last, argc, argc + 2));
	USE(checked(argc) + tally(argc + 2) + twice(21) + (long)strlen(argv[0]) + per_thread);
	marks(argc, "memo", 0.5);
	return 0;
}
