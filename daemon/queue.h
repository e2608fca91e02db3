/*
 * Carries records from the draining thread to the worker, in chunks of shared memory.  A pipe
 * announces each chunk, and a shared counter says which are done with.  The writer never waits, and
 * trusts nothing that it reads there.  Each end belongs to one thread.
 */
#ifndef SONDE_QUEUE_H
#define SONDE_QUEUE_H

#include "lib/base/error.h"
#include "lib/ring/record.h"

enum {
	QUEUE_CHUNKS = 128,
	QUEUE_CHUNK_SIZE = 256 * 1024,
};

struct file_key {
	uint64_t device, inode;
};

/* What the worker writes for the collector to see. */
struct worker_status {
	uint64_t chunks_done;
	uint64_t records_done;	 /* stands still if it hangs */
	struct file_key suspect; /* the file that it is reading, or zero */
};

struct queue_notice {
	uint64_t number; /* from 1 */
	uint32_t chunk, size;
};

struct queue {
	volatile struct worker_status *status;
	int memory_fd, notices[2];

	/* The writer's. */
	uint64_t chunks_sent, chunks_freed;
	uint8_t sent[QUEUE_CHUNKS]; /* by number, modulo the size */
	uint8_t unused[QUEUE_CHUNKS];
	size_t unused_count;
	int filling; /* -1 for none */
	size_t filled;
	bool is_holding; /* chunks that are sent wait for queue_announce() */
	struct queue_notice held[QUEUE_CHUNKS];
	size_t held_count;
};

/* queue_close() accepts a queue whose opening failed. */
struct error *queue_open(struct queue *queue);
void queue_close(struct queue *queue);

/* How many chunks the worker has yet to finish. */
size_t queue_backlog(struct queue *queue);

/* Room for one record of any size, or NULL if the queue is full.  queue_add() keeps it. */
struct record *queue_room(struct queue *queue);
void queue_add(struct queue *queue, const struct record *record);

/* Hands over the chunk that is being filled, if it holds anything. */
void queue_send(struct queue *queue);

/* A few full chunks may wait, to wake the worker once.  This hands them over. */
void queue_announce(struct queue *queue);

/* The worker's end: visits every record until the collector has gone, several chunks' at once if
 * in_bulk. */
typedef void queue_visit_fn(void *context, const struct record *const *records, size_t count);
struct error *queue_map(int memory_fd, volatile struct worker_status **ret);
void queue_read(volatile struct worker_status *status, int notices_fd, bool in_bulk,
		queue_visit_fn *visit, void *context);

#endif
