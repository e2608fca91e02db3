#include "lib/bpf/raw_btf.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/remedy.h"

/* What follows a type of each kind, in words: once, and for each of its members. */
static const struct {
	uint8_t once, each;
} trailers[] = {
	[BTF_KIND_INT] = { 1, 0 },	[BTF_KIND_ARRAY] = { 3, 0 },
	[BTF_KIND_STRUCT] = { 0, 3 },	[BTF_KIND_UNION] = { 0, 3 },
	[BTF_KIND_ENUM] = { 0, 2 },	[BTF_KIND_FUNC_PROTO] = { 0, 2 },
	[BTF_KIND_VAR] = { 1, 0 },	[BTF_KIND_DATASEC] = { 0, 3 },
	[BTF_KIND_DECL_TAG] = { 1, 0 }, [BTF_KIND_ENUM64] = { 0, 3 },
};

/* Linux 6.16 is the first that can map it. */
static struct error *read_bytes(struct raw_btf *types)
{
	_cleanup_close_ int fd = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return error_os(errno, "cannot read the kernel's types from " KERNEL_BTF);

	void *map = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (map == MAP_FAILED)
		return file_read_fd(fd, MIB(256), &types->bytes, &types->size);
	*types = (struct raw_btf){ map, (size_t)status.st_size, .is_mapped = true };
	return NULL;
}

struct error *raw_btf_open(struct raw_btf *ret)
{
	struct error *err = read_bytes(ret);
	if (err)
		return remedy_kernel_types(err);

	const struct btf_header *header = (const void *)ret->bytes;
	if (ret->size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    (size_t)header->hdr_len + header->type_off + header->type_len > ret->size)
		return remedy_kernel_types(
			error_new(KERNEL_BTF " does not hold the kernel's types"));
	ret->names = ret->bytes + header->hdr_len + header->str_off;
	for (uint32_t at = header->hdr_len + header->type_off, end = at + header->type_len;
	     at < end;) {
		const struct btf_type *type = (const void *)(ret->bytes + at);

		/* Nothing after a kind of unknown size can be found. */
		if (btf_kind(type) >= ARRAY_SIZE(trailers))
			break;
		vec_push(&ret->offsets, at);
		at += sizeof(*type) +
		      sizeof(uint32_t) * (trailers[btf_kind(type)].once +
					  trailers[btf_kind(type)].each * btf_vlen(type));
	}
	return NULL;
}

void raw_btf_close(struct raw_btf *types)
{
	if (types->is_mapped)
		munmap(types->bytes, types->size);
	else
		free(types->bytes);
	vec_free(&types->offsets);
}

const struct btf_type *raw_btf_at(const struct raw_btf *types, uint32_t id)
{
	if (!id || id > types->offsets.count)
		return NULL;
	return (const void *)(types->bytes + types->offsets.items[id - 1]);
}

uint32_t raw_btf_find(const struct raw_btf *types, const char *name, unsigned kind)
{
	for (uint32_t id = 1; id <= types->offsets.count; id++) {
		const struct btf_type *type = raw_btf_at(types, id);

		if (btf_kind(type) == kind && streq(types->names + type->name_off, name))
			return id;
	}
	return 0;
}
