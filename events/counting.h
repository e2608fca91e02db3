/* One run of sonde stat, from opening the counters to the last report.  For the main thread. */
#ifndef SONDE_COUNTING_H
#define SONDE_COUNTING_H

#include "events/count_output.h"
#include "lib/process/procfs.h"

/* At most one of processes, threads and cpus is set.  With none, the command is the target. */
struct counting_options {
	event_vec events;
	pid_vec processes; /* with the threads and children that they go on to start */
	pid_vec threads;
	struct cpuset cpus;
	bool whole_machine; /* in place of cpus */
	char **command;	    /* or NULL; beside another target, it only sets how long to count */
	bool separate;	    /* a row for each CPU or thread */
	int64_t duration, interval; /* in nanoseconds; 0 for none */
	uint64_t interval_limit;    /* 0 for none */
	enum count_format format;
	const char *output_path; /* NULL for standard output */
	void (*announce)(void);	 /* unless NULL, called when counting has started */
};

/*
 * Counts until the command or every target has ended, time is up, or SIGINT, SIGTERM or SIGHUP
 * arrives.  *ret_status is the command's exit status, or 0.
 */
struct error *counting_run(const struct counting_options *options, int *ret_status);

#endif
