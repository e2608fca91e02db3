/* Kept builds: the file, and what it holds as far as the translation to eBPF. */
#include "tests/fuzz/fuzz.h"

#include <zlib.h>

#include "trace/passes.h"

/* zlib's checksum would turn away nearly every changed file. */
static void put_packed(const char *path, const uint8_t *data, size_t size)
{
	_cleanup_free_ char *header = xformat("sonde build 1 %zu\n", size);
	uLongf packed_size = compressBound(size);
	_cleanup_free_ char *file = xcalloc(1, strlen(header) + packed_size + 1);
	int status = compress2((Bytef *)stpcpy(file, header), &packed_size, data, size,
			       Z_NO_COMPRESSION);

	assert(status == Z_OK);
	put_file(path, file, strlen(header) + packed_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct trace_request request = { .path = "./input.sonde",
					       .command_line = "./parcels",
					       .is_build = true,
					       .last_pass = PASS_TRANSLATE };
	int status;

	if (size && data[0] == 's')
		put_file(request.path, data, size);
	else
		put_packed(request.path, data, size);
	accepted(trace_run(&request, &status));
	return 0;
}
