/* The formats that a profile can be exported in.  Each is defined in the file of its name. */
#ifndef SONDE_FORMAT_H
#define SONDE_FORMAT_H

#include "report/load.h"

/* All of it is borrowed. */
struct export_input {
	const struct profile *profile;
	const struct profile *old; /* the first side of a difference, or NULL */
	uint32_t event;		   /* the one to show, where there is room for only one */
	const char *title;	   /* NULL for the default */
	bool without_source;
	bool by_amount;			 /* a difference is coloured by amounts, not by shares */
	const struct profile_spec *spec; /* for gprof, which binary was named */
	double threshold;		 /* for gprof, the percentage that a function must reach */
};

struct export_format {
	const char *name;
	const char *endings[4]; /* of file names; ends with NULL */
	unsigned keep;		/* as in struct profile_request */
	uint32_t max_steps;
	bool one_event;
	bool shows_difference;
	bool unreadable; /* it is of no use on a terminal */
	/* The caller checks out for write errors. */
	struct error *(*write)(FILE *out, const struct export_input *input);
};

extern const struct export_format format_csv, format_folded, format_gprof, format_html, format_json,
	format_pprof, format_svg;

/* The results never expire. */
struct error *export_format_by_name(const char *name, const struct export_format **ret);
struct error *export_format_by_ending(const char *path, const struct export_format **ret);

/* The title that was asked for, or else what was recorded.  The caller frees it. */
char *export_title(const struct export_input *input);

/* The image of the program, not the kernel, that ran for the most samples; or PROFILE_NONE. */
uint32_t export_busiest_program(const struct profile *profile);

/* How long the recording took. */
double export_seconds(const struct profile *profile);

/* Of the values that views show.  Borrowed from the event. */
static inline const char *export_unit(const struct profile_event *event)
{
	return event->weighted ? event->unit : "samples";
}

#endif
