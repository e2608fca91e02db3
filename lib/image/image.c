#include "lib/image/image.h"

#include <inttypes.h>

#include "lib/base/alloc.h"

static const char *const kind_names[] = {
	[IMAGE_FILE] = "file",
	[IMAGE_VDSO] = "vdso",
	[IMAGE_KERNEL] = "kernel",
	[IMAGE_MODULE] = "module",
	[IMAGE_BPF] = "bpf",
	[IMAGE_JIT] = "jit",
	[IMAGE_HIDDEN_KERNEL] = "hidden-kernel",
	[IMAGE_UNKNOWN] = "unknown",
	[IMAGE_PYTHON] = "python",
	[IMAGE_IMPORTED] = "imported",
};

const char *image_kind_name(enum image_kind kind)
{
	return kind_names[kind];
}

enum image_kind image_kind_from_name(const char *name)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(kind_names); kind++)
		if (streq(name, kind_names[kind]))
			return (enum image_kind)kind;
	return IMAGE_UNKNOWN;
}

char *image_kept_name(const struct image *image)
{
	const char *identity = image->identity;

	if (!identity || !identity[0] || identity[strspn(identity, "0123456789abcdefsh-")])
		return NULL;
	return xformat("%s-%" PRIu64, identity, image->size);
}
