/*
 * Sums samples and gives each distinct image, frame and stack one row.  New rows gather in a batch
 * until it is finished.  Not locked.
 */
#ifndef SONDE_TALLY_H
#define SONDE_TALLY_H

#include "daemon/host.h"
#include "lib/base/strset.h"
#include "lib/store/batch.h"

/*
 * A frame of a stack in hand: its row, or what tally_place() gives.  A frame must always be given
 * in the same of the two ways.
 */
typedef uint64_t frame_ref;
typedef VEC(frame_ref) frame_ref_vec;

enum {
	PLACE_OFFSET_BITS = 40
};

struct tally {
	struct batch batch;
	uint32_t run;
	int64_t started, slice_length;
	struct table images, symbols, frames, stacks, nodes, counts, waits;
	uint64_t seed;
};

void tally_init(struct tally *tally, const struct worker_setup *setup);
void tally_free(struct tally *tally);

/* These return the id of a row.  added, which may be NULL, says whether the row is new. */
uint32_t tally_image(struct tally *tally, const struct image *image, bool *added);
uint32_t tally_frame(struct tally *tally, const struct frame_row *frame, bool *added);
uint32_t tally_stack(struct tally *tally, const frame_ref_vec *innermost_first,
		     enum stack_end ending);

/* A place in an image.  Its row is looked up only if it turns out to be in a new stack. */
static inline frame_ref tally_place(struct tally *tally, uint32_t image, uint64_t offset)
{
	if (offset >> PLACE_OFFSET_BITS || image >> (64 - PLACE_OFFSET_BITS))
		return tally_frame(tally, &(struct frame_row){ image, offset, 0 }, NULL);
	return (uint64_t)image << PLACE_OFFSET_BITS | offset;
}

/* Stores a name, unless it is stored already. */
void tally_symbol(struct tally *tally, const struct symbol_row *symbol);

/* The row's slice is left out: it follows from time, in Unix nanoseconds. */
void tally_count(struct tally *tally, int64_t time, const struct count_row *count);
void tally_wait(struct tally *tally, int64_t time, const struct wait_row *wait);

static inline bool tally_is_empty(const struct tally *tally)
{
	return !tally->counts.count && !tally->waits.count && !tally->batch.bytes.count;
}

/* Adds the batch's own row and the counts.  The caller then takes and empties the bytes. */
void tally_finish_batch(struct tally *tally, int64_t time);

#endif
