#include "daemon/worker/core_names.h"

#include "lib/base/file.h"
#include "lib/symbol/kallsyms.h"

/* Past this many, the whole list is the cheaper way. */
enum {
	MOST_FUNCTIONS = 4000
};

static bool ask(const struct core_names *names, uint64_t address, const char *name,
		struct kernel_symbol_answer *ret)
{
	struct host_request request = { .question = HOST_KERNEL_SYMBOL, .start = address };

	snprintf(request.text, sizeof(request.text), "%s", name);
	_cleanup_close_ int fd = names->host->ask(names->host, &request, -1);
	return fd >= 0 && pread(fd, ret, sizeof(*ret), 0) == sizeof(*ret);
}

uint64_t core_names_address(const struct core_names *names, const char *name)
{
	struct kernel_symbol_answer answer;

	return ask(names, 0, name, &answer) ? answer.address : 0;
}

/* A system call without arguments has three names, of which the kernel gives the first. */
static const char *keep_best_name(struct core_names *names, const char *name, uint64_t start)
{
	const char *call = skip_prefix(name, "__do_sys_") ?: skip_prefix(name, "__ia32_sys_");
	_cleanup_free_ char *alias = call ? xformat("__x64_sys_%s", call) : NULL;

	return arena_strdup(&names->names,
			    alias && core_names_address(names, alias) == start ? alias : name);
}

const struct mapping *core_names_find(struct core_names *names, uint64_t address)
{
	const struct mapping *known = addrspace_find(&names->functions, address);
	struct kernel_symbol_answer answer;

	if (known || names->functions.mappings.count >= MOST_FUNCTIONS ||
	    !ask(names, address, "", &answer))
		return known;

	/* NAME+0xOFFSET/0xSIZE */
	char *rest = strchr(answer.text, '+');
	if (!rest)
		return NULL;
	*rest = '\0';

	uint64_t start = address - strtoull(rest + 1, &rest, 16);
	if (*rest != '/' || kallsyms_is_bound(answer.text) || skip_prefix(answer.text, "__pfx_"))
		return NULL;
	addrspace_map(&names->functions,
		      &(struct mapping){ start, start + strtoull(rest + 1, NULL, 16), 0,
					 (void *)keep_best_name(names, answer.text, start) });
	return addrspace_find(&names->functions, address);
}

void core_names_free(struct core_names *names)
{
	addrspace_free(&names->functions);
	arena_free(&names->names);
}
