#include "daemon/privileges.h"

#include <sys/capability.h>

/* doc/security.md says what each is for. */
static const cap_value_t needed[] = {
	CAP_CHOWN,     CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH,	 CAP_KILL,
	CAP_SETGID,    CAP_SETUID,	 CAP_IPC_LOCK,		 CAP_SYS_PTRACE,
	CAP_SYS_ADMIN, CAP_SYS_NICE,	 CAP_SYS_RESOURCE,	 CAP_SYSLOG,
	CAP_PERFMON,   CAP_BPF,		 CAP_CHECKPOINT_RESTORE,
};

static bool is_needed(cap_value_t capability)
{
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (needed[i] == capability)
			return true;
	return false;
}

struct error *privileges_limit(void)
{
	cap_t held = cap_get_proc();

	for (cap_value_t capability = 0; held && capability < cap_max_bits(); capability++) {
		if (is_needed(capability))
			continue;
		/* It fails without CAP_SETPCAP, as for a user who has nothing to give up. */
		cap_drop_bound(capability);
		cap_set_flag(held, CAP_EFFECTIVE, 1, &capability, CAP_CLEAR);
		cap_set_flag(held, CAP_PERMITTED, 1, &capability, CAP_CLEAR);
		cap_set_flag(held, CAP_INHERITABLE, 1, &capability, CAP_CLEAR);
	}

	struct error *err = held && cap_set_proc(held) == 0
				    ? NULL
				    : error_os(errno, "cannot drop capabilities");
	cap_free(held);
	return err;
}
