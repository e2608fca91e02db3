/* How a source fills a profile.  Each function copies what it is given. */
#ifndef SONDE_PROFILE_BUILD_H
#define SONDE_PROFILE_BUILD_H

#include "report/profile.h"
#include "report/window.h"

/* The caller releases it with profile_destroy(). */
struct profile *profile_create(enum demangle_style demangle);

/* The profile's copy of text, or NULL for NULL. */
const char *profile_string(struct profile *profile, const char *text);

/* These return the id of an equal thing if there is one. */
uint32_t profile_add_recorded_event(struct profile *profile, const struct event_row *row);
uint32_t profile_add_cgroup(struct profile *profile, const char *path);
uint32_t profile_add_stack(struct profile *profile, uint32_t parent, uint32_t frame,
			   enum stack_end ending);

/* For an IMAGE_PYTHON that has a problem. */
void profile_add_lack(struct profile *profile, const struct image *interpreter);

/* Generated code has no identity, so each such image is a new one. */
uint32_t profile_add_image(struct profile *profile, const struct image *image);

/* A frame that is new sets *ret_added, and is given to profile_name_frame() before views run. */
uint32_t profile_add_frame(struct profile *profile, uint32_t image, uint64_t offset, int64_t time,
			   bool *ret_added);

/* May be repeated when a better name turns up.  Without a place, the frame is unnamed. */
void profile_name_frame(struct profile *profile, uint32_t frame, const struct code_place *place);

/* The node that stacks with this ending start under: a marker's, or PROFILE_NONE. */
uint32_t profile_stack_root(struct profile *profile, enum stack_end ending);

/* A value for the process member of new threads. */
uint32_t profile_new_process(struct profile *profile);

void profile_add_sample(struct profile *profile, const struct profile_sample *sample);

/* Sets the start, and narrows that and the end to the window. */
void profile_set_span(struct profile *profile, int64_t start, struct window window);

/* Divides the span into at most so many steps. */
void profile_plan_timeline(struct profile *profile, int64_t slice_length, uint32_t max_steps);

/* A symbolizer that the profile owns. */
struct symbolizer *profile_add_symbolizer(struct profile *profile,
					  const struct symbol_search *search);

#endif
