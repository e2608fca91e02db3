/* Sends the sessions of a folder to a fleet's server.  For the main thread. */
#ifndef SONDE_PUSH_H
#define SONDE_PUSH_H

#include "report/load.h"

/* All of it is borrowed.  What has no default here may be zero. */
struct push_job {
	const char *url;
	struct profile_request request; /* the folder, and where files are looked for */
	struct profile_spec spec;	/* only its sessions; by default current and rotated ones */
	const char *host;		/* by default, the one that recorded */
	const char *service;		/* by default, each sample's systemd service or program */
	string_vec label_names, label_values;
	bool follow;
	bool again;	       /* sends also what has been sent */
	int64_t interval;      /* between rounds when following, in nanoseconds */
	int64_t retry_for;     /* how long failures are borne when not following */
	int64_t max_age;       /* of what Pyroscope takes */
	const char *state_dir; /* for what Pyroscope has been sent */
};

/* Adds NAME=VALUE to the job's labels, which its owner frees. */
struct error *push_add_label(struct push_job *job, const char *text);

/* Gives up the process's capabilities.  When following, it returns after an ending signal. */
struct error *push_run(const struct push_job *job);

/* Prints the statements that create the tables at a ClickHouse URL.  cluster may be NULL. */
struct error *push_print_schema(FILE *out, const char *url, const char *cluster);

#endif
