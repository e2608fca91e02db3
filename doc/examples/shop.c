/* The tutorial's program.  -DSORTED mends its slow search, and -DPROBES adds its static probe. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef PROBES
#include "shop_probes.h"
#else
#define SHOP_SOLD(clerk, price)
#endif

#define APART __attribute__((noinline))

enum {
	ITEMS = 200000,
	ORDERS = 2000,
	ORDERS_PER_PAGE = 200,
};

static int codes[ITEMS];
static long takings;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

APART int find_item(int code)
{
	int first = 0;

#ifdef SORTED
	for (int step = ITEMS; step > 0; step /= 2)
		while (first + step < ITEMS && codes[first + step] <= code)
			first += step;
#else
	while (codes[first] != code)
		first++;
#endif
	return first;
}

APART int work_out_tax(int price)
{
	volatile int tax = 0;

	for (int round = 0; round < 20000; round++)
		tax = (tax + price) % 97;
	return tax;
}

/* It holds the lock while it waits for its printer. */
APART void write_ledger(int price, int turns_page)
{
	pthread_mutex_lock(&ledger_lock);
	takings += price;
	if (turns_page)
		usleep(20000);
	pthread_mutex_unlock(&ledger_lock);
}

static void *serve(void *clerk)
{
	for (int order = 1; order <= ORDERS; order++) {
		int price = find_item(3 * (order * 7919 % ITEMS)) % 100;

		write_ledger(price + work_out_tax(price), order % ORDERS_PER_PAGE == 0);
		SHOP_SOLD((const char *)clerk, price);
	}
	return NULL;
}

int main(void)
{
	FILE *settings = fopen("shop.conf", "r");
	pthread_t front, back;

	if (settings)
		fclose(settings);
	for (int i = 0; i < ITEMS; i++)
		codes[i] = 3 * i;
	pthread_create(&front, NULL, serve, "front");
	pthread_create(&back, NULL, serve, "back");
	pthread_join(front, NULL);
	pthread_join(back, NULL);
	printf("takings: %ld\n", takings);
	return 0;
}
