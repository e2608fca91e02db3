#include "lib/base/rights.h"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#define TRACING "cap_bpf,cap_perfmon,cap_syslog,cap_ipc_lock"
#define PLACING "cap_sys_admin,cap_dac_override"

static const char *const capabilities[] = {
	[RIGHTS_OWN] = TRACING "," PLACING "=p",
	[RIGHTS_TRACING] = TRACING "=ep " PLACING "=p",
	[RIGHTS_PLACING] = TRACING "," PLACING "=ep",
};

static enum rights current = RIGHTS_NOT_LENT;

static bool set_capabilities(const char *text)
{
	cap_t set = cap_from_text(text);
	bool is_set = set && cap_set_proc(set) == 0;

	cap_free(set);
	return is_set;
}

struct error *rights_become(uid_t uid, gid_t gid, const gid_t *groups, size_t group_count)
{
	if (prctl(PR_SET_KEEPCAPS, 1) != 0 || setgroups(group_count, groups) != 0 ||
	    setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0 ||
	    !set_capabilities(capabilities[RIGHTS_TRACING]) || prctl(PR_SET_DUMPABLE, 0) != 0)
		return error_os(errno, "cannot act as the user %u", uid);
	current = RIGHTS_TRACING;
	return NULL;
}

enum rights rights_use(enum rights wanted)
{
	enum rights before = current;
	int errnum = errno;

	if (current == RIGHTS_NOT_LENT || current == wanted)
		return before;
	if (!set_capabilities(capabilities[wanted]))
		abort();
	current = wanted;
	errno = errnum;
	return before;
}

void rights_restore(const enum rights *before)
{
	rights_use(*before);
}
