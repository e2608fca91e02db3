/* Profile specs, a word to a line, and the other values that people type. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/parse.h"
#include "report/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *text = xmemdup0(data, size);
	_cleanup_(string_vec_free) string_vec words = { 0 };
	_cleanup_(profile_spec_free) struct profile_spec spec = { 0 }, old = { 0 };
	bool is_difference = false;
	int64_t duration;
	uint64_t bytes;

	assert(!parse_duration(text, &duration) || duration >= 0);
	parse_size(text, &bytes);
	split_list(text, '\n', &words);
	vec_push(&words, NULL);
	if (accepted(profile_spec_parse(words.items, &spec, &old, &is_difference))) {
		spec_allows_cgroup(&spec.cgroups, "/system.slice/cron.service");
		spec_lists_path(&spec.images, "/usr/lib/libc.so.6");
		accepted(spec_hint_at_tags(&spec, error_new("nothing matches")));
	}
	return 0;
}
