/* A recording without a daemon, from its start to its closing line.  For the main thread. */
#ifndef SONDE_RECORDING_H
#define SONDE_RECORDING_H

#include "daemon/collector.h"

struct recording {
	struct collector_settings *settings; /* a command's pid is added to these */
	const char *folder;
	char **command;	  /* ends with NULL; or is NULL.  The recording ends when it does. */
	int64_t duration; /* 0 for no limit */
	bool append;	  /* to the current session, which otherwise becomes the previous one */
	void (*on_start)(const struct recording *recording);
	/* If set, it is called again and again, and does the waiting, briefly.  False ends it all.
	 */
	bool (*attend)(void *context, struct collector *collector);
	void *context;

	/* Results. */
	struct collector_totals totals;
	bool user_only;
	bool interrupted; /* a signal ended it */
	int exit_status;  /* the command's; 0 if it was still running */
};

/*
 * Records until the command or the processes end, the time is up, or SIGINT, SIGTERM or SIGHUP
 * arrives.  A command that is still running then is sent SIGTERM.
 */
struct error *recording_run(struct recording *recording);

/* Such as "812 samples, 99.9% whole stacks, none lost".  The caller frees it. */
char *recording_summary(const struct recording *recording);

#endif
