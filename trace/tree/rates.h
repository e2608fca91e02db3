/* How fast this machine's clocks run.  For the main thread. */
#ifndef SONDE_TRACE_RATES_H
#define SONDE_TRACE_RATES_H

#include <stdint.h>

/* The time between two ticks of the kernel, and their number in a second. */
int64_t jiffy_ns(void);
int64_t jiffies_per_second(void);

/* Of the counter that the kernel's get_cycles() reads.  The first call may take 10 ms. */
int64_t cycle_khz(void);

#endif
