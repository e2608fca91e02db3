/* What a collector records, and how.  One thread owns the settings. */
#ifndef SONDE_SETTINGS_H
#define SONDE_SETTINGS_H

#include "daemon/retention.h"
#include "events/event.h"
#include "lib/process/procfs.h"

enum {
	STACK_SIZE_LARGEST = 65528, /* the kernel's limit */
	STACK_SIZE_SMALLEST = 512,
	DEPTH_LARGEST = 8192, /* as many frames as the largest copy can hold */
	FREQUENCY_HIGHEST = 100000,
	RING_SAMPLES_MOST = 1 << 24,
};

enum target_kind {
	TARGET_MACHINE,
	TARGET_CGROUP,
	TARGET_PROCESSES,
	TARGET_COMMAND, /* one process, which is held before its exec */
};

/* Owns its strings and lists.  Start from collector_settings_default(). */
struct collector_settings {
	enum target_kind target;
	pid_vec pids;	    /* their later children are followed too */
	char *cgroup;	    /* its folder, or its path from the root of the tree */
	char *command_line; /* for the session to show; may be NULL */
	string_vec images;  /* absolute paths; if there are any, all other samples are dropped */

	event_vec events;
	uint32_t threads;      /* that drain, and that unwind; 0 to suit the number of CPUs */
	uint32_t frequency;    /* for the events that have no count */
	uint32_t max_depth;    /* 0 for no call graphs */
	uint32_t stack_size;   /* 0 for the largest that the rings allow */
	uint32_t ring_samples; /* 0 to size the rings by the rate */

	int64_t slice_length, commit_interval; /* in nanoseconds */
	bool holds_idle_samples;    /* for a dozen intervals, while there are no others */
	uint64_t image_cap;	    /* for all the images that the folder keeps */
	uint32_t separate;	    /* enum separate_flags */
	struct retention retention; /* the daemon applies it */
	char *vmlinux;
	bool no_vmlinux, no_python;
};

/* The whole machine with call graphs, in slices of 100 ms, and no events yet. */
struct collector_settings collector_settings_default(void);

void collector_settings_free(struct collector_settings *settings);

/* Adds the files of a list with commas.  A bare name is also looked for on PATH. */
struct error *collector_settings_add_images(struct collector_settings *settings, const char *list);

/* False unless size is from STACK_SIZE_SMALLEST to 64 KiB. */
bool collector_settings_set_stack_size(struct collector_settings *settings, uint64_t size);

/* The fixed count between an event's samples, or 0 if the kernel is to keep the frequency. */
uint64_t collector_settings_period(const struct collector_settings *settings,
				   const struct event *event);

#endif
