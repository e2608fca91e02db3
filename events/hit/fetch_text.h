/*
 * A site's values as tracefs's fetch arguments.  Value I has up to three kinds of field:
 *
 *	nI	the number, or the address of the string, before the recipe's addend
 *	tI	the string
 *	gI_L	a guard: the string at the address of load L
 *
 * When a number cannot be read, the kernel leaves whatever was there before.  Only a string tells,
 * by its length of 0, so each load that can fail has a guard.
 */
#ifndef SONDE_HIT_FETCH_TEXT_H
#define SONDE_HIT_FETCH_TEXT_H

#include "events/hit/plan.h"

/* Whether tracefs can follow the recipe.  The site must be filled in. */
bool fetch_text_suffices(const struct hit_plan *plan, uint32_t site,
			 const struct probe_fetch *fetch);

/*
 * The arguments, starting with the site's number; and their names and types alone, which are equal
 * for sites that can share an event.  The caller frees both.
 */
struct error *fetch_text_of_site(const struct hit_plan *plan, uint32_t site, char **ret,
				 char **ret_shape);

/* Notes in the plan where the kernel has put each of those. */
void fetch_text_locate(struct hit_plan *plan, uint32_t site, const struct trace_format *format);

#endif
