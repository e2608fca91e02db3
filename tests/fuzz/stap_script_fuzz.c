/* SystemTap scripts: the preprocessor, the parser and the checker. */
#include "tests/fuzz/fuzz.h"

#include "trace/check/check.h"

/* To check such a script is to read the kernel or other files, which is slow and varies. */
static bool looks_outside(const char *text)
{
	static const char *const words[] = { "process", "kernel", "kprobe", "module", "cast",
					     "@var",	"perf",	  "*\"",    "**" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strstr(text, words[i]))
			return true;
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *text = xmemdup0(data, size);
	char *args[] = { "7", "x + \"y\"" };
	_cleanup_(library_destroyp) struct library *library =
		library_create(args, ARRAY_SIZE(args), NULL);
	const struct check_options options = { .limits = limits_default() };
	const struct script *script;
	struct unit *unit;

	if (accepted(stap_parse(&library->reader, library_source(library, "fuzz.stp", text),
				&unit)) &&
	    !looks_outside(text))
		accepted(check_script(library, unit, &options, &script));
	return 0;
}
