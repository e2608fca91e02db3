/* The records that handlers send: put in order of time, and turned into output.  Not locked. */
#ifndef SONDE_TRACE_RECORDS_H
#define SONDE_TRACE_RECORDS_H

#include "trace/codegen/codegen.h"
#include "trace/kernel/kernel.h"
#include "trace/kernel/names.h"

struct records;

/* build and names outlive the result.  records_destroy() accepts NULL. */
struct error *records_create(const struct build *build, struct names *names, size_t buffer_size,
			     struct records **ret);
void records_destroy(struct records *records);

int records_ring_fd(const struct records *records);

/* Delivers what is stamped before a time.  The handlers that were running then have ended. */
void records_deliver(struct records *records, int64_t time, const struct kernel_sink *sink);

/* text with its handles replaced, for the caller to free; or NULL if it has none. */
char *records_expand(struct records *records, const char *text);

/* How many errors have been delivered. */
uint64_t records_fault_count(const struct records *records);

#endif
