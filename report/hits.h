/* Prints the hits of probes that a spec selects, in order of time. */
#ifndef SONDE_HITS_H
#define SONDE_HITS_H

#include "report/load.h"

enum hits_format {
	HITS_AS_TEXT,
	HITS_AS_JSON, /* one object a line */
};

struct hits_options {
	enum hits_format format;
	bool with_stacks;
};

/* Fails, with the remedy, if no hit is selected. */
struct error *hits_print(FILE *out, const struct profile_request *request,
			 const struct profile_spec *spec, const struct hits_options *options);

/* A blank and LABEL=VALUE for each member of a JSON object that has no blanks between its parts. */
void hits_print_arguments(FILE *out, const char *json);

/* One indented line of a stack. */
void hits_print_call(FILE *out, const struct profile_call *call);

#endif
