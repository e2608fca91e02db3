/* What a session knows about a piece of code that got samples: a file, the kernel, JIT code. */
#ifndef SONDE_IMAGE_H
#define SONDE_IMAGE_H

#include "lib/base/macros.h"

/*
 * The kind says what a frame's offset means.  For a caller's frame, the offset is one less than
 * the return address, so it lies inside the call instruction and needs no further adjusting.
 */
enum image_kind {
	IMAGE_FILE,   /* a program or library: the offset in the file */
	IMAGE_VDSO,   /* "[vdso]": the offset in its kept copy, which is an ELF file */
	IMAGE_KERNEL, /* "vmlinux": the distance from _text, modulo 2^64 */
	IMAGE_MODULE, /* "ext4.ko": the distance from the module's address in /proc/modules */
	IMAGE_BPF,    /* "[bpf]": programs and other code that the kernel generates; the address */
	IMAGE_JIT,    /* one process's executable memory with no file behind it: the address */
	IMAGE_HIDDEN_KERNEL, /* "no-vmlinux": the kernel hides its addresses; always 0 */
	IMAGE_UNKNOWN,	     /* "[unknown]": outside every mapping that is known; the address */
	IMAGE_PYTHON,	     /* a source file: python_function_offset(), plus the line */
	IMAGE_IMPORTED,	     /* imported_function_offset(), plus the line; or else the address */
};

/* The path for Python frames without a source file. */
#define PYTHON_NO_FILE "[python]"
/* For the path and the problem of an IMAGE_PYTHON that stands for an interpreter that was not read.
 */
#define PYTHON_LACK_FORMAT "stacks in %s have no Python frames: %s"

enum {
	PYTHON_LINE_LIMIT = 1 << 20
};

/* The hash tells apart functions that start on one line. */
static inline uint64_t python_function_offset(uint64_t name_hash, uint32_t first_line)
{
	return name_hash >> 41 << 40 |
	       (uint64_t)(first_line < PYTHON_LINE_LIMIT ? first_line : 0) * PYTHON_LINE_LIMIT;
}

enum {
	IMPORTED_LINE_LIMIT = 1 << 20
};

/* Apart from true addresses, which the frames without a name keep. */
static inline uint64_t imported_function_offset(uint64_t number)
{
	return UINT64_C(1) << 60 | number * IMPORTED_LINE_LIMIT;
}

struct image {
	enum image_kind kind;
	const char *path;     /* as the process saw it, which may be in another mount namespace */
	const char *identity; /* see elf_file_identity(); NULL if it could not be read */
	uint64_t size;	      /* of the file */
	int64_t modified;     /* the file's time, in Unix nanoseconds; 0 if unknown */
	const char *problem;  /* why the file or its unwind data could not be read, or NULL */
};

/* A name that was saved while recording, from kallsyms or a JIT's map. */
struct image_symbol {
	uint64_t offset, size; /* as for a frame of that image */
	const char *name;
	/*
	 * JIT code may be replaced.  Of the symbols that cover a frame, the one that names it is
	 * the last whose since is no later than the frame's time, or else the first.
	 */
	int64_t since;
	const char *file; /* of its source, for an imported name; may be NULL */
};

static inline bool image_kind_is_kernel(enum image_kind kind)
{
	return kind == IMAGE_KERNEL || kind == IMAGE_MODULE || kind == IMAGE_BPF ||
	       kind == IMAGE_HIDDEN_KERNEL;
}

/* The word that stands for a kind in a session and in exports. */
const char *image_kind_name(enum image_kind kind);

/* IMAGE_UNKNOWN for a word that is not known. */
enum image_kind image_kind_from_name(const char *name);

/*
 * The name of an image's copy in a session's images folder, which the caller frees.  The size is
 * part of it because a file keeps its build ID when it is stripped.  NULL without an identity, or
 * with one that is no plain file name.
 */
char *image_kept_name(const struct image *image);

#endif
