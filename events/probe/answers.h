/*
 * What debug data told the resolver, kept as text so that it can be told again where there is no
 * debug data.  doc/builds.md has the form.  The asked_ functions are the resolver's own, by way of
 * this memory; until answers_record() or answers_replay(), they only pass the question on.
 * For the main thread.
 */
#ifndef SONDE_PROBE_ANSWERS_H
#define SONDE_PROBE_ANSWERS_H

#include "events/probe/sheet.h"
#include "events/probe/value.h"

/* sheet is borrowed until answers_end(). */
void answers_record(struct sheet *sheet);
void answers_replay(struct sheet *sheet);

/* Returns what did not fit or could not be kept, even if the asker passed over that error. */
struct error *answers_end(void);

/* Takes err, for answers_end() to return unless there is an earlier one. */
void answers_fail(struct error *err);

/* Whether they are being recorded or replayed. */
bool answers_are_kept(void);

/* For each target that is opened.  Fails if the kept answers are for another file. */
struct error *answers_admit(struct probe_target *target);

/* Before a target is closed. */
void answers_leave(struct probe_target *target);

struct error *asked_sites(struct probe_target *target, const char *pattern, unsigned flags,
			  probe_site_vec *sites);
struct error *asked_usdt(struct probe_target *target, const char *provider, const char *name,
			 probe_site_vec *sites);
size_t asked_variables(const struct probe_site *site, const struct probe_variable **ret);
struct error *asked_value(const struct probe_site *site, const char *name, struct probe_value *ret);
struct error *asked_returned(const struct probe_site *site, struct probe_value *ret);
struct error *asked_global(const struct probe_site *site, const char *name, bool at_return,
			   struct probe_value *ret);
struct error *asked_kernel_global(struct probe_target *target, const char *name,
				  struct probe_value *ret);
struct error *asked_type(struct probe_target *target, const char *name,
			 const struct probe_type **ret);

#endif
