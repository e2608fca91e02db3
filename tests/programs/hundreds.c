/* Calls 300 functions, f100 to f399, once each and in order.  Each has parameters of its own names.
 */
#include <stdlib.h>

/* clang-format off */
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
		     each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
	TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
	TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
/* clang-format on */
#define ALL(each) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3)

static volatile long total;

#define DEFINE(n)                                                                                  \
	__attribute__((noipa)) long f##n(int a##n, long b##n)                                      \
	{                                                                                          \
		total += a##n + b##n;                                                              \
		return (n) + 1;                                                                    \
	}
#define CALL(n) total += f##n(n, 2L * (n));

ALL(DEFINE)

int main(void)
{
	ALL(CALL)
	return EXIT_SUCCESS;
}
