/* What the daemon does for each request.  Each start is a new run.  For the main thread. */
#ifndef SONDE_SERVICE_H
#define SONDE_SERVICE_H

#include "daemon/collector.h"
#include "daemon/control.h"

/* Set folder, whose lock the caller holds, and leave the rest at zero. */
struct service {
	const char *folder;
	struct collector_settings settings;
	struct collector *collector; /* also kept while its last samples cannot be written */
	bool sampling;
	struct error *interruption; /* why it is not sampling, though no one has told it to stop */
	int64_t began;		    /* the current session, in Unix nanoseconds */
	bool has_spare_images;	    /* of sessions that have expired */
};

/* A reset or a save needs no daemon: a service that is not sampling does it as well. */
struct error *service_do(struct service *service, enum control_action action, const char *name);

/*
 * Rotates and expires sessions, and resumes after an interruption.  Call it now and then, and
 * within the nanoseconds that it returns.
 */
int64_t service_tend(struct service *service);

/* Drops what a failed stop left unwritten. */
void service_free(struct service *service);

#endif
