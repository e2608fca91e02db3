/* Spends its time in inner(), which is inlined into middle() and so into outer(). */
#include "spin.h"

#define INLINE static inline __attribute__((always_inline))

/* A type that dwz finds worth sharing between two copies of this program. */
struct tally {
	long entered, left, rounds, spare[4];
	struct timespec started, ended;
};

static volatile struct tally tally;

INLINE void inner(void)
{
	SPIN_MS(150);
}

INLINE void middle(void)
{
	tally.entered = 1;
	inner();
	tally.left = 1;
}

KEEP static void outer(void)
{
	middle();
	tally.rounds = 1;
}

KEEP int main(void)
{
	outer();
	return 0;
}
