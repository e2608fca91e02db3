/*
 * What a server's ids stand for, in the shape of a session's contents, so that a spec selects from
 * them just as from a session.  Each of its stacks has only the innermost frame.  Not locked.
 */
#ifndef SONDE_DICTIONARY_H
#define SONDE_DICTIONARY_H

#include "lib/store/reader.h"
#include "report/fleet/clickhouse.h"
#include "report/load.h"

/* Set the first two members, and leave the rest at zero.  The pointer is borrowed. */
struct dictionary {
	struct profile *profile;
	unsigned keep; /* enum profile_keep */

	struct store_contents contents;
	struct strset strings;
	struct table ids;
	VEC(struct fleet_frame) frames;
	VEC(struct source_frame) levels;
	VEC(struct fleet_stack) stacks;
	VEC(uint32_t) stack_frames;
};

/*
 * The SQL for the id of a sample's stack.  Without callers, all that agree in their innermost frame
 * and their ending are one, so the server has far fewer sums to send.
 */
const char *dictionary_stack_key(const struct dictionary *dictionary);

/* Reads every event, and whatever else the samples that meet the SQL condition refer to. */
struct error *dictionary_read(struct dictionary *dictionary, struct clickhouse *clickhouse,
			      const char *condition);
void dictionary_free(struct dictionary *dictionary);

/* The id in the contents for one of a table on the server, or 0. */
uint32_t dictionary_find(const struct dictionary *dictionary, enum fleet_table table, uint64_t id);

/* From the ids of the contents to the profile's, which gains what it lacks. */
uint32_t dictionary_image(struct dictionary *dictionary, uint32_t image);
uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t stack);

#endif
