/*
 * The commands that mend what a machine lacks.  Errors and 'sonde doctor' both get them here.
 * Each adds its remedy to err and returns it.  Any thread.
 */
#ifndef SONDE_REMEDY_H
#define SONDE_REMEDY_H

#include "lib/base/error.h"

/* The highest kernel.perf_event_paranoid at which a user without privileges may watch this. */
enum perf_reach {
	REACH_MACHINE,
	REACH_KERNEL,
	REACH_USER_CODE,
};

/* kernel.perf_event_paranoid; the kernel's default if it cannot be read. */
long perf_paranoid_level(void);

/* Only if err is a refusal of the system. */
_returns_error_ struct error *remedy_root(struct error *err);

_returns_error_ struct error *remedy_paranoid(struct error *err, enum perf_reach wanted);
_returns_error_ struct error *remedy_locked_memory(struct error *err);
_returns_error_ struct error *remedy_hidden_addresses(struct error *err);
_returns_error_ struct error *remedy_kernel_types(struct error *err);

/* release is NULL if it is not known. */
_returns_error_ struct error *remedy_kernel_debug_data(struct error *err, const char *release);

#endif
