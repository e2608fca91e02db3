/*
 * Answers the worker's questions about the machine.  It opens files and parses none but the
 * kernel's.  Not locked: one thread owns it.
 */
#ifndef SONDE_BROKER_H
#define SONDE_BROKER_H

#include "daemon/blocked.h"
#include "daemon/host.h"
#include "daemon/kernel_lookup.h"
#include "daemon/queue.h"
#include "daemon/settings.h"
#include "lib/base/table.h"

struct broker {
	const struct collector_settings *settings;
	int cgroup_fd;
	struct table watches, refused;
	struct python_reader *python; /* borrowed; may be NULL */
	struct blocked_reader blocked;
	struct kernel_lookup kernel_lookup;
};

/* Borrows settings and cgroup_fd, which is the target's or is -1. */
void broker_init(struct broker *broker, const struct collector_settings *settings, int cgroup_fd);
void broker_free(struct broker *broker);

/* As a host's ask(), for all but HOST_SETUP, HOST_KEEP and HOST_COMMIT. */
int broker_answer(struct broker *broker, const struct host_request *request);

/* The worker has failed.  Its successor is refused the file that it was reading, if there is one.
 */
void broker_forget_worker(struct broker *broker, struct file_key suspect);

#endif
