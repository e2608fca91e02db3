/* Provider files. */
#include "tests/fuzz/fuzz.h"

#include "events/usdt/provider.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *text = xmemdup0(data, size);
	_cleanup_(declared_probe_vec_free) declared_probe_vec probes = { 0 };

	if (accepted(provider_parse("fuzz.d", text, size, &probes)))
		vec_for_each(probe, &probes)
			assert(probe->argument_count <= PROVIDER_MOST_ARGUMENTS);
	return 0;
}
