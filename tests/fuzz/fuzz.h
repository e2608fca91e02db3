/* What the libFuzzer targets share.  Each is one NAME_fuzz.c, which tests/fuzz/run finds. */
#ifndef SONDE_FUZZ_H
#define SONDE_FUZZ_H

#include <assert.h>
#include <fcntl.h>

#include "lib/base/alloc.h"
#include "lib/base/cursor.h"
#include "lib/base/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes err.  True if there was none; a refusal must say something. */
static inline bool accepted(struct error *err)
{
	bool none = !err;

	assert(none || err->message[0]);
	error_free(err);
	return none;
}

/* For what takes a path.  The current folder is the target's own. */
static inline void put_file(const char *path, const void *data, size_t size)
{
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	bool written = file_write_all(fd, data, size);

	assert(written);
}

#endif
