#include "lib/symbol/packed_elf.h"

#include <fcntl.h>
#include <lzma.h>
#include <sys/mman.h>

#include "lib/base/file.h"

#define LARGEST_UNPACKED MIB(512)
#define BLOCK_SIZE KIB(64)

static struct error *unpack(const void *data, size_t size, int fd)
{
	_cleanup_(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	_cleanup_free_ uint8_t *block = xmalloc(BLOCK_SIZE);
	lzma_ret status = lzma_stream_decoder(&stream, LARGEST_UNPACKED, 0);

	stream.next_in = data;
	stream.avail_in = size;
	while (status == LZMA_OK && stream.total_out <= LARGEST_UNPACKED) {
		stream.next_out = block;
		stream.avail_out = BLOCK_SIZE;
		status = lzma_code(&stream, LZMA_FINISH);
		if (!file_write_all(fd, block, BLOCK_SIZE - stream.avail_out))
			return error_os(errno, "cannot unpack xz data");
	}
	return status == LZMA_STREAM_END ? NULL : error_new("damaged or oversized xz data");
}

struct error *packed_elf_open(const void *data, size_t size, struct elf_file **ret)
{
	_cleanup_close_ int fd = memfd_create("unpacked", MFD_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot unpack xz data");

	struct error *err = unpack(data, size, fd);
	return err ? err : elf_file_from_fd(take_fd(&fd), ELF_ACCESS_MAP, ret);
}

struct error *packed_elf_open_path(const char *path, struct elf_file **ret)
{
	_cleanup_close_ int fd = file_open_regular(AT_FDCWD, path);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);

	_cleanup_free_ char *data = NULL;
	size_t size;
	struct error *err = file_read_fd(fd, LARGEST_UNPACKED, &data, &size);
	if (!err)
		err = packed_elf_open(data, size, ret);
	return err ? error_context(err, "%s", path) : NULL;
}
