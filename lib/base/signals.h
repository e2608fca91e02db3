/* Signals as input.  For the main thread; other threads have every signal blocked. */
#ifndef SONDE_SIGNALS_H
#define SONDE_SIGNALS_H

#include <signal.h>
#include <sys/signalfd.h>

/*
 * Blocks SIGINT, SIGTERM and SIGHUP, and returns a signalfd for them; or -1 and errno.  SIGHUP is
 * left out under nohup.  ret_before, which may be NULL, gets the mask to restore.
 */
static inline int catch_ending_signals(sigset_t *ret_before)
{
	struct sigaction hang_up;
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
		sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_BLOCK, &ending, ret_before);
	return signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
}

#endif
