#include "lib/image/elf_file.h"

#include <endian.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sha1.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "lib/base/file.h"

#define LARGEST_NOTES KIB(64)

/* SHA-1 takes a second for a library like LLVM's, in which the recording's queue overflows. */
#define LARGEST_HASHED_IN_FULL MIB(16)
#define SUMMED_BLOCK KIB(4)

static void write_hex(char *text, const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static bool find_build_id(const unsigned char *notes, size_t size, size_t alignment, char *ret)
{
	for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
		Elf64_Nhdr note;

		memcpy(&note, notes + at, sizeof(note));
		uint64_t name = at + sizeof(note);
		uint64_t value = ALIGN_UP(name + note.n_namesz, alignment);
		if (value + note.n_descsz > size)
			return false;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    memcmp(notes + name, "GNU", sizeof("GNU")) == 0) {
			/* One too short to tell files apart is no identity. */
			if (note.n_descsz < 4 || note.n_descsz > ELF_IDENTITY_SIZE / 2)
				return false;
			write_hex(ret, notes + value, note.n_descsz);
			return true;
		}
		at = ALIGN_UP(value + note.n_descsz, alignment);
	}
	return false;
}

bool elf_notes_file_build_id(const char *path, char ret[ELF_IDENTITY_SIZE])
{
	_cleanup_free_ char *notes = NULL;
	size_t size = 0;

	error_free(file_read(path, MIB(1), &notes, &size));
	return notes && find_build_id((const void *)notes, size, 4, ret);
}

static void read_notes(struct elf_file *file, uint64_t file_off, uint64_t size, uint64_t alignment)
{
	if (file->build_id[0])
		return;

	size = MIN(size, LARGEST_NOTES);
	_cleanup_free_ unsigned char *notes = xmalloc(size);
	ssize_t got = pread(file->fd, notes, size, (off_t)file_off);
	/* Some linkers put notes of both alignments into one segment. */
	if (got > 0 && !find_build_id(notes, (size_t)got, 4, file->build_id) && alignment == 8)
		find_build_id(notes, (size_t)got, 8, file->build_id);
}

static void read_segments(struct elf_file *file)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_NOTE)
			read_notes(file, header.p_offset, header.p_filesz, header.p_align);
		if (header.p_type == PT_LOAD)
			vec_push(&file->segments, (struct elf_segment){
							  .file_off = header.p_offset,
							  .file_size = header.p_filesz,
							  .elf_addr = header.p_vaddr,
							  .memory_size = header.p_memsz,
							  .executable = header.p_flags & PF_X,
						  });
	}
}

/* Modules have no segments, and those of a debug file may point at nothing. */
static void read_note_sections(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     !file->build_id[0] && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			read_notes(file, header.sh_offset, header.sh_size, header.sh_addralign);
	}
}

struct error *elf_file_from_fd(int fd, enum elf_access access, struct elf_file **ret)
{
	_cleanup_(elf_file_closep) struct elf_file *file = xcalloc(1, sizeof(*file));
	struct stat status;

	file->fd = fd;
	if (fstat(fd, &status) != 0)
		return error_os(errno, "cannot read the file");
	file->size = (uint64_t)status.st_size;

	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, access == ELF_ACCESS_MAP ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
	if (!file->elf)
		return error_new("damaged ELF file: %s", elf_errmsg(-1));
	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
		return error_new("not an ELF file");
	read_segments(file);
	read_note_sections(file);
	*ret = take_ptr(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **ret)
{
	int fd = file_open_regular(AT_FDCWD, path);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);

	struct error *err = elf_file_from_fd(fd, ELF_ACCESS_MAP, ret);
	return err ? error_context(err, "%s", path) : NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	closep(&file->fd);
	vec_free(&file->segments);
	free(file);
}

static void hash_checksums(SHA1_CTX *context, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += SUMMED_BLOCK) {
		uint32_t sum =
			htole32(libdeflate_crc32(0, bytes + at, MIN(size - at, SUMMED_BLOCK)));

		SHA1Update(context, (const uint8_t *)&sum, sizeof(sum));
	}
}

struct error *elf_file_identity(const struct elf_file *file, char ret[ELF_IDENTITY_SIZE])
{
	if (file->build_id[0]) {
		memcpy(ret, file->build_id, ELF_IDENTITY_SIZE);
		return NULL;
	}

	_cleanup_free_ uint8_t *block = xmalloc(KIB(256));
	uint8_t digest[SHA1_DIGEST_LENGTH];
	SHA1_CTX context;
	ssize_t got;

	SHA1Init(&context);
	for (off_t at = 0; (got = pread(file->fd, block, KIB(256), at)) > 0; at += got) {
		if (file->size > LARGEST_HASHED_IN_FULL)
			hash_checksums(&context, block, (size_t)got);
		else
			SHA1Update(&context, block, (size_t)got);
	}
	if (got < 0)
		return error_os(errno, "cannot read the file");
	SHA1Final(digest, &context);
	write_hex(stpcpy(ret, "sha1-"), digest, sizeof(digest));
	return NULL;
}

bool elf_file_addr_of_offset(const struct elf_file *file, uint64_t file_off, uint64_t *elf_addr)
{
	bool found = false;

	/* Segments may share file bytes; code is what callers ask about. */
	vec_for_each(segment, &file->segments) {
		if (file_off - segment->file_off >= segment->file_size)
			continue;
		*elf_addr = file_off - segment->file_off + segment->elf_addr;
		found = true;
		if (segment->executable)
			break;
	}
	return found;
}

bool elf_file_addr_of_mapping(const struct elf_file *file, uint64_t file_off, uint64_t *elf_addr)
{
	vec_for_each(segment, &file->segments) {
		if (segment->executable && file_off < segment->file_off + segment->file_size) {
			*elf_addr = file_off - segment->file_off + segment->elf_addr;
			return true;
		}
	}
	return false;
}

bool elf_file_offset_of_addr(const struct elf_file *file, uint64_t elf_addr, uint64_t *file_off)
{
	vec_for_each(segment, &file->segments) {
		if (elf_addr - segment->elf_addr < segment->file_size) {
			*file_off = elf_addr - segment->elf_addr + segment->file_off;
			return true;
		}
	}
	return false;
}

bool elf_file_read(const struct elf_file *file, uint64_t elf_addr, void *buffer, size_t size)
{
	uint64_t first, last;

	return size && elf_file_offset_of_addr(file, elf_addr, &first) &&
	       elf_file_offset_of_addr(file, elf_addr + size - 1, &last) &&
	       last - first == size - 1 &&
	       pread(file->fd, buffer, size, (off_t)first) == (ssize_t)size;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, ret) || ret->sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(file->elf, names, ret->sh_name);
		if (found && streq(found, name))
			return section;
	}
	return NULL;
}

Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name, GElf_Shdr *ret)
{
	Elf_Data *data = elf_rawdata(elf_file_section(file, name, ret), NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

int elf_copy_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	errno = ENOENT;
	if (!header)
		return -1;
	return memory_file(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}
