/* The daemon's settings file. */
#include "tests/fuzz/fuzz.h"

#include "daemon/saved_settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(collector_settings_free) struct collector_settings settings = { 0 };

	put_file("daemonrc", data, size);
	accepted(saved_settings_load(".", &settings));
	return 0;
}
