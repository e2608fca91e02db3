/* A server that takes parcels, and knows how much of each session it has.  For the main thread. */
#ifndef SONDE_SINK_H
#define SONDE_SINK_H

#include "report/fleet/feed.h"
#include "report/fleet/push.h"
#include "report/fleet/server.h"

/* How far one session has been sent. */
struct sink_mark {
	uint32_t sent;	/* its batches up to this one */
	uint32_t begun; /* above sent, the last batch of a parcel that was sent in part */
	uint32_t parts; /* how many requests of that parcel were taken */
	uint64_t stamp; /* the time that the last of all its requests bore, in Unix milliseconds */
};

struct sink {
	/* For the session with these contents, of which the runs have been read. */
	struct error *(*recall)(struct sink *sink, const struct store_contents *contents,
				struct sink_mark *ret);
	/* Moves the mark as far as it gets. */
	struct error *(*send)(struct sink *sink, const struct parcel *parcel,
			      struct sink_mark *mark);
	void (*close)(struct sink *sink);

	uint64_t samples_sent;
	uint64_t samples_too_old; /* passed over, since the server would refuse them */
};

/* These contact nothing yet.  The arguments are borrowed until the sink is closed. */
struct error *clickhouse_sink_open(const struct server *server, const struct push_job *job,
				   struct sink **ret);
struct error *pyroscope_sink_open(const struct server *server, const struct push_job *job,
				  struct sink **ret);

/* A session keeps the name of its first run, so that it does not move if the host is renamed. */
static inline const char *sink_host(const struct push_job *job,
				    const struct store_contents *contents)
{
	const char *recorded = contents->runs.items[0].host;

	return job->host ?: *recorded ? recorded : "unknown";
}

#endif
