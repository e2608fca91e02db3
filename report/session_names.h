/*
 * Gives a profile the images and frames of one session, and names those and its processes.
 * Not locked.
 */
#ifndef SONDE_SESSION_NAMES_H
#define SONDE_SESSION_NAMES_H

#include "lib/base/table.h"
#include "lib/store/reader.h"
#include "report/load.h"
#include "report/progress.h"

/* Set the first four members and leave the rest at zero.  The pointers are borrowed. */
struct session_names {
	struct profile *profile;
	const struct store_contents *contents;
	const struct profile_request *request;
	const char *folder;

	VEC(struct session_image) images;
	VEC(struct symbolizer *) symbolizers; /* for each run; NULL until it is needed */
	VEC(uint32_t) frames;		      /* the profile's id for each, or PROFILE_NONE */
	struct table main_threads;
	size_t symbols_seen, threads_seen;
};

/* Takes note of the rows that the contents gained since the last call. */
void session_names_extend(struct session_names *names);

/* From the session's ids to the profile's.  A frame has no name until session_names_resolve(). */
uint32_t session_names_image(struct session_names *names, uint32_t image);
uint32_t session_names_frame(struct session_names *names, uint32_t frame);

/* As session_names_image(), and gives the image its symbols even if no frame is in it. */
uint32_t session_names_open_image(struct session_names *names, uint32_t image);

/* The name of the main thread of its process, or else its own.  The profile owns it. */
const char *session_names_process(struct session_names *names, const struct thread_row *thread);

/* Names the new frames.  Unless more are to come, each image's files are closed after its turn. */
void session_names_resolve(struct session_names *names, bool more_to_come,
			   struct progress *progress);

void session_names_free(struct session_names *names);

#endif
