/*
 * What this machine allows the calling user.  Each check tries the real thing, on events that stay
 * disabled, and gives the error and remedy that a command would.  For the main thread.
 */
#ifndef SONDE_MACHINE_H
#define SONDE_MACHINE_H

#include "lib/base/error.h"

struct error *machine_check_user_sampling(void);
struct error *machine_check_kernel_sampling(void);
struct error *machine_check_whole_sampling(void);
struct error *machine_check_counters(void);
struct error *machine_check_kernel_addresses(void);
struct error *machine_check_tracefs(void);
struct error *machine_check_uprobes(void);
struct error *machine_check_kprobes(void);
struct error *machine_check_ebpf(void);
struct error *machine_check_kernel_types(void);
struct error *machine_check_kernel_debug_data(void);
struct error *machine_check_libc_debug_data(void);

#endif
