/* Downloads from the servers in DEBUGINFOD_URLS.  A zeroed client is ready.  Not locked. */
#ifndef SONDE_DEBUGINFOD_H
#define SONDE_DEBUGINFOD_H

#include <stdbool.h>

struct debuginfod {
	struct debuginfod_session *session; /* made by the first request */
	bool given_up;
};

enum debuginfod_item {
	DEBUGINFOD_EXECUTABLE,
	DEBUGINFOD_DEBUG_FILE,
};

bool debuginfod_is_configured(void);

/*
 * The path of the file in the user's cache, which the caller checks and frees; NULL if no server
 * has it.  label names it in messages.  A server that fails is warned of and not asked again.
 */
char *debuginfod_fetch(struct debuginfod *client, enum debuginfod_item item, const char *build_id,
		       const char *label);

void debuginfod_close(struct debuginfod *client);

#endif
