/* The resolver's sites, values and types as rows of a sheet, in both directions. */
#ifndef SONDE_PROBE_ANSWER_ROWS_H
#define SONDE_PROBE_ANSWER_ROWS_H

#include "events/probe/sheet.h"
#include "events/probe/type_record.h"

/* What a target has while its answers are kept or replayed.  It lies in the target's arena. */
struct kept_target {
	struct probe_target *target;
	struct sheet *sheet;
	const char *identity; /* starts each of its keys */
	int64_t slide;	      /* how far the kernel has moved since */
	bool is_damaged;
	VEC(const struct probe_type *) types; /* by their numbers, less 1 */
	struct strset type_addresses;	      /* gives those numbers when writing */
};

void row_site(struct row *row, const struct kept_target *kept, struct probe_site *site);
void row_value(struct row *row, struct kept_target *kept, struct probe_value *value);
void row_variable(struct row *row, struct kept_target *kept, struct probe_variable *variable);

/* Writes the types that rows have named, with those members that were looked at. */
void kept_types_write(struct kept_target *kept);
void kept_types_read(struct kept_target *kept);

/* Whether it holds what would be wrong once the module is loaded elsewhere, or has no form. */
bool value_cannot_be_kept(const struct probe_target *target, const struct probe_value *value);

#endif
