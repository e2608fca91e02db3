/*
 * Writes batches to the session on a thread of its own, so that nothing else waits for the disk.
 * A write that fails is tried again.  Safe in any thread.
 */
#ifndef SONDE_COMMITTER_H
#define SONDE_COMMITTER_H

#include "lib/store/writer.h"

struct committer;

/* Borrows writer, which no one else may use meanwhile. */
struct error *committer_start(struct store_writer *writer, struct committer **ret);

/* What is still unwritten is dropped.  Accepts NULL. */
void committer_stop(struct committer *committer);

/* Copies the bytes.  Once they are stored, so is all that the flush of that number asked for. */
void committer_add(struct committer *committer, const void *bytes, size_t size, uint64_t flush);

/* Whether so much is unwritten that no more samples should be taken. */
bool committer_is_full(struct committer *committer);

/* Whether a write that holds this flush has been made, or has failed. */
bool committer_has_tried(struct committer *committer, uint64_t flush);

/* Waits until a flush is stored.  Fails if writing does, or at a deadline on CLOCK_MONOTONIC. */
struct error *committer_wait(struct committer *committer, uint64_t flush, int64_t deadline);

/* Why the latest write failed, or NULL if it did not. */
struct error *committer_failure(struct committer *committer);

#endif
