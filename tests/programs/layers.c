/* layers: spends 600 ms of CPU time in an inlined function, a plain one and a second thread. */
#define _GNU_SOURCE
#include <pthread.h>

#include "spin.h"

static inline __attribute__((always_inline)) void folded_in(void)
{
	SPIN_MS(300); /* </script><script>document.title = "taken"</script> */
}

KEEP static void plain(void)
{
	SPIN_MS(200);
}

KEEP static void outer(void)
{
	folded_in();
	plain();
}

KEEP static void *helper(void *unused)
{
	pthread_setname_np(pthread_self(), "a;b\n<i>\033[2J\xff");
	SPIN_MS(100);
	return unused;
}

int main(void)
{
	pthread_t thread;

	outer();
	pthread_create(&thread, NULL, helper, NULL);
	return pthread_join(thread, NULL);
}
