/* Scoped release of resources.  A function that uses these attributes uses no goto. */
#ifndef SONDE_CLEANUP_H
#define SONDE_CLEANUP_H

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))

/* Defines releasep(), for _cleanup_(releasep) on a variable of the given pointer type. */
#define DEFINE_CLEANUP(type, release)                                                              \
	static inline void release##p(type *pointer)                                               \
	{                                                                                          \
		if (*pointer)                                                                      \
			release(*pointer);                                                         \
	}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd unless it is negative, and leaves it at -1.  errno is kept. */
static inline void closep(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

#define _cleanup_free_ _cleanup_(freep)
#define _cleanup_close_ _cleanup_(closep)
#define _cleanup_fclose_ _cleanup_(fclosep)
#define _cleanup_closedir_ _cleanup_(closedirp)

/* These hand a resource on, so that the variable's cleanup does nothing. */
#define take_ptr(variable)                                                                         \
	({                                                                                         \
		__typeof__(variable) taken_ = (variable);                                          \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#endif
