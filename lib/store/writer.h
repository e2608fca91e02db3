/* Appends to a session.  Not locked: one thread at a time uses a writer. */
#ifndef SONDE_WRITER_H
#define SONDE_WRITER_H

#include "lib/base/error.h"
#include "lib/store/batch.h"

struct store_writer;

/*
 * Opens the session at path, or creates it for its owner alone.  The caller sees to it that there
 * is no other writer.
 */
struct error *store_writer_open(const char *path, struct store_writer **ret);

/* Leaves one plain file, unless a reader has it open.  Accepts NULL. */
void store_writer_close(struct store_writer *writer);
DEFINE_CLEANUP(struct store_writer *, store_writer_close)

/* Of what is committed.  The next batch starts from these. */
const struct store_sizes *store_writer_sizes(const struct store_writer *writer);

/* Commits the bytes of one or more batches, all or nothing.  After an error it may be retried. */
struct error *store_writer_commit(struct store_writer *writer, const void *bytes, size_t size);

#endif
