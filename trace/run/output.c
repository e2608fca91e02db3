#include "trace/run/output.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/rights.h"

static char *numbered_path(const struct output *output, uint64_t number)
{
	return output->size_limit || output->number ? xformat("%s.%" PRIu64, output->path, number)
						    : xstrdup(output->path);
}

struct error *output_open(struct output *output)
{
	WITH_OWN_RIGHTS;
	_cleanup_free_ char *path = output->path ? numbered_path(output, output->number) : NULL;
	FILE *file = path ? fopen(path, output->appends ? "ae" : "we") : stdout;

	if (!file)
		return error_os(errno, "cannot write %s", path);
	output_close(output);
	output->file = file;
	return NULL;
}

struct error *output_flush(struct output *output)
{
	if (fflush(output->file) != 0 || ferror(output->file)) {
		int errnum = errno;

		clearerr(output->file);
		output->reader_left |= errnum == EPIPE;
		return output->reader_left
			       ? NULL
			       : error_os(errnum, "cannot write %s",
					  output->path ? output->path : "to standard output");
	}
	if (!output->size_limit || ftello(output->file) < (off_t)output->size_limit)
		return NULL;
	return output_switch(output);
}

struct error *output_switch(struct output *output)
{
	if (!output->path)
		return NULL;
	if (fflush(output->file) != 0)
		return error_os(errno, "cannot write %s", output->path);
	if (++output->number >= output->files_kept && output->files_kept) {
		_cleanup_free_ char *oldest =
			numbered_path(output, output->number - output->files_kept);

		unlink(oldest);
	}
	return output_open(output);
}

void output_close(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	output->file = NULL;
}
