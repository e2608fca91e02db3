/* A pattern of probe points in ./program, and on a second line an argument to fetch there. */
#include "tests/fuzz/fuzz.h"

#include "events/probe/target.h"
#include "events/probe/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(probe_target_closep) struct probe_target *target = NULL;
	_cleanup_vec_ probe_site_vec sites = { 0 };
	_cleanup_free_ char *pattern = xmemdup0(data, size);
	char *argument = strchr(pattern, '\n');
	struct probe_fetch fetch;

	if (argument)
		*argument++ = '\0';
	assert(accepted(probe_target_open("./program", &target)));
	if (accepted(probe_find_sites(target, pattern, 0, &sites)) && argument)
		accepted(probe_expression(sites.items[0], size % 2, argument, &fetch, NULL));
	return 0;
}
