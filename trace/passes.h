/* Takes a script through its five passes: parse, check, translate, load and run. */
#ifndef SONDE_TRACE_PASSES_H
#define SONDE_TRACE_PASSES_H

#include "trace/check/check.h"
#include "trace/run/session.h"

enum pass {
	PASS_PARSE = 1,
	PASS_CHECK,
	PASS_TRANSLATE,
	PASS_LOAD,
	PASS_RUN
};

/* Everything is borrowed. */
struct trace_request {
	const char *path, *text; /* one of them */
	enum {
		LIST_NOTHING,
		LIST_POINTS, /* text is a probe point */
		LIST_VARIABLES
	} listing;
	char *const *args;
	unsigned arg_count;
	const char *const *tapset_folders;
	size_t tapset_folder_count;
	const char *version;	  /* systemtap_v, or NULL */
	const char *command_line; /* or NULL */
	const char *release;	  /* of another kernel, or the path of its files; or NULL */
	const char *keep_as;	  /* the name of a build to write, or NULL */
	bool is_build;		  /* path names a kept build, and args are NAME=VALUE */
	bool only_approved;	  /* it must be one that root has put in place */
	enum pass last_pass;
	bool verbose, warnings_are_errors;

	struct check_options check; /* but for its program */
	struct kernel_options kernel;
	struct session_options session; /* but for its command */
};

/* For the main thread, once.  *ret_status is set if the script runs. */
struct error *trace_run(const struct trace_request *request, int *ret_status);

#endif
