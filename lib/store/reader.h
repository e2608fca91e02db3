/*
 * Reads a session, which may be growing meanwhile.  The file is not trusted: every row that is
 * handed out refers only to rows that exist.  Not locked: one thread owns a reader.
 */
#ifndef SONDE_READER_H
#define SONDE_READER_H

#include "lib/base/error.h"
#include "lib/base/vec.h"
#include "lib/store/rows.h"

/*
 * Every table but the two that grow with time.  The row with id N is items[N - 1].  Strings last
 * until the reader is closed.
 */
struct store_contents {
	const char *uuid;
	VEC(struct run_row) runs;
	VEC(struct event_row) events;
	VEC(struct batch_row) batches;
	VEC(struct slice_row) slices;
	VEC(struct event_time_row) event_times;
	VEC(struct loss_row) losses;
	VEC(struct image_row) images;
	VEC(struct symbol_row) symbols;
	VEC(struct kernel_map_row) kernel_maps;
	VEC(struct process_row) processes;
	VEC(struct thread_row) threads;
	VEC(struct cgroup_row) cgroups;
	VEC(struct frame_row) frames;
	VEC(struct stack_row) stacks;
};

struct store_reader;

/* The caller releases *ret with store_reader_close(), which accepts NULL. */
struct error *store_reader_open(const char *path, struct store_reader **ret);
void store_reader_close(struct store_reader *reader);
DEFINE_CLEANUP(struct store_reader *, store_reader_close)

/* Empty until the first store_reader_advance(), and extended by each. */
const struct store_contents *store_reader_contents(const struct store_reader *reader);

typedef void store_count_fn(void *context, const struct count_row *count);

/*
 * Reads what was committed since the last call, as of one moment.  It extends the contents first,
 * then calls visit, unless that is NULL, for each new count.  The daemon's log grows while this
 * runs, so visit does not wait for anything.
 */
struct error *store_reader_advance(struct store_reader *reader, store_count_fn *visit,
				   void *context);

/* Whether the visitor makes no difference between the slices with these ids and those between. */
typedef bool store_alike_fn(void *context, uint32_t first_slice, uint32_t last_slice);

/*
 * In place of many counts whose slices are alike, an advance may then visit their sum, with one of
 * those slices and a CPU of 0.  NULL forbids it.
 */
void store_reader_allow_totals(struct store_reader *reader, store_alike_fn *are_alike);

typedef void store_wait_fn(void *context, const struct wait_row *wait);

/* From now on, an advance that visits counts then visits the new waits, with the same context. */
void store_reader_want_waits(struct store_reader *reader, store_wait_fn *visit);

typedef void store_hit_fn(void *context, const struct hit_row *hit);

/*
 * Visits, in order of time, the hits that the latest advance has the counts of.  Their arguments
 * are valid JSON without blanks between its parts, and last only for the call.
 */
struct error *store_reader_visit_hits(struct store_reader *reader, store_hit_fn *visit,
				      void *context);

/*
 * For a reader that lasts long: between these two calls it has no file open, so the session can be
 * renamed at no cost.  If another session is at path, the error's errnum is ESTALE.
 */
void store_reader_let_go(struct store_reader *reader);
struct error *store_reader_take_up(struct store_reader *reader, const char *path);

/*
 * In place of visiting counts while advancing, for batches that the contents have.  The first of
 * these finds the batch in which about so many counts, from the start of the batch first, end.
 */
struct error *store_reader_measure_batches(struct store_reader *reader, uint32_t first,
					   uint32_t counts, uint32_t *ret_last);
struct error *store_reader_visit_batches(struct store_reader *reader, uint32_t first, uint32_t last,
					 store_count_fn *visit, void *context);

/* In place of store_reader_advance(): these read one table, and those that it refers to. */
struct error *store_reader_read_images(struct store_reader *reader);
struct error *store_reader_read_losses(struct store_reader *reader);

/* Writes the session as it is at one moment to a new file, which only its owner can read. */
struct error *store_reader_copy(struct store_reader *reader, const char *path);

/* The strings are the row's. */
struct image image_of_row(const struct image_row *row);

#endif
