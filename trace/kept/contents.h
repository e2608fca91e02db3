/* What a kept build holds besides the resolver's answers: its sources and settings. */
#ifndef SONDE_TRACE_KEPT_CONTENTS_H
#define SONDE_TRACE_KEPT_CONTENTS_H

#include "events/probe/sheet.h"
#include "trace/passes.h"

void contents_keep(struct sheet *sheet, const struct trace_request *request,
		   struct library *library, const struct source *source);

/* Fails if the build is for another kernel.  What it sets lies in the library's arena. */
struct error *contents_restore(struct sheet *sheet, struct trace_request *request,
			       struct library *library, const struct source **ret);

#endif
