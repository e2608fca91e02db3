/* An ELF file's USDT notes, and the arguments of each probe. */
#include "tests/fuzz/fuzz.h"

#include "events/probe/target.h"
#include "events/probe/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(probe_target_closep) struct probe_target *target = NULL;
	_cleanup_vec_ probe_site_vec sites = { 0 };

	put_file("program", data, size);
	if (!accepted(probe_target_open("./program", &target)))
		return 0;
	accepted(probe_find_usdt(target, NULL, "*", &sites));
	vec_for_each(site, &sites) {
		const struct probe_variable *variables;
		size_t count = probe_site_variables(*site, &variables);

		assert(count == (*site)->operand_count);
	}
	return 0;
}
