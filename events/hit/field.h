/* A tracepoint's field as the value of a hit. */
#ifndef SONDE_HIT_FIELD_H
#define SONDE_HIT_FIELD_H

#include "events/hit/plan.h"

/* Says in value how to read expression, which is a field's name and perhaps a type: "flags:x32". */
struct error *field_plan_value(const struct trace_format *format, bool is_system_call,
			       const char *expression, struct hit_value *value);

#endif
