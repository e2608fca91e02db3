/*
 * The kprobes and uprobes that one run of sonde defines.  The kernel keeps definitions until they
 * are removed, so they lie in a group named sonde_PID_NUMBER, and a lock that the kernel drops with
 * its holder tells other runs, in any pid namespace, whether the owner lives.  Not locked.
 */
#ifndef SONDE_PROBE_GROUP_H
#define SONDE_PROBE_GROUP_H

#include "events/tracefs/format.h"

#define PROBE_GROUP_PREFIX "sonde_"

enum {
	PROBE_FETCH_MAX = 63, /* the length of one fetch argument, after its "NAME=" */
	PROBE_FETCHES_MAX = 128,
};

struct probe_group;

/* Where a probe is put. */
struct trace_place {
	const char *path;   /* the file, for a uprobe; NULL for a kprobe */
	const char *symbol; /* a kprobe's [MODULE:]FUNCTION, or NULL if offset is its address */
	uint64_t offset;    /* in the file, or from the symbol */
	uint64_t semaphore; /* the file offset of a USDT semaphore, or 0 */
	bool is_return;
	/*
	 * tracefs's fetch arguments with blanks between them, or NULL.  All places of one event
	 * have the same names and types; a constant tells them apart, as in "site=\17:u32
	 * a=%di:s32".
	 */
	const char *fetches;
};

/* Also opens tracefs, and removes the definitions of every sonde that has died. */
struct error *probe_group_create(struct probe_group **ret);

/* Removes the definitions.  Close their perf descriptors first, or they stay.  Accepts NULL. */
void probe_group_destroy(struct probe_group *group);
DEFINE_CLEANUP(struct probe_group *, probe_group_destroy)

/* Borrowed: the descriptor for the functions of tracefs.h and format.h. */
int probe_group_tracefs(const struct probe_group *group);

/* The number for a new event, which exists once it has a place. */
unsigned probe_group_new_event(struct probe_group *group);

/*
 * Adds a place to an event.  An event's places are of one kind: kernel or user, entry or return.
 * Closing a uprobe event takes 55 ms however many places it has, so share events where you can.
 * After an error the event keeps its other places; errnum is EOPNOTSUPP if the kernel lacks the
 * kind.
 */
struct error *probe_group_add(struct probe_group *group, unsigned event,
			      const struct trace_place *place);

/* As trace_format_read(): the id to open the event by, and where its fetched values lie. */
struct error *probe_group_format(const struct probe_group *group, unsigned event,
				 struct trace_format *ret);

/* Hits of a kprobe event that the kernel has missed so far, in any process. */
uint64_t probe_group_misses(const struct probe_group *group, unsigned event);

/*
 * A uprobe event that children inherit misses hits after a fork, unless it is also open for a whole
 * CPU.  This opens it so, disabled, until the group is destroyed: it records nothing.
 */
struct error *probe_group_hold(struct probe_group *group, uint32_t id);

/* NULL if this kernel has such probes and the caller may define them; else cause and alternative.
 */
struct error *probe_check_support(int tracefs, bool kernel);

#endif
