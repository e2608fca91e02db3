/* callers: spins in burn(), called 3:1 from two places; after SIGUSR1, elsewhere.  Ends by itself.
 */
#include <signal.h>
#include <unistd.h>

#include "spin.h"

static volatile sig_atomic_t changed;

static void change(int signal_number)
{
	changed = signal_number;
}

KEEP static void burn(double ms)
{
	SPIN_MS(ms);
}

KEEP static void often(void)
{
	burn(30);
}

KEEP static void seldom(void)
{
	burn(10);
}

static void later(void) __asm__("\"\033[2Jlater\"");
KEEP static void later(void)
{
	SPIN_MS(10);
}

int main(void)
{
	alarm(120);
	signal(SIGUSR1, change);
	while (!changed) {
		often();
		seldom();
	}
	for (;;)
		later();
}
