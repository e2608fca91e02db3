/*
 * Turns an image and an offset into names and source lines, offline.
 * Not locked: one thread owns a symbolizer and its images.
 */
#ifndef SONDE_SYMBOLIZER_H
#define SONDE_SYMBOLIZER_H

#include "lib/base/vec.h"
#include "lib/image/elf_file.h"
#include "lib/image/image.h"

/* Where files are looked for.  A file is used only if its identity is the image's. */
struct symbol_search {
	const char *kept_dir; /* a session's images folder, or NULL */
	const char *root;     /* put before each recorded path and debug folder too, or NULL */
	const char *const *image_dirs; /* searched by base name; ends with NULL; may be NULL */
	const char *vmlinux;	       /* tried first for the kernel, or NULL */
	/* Of the recording.  With NULL, vmlinux and modules are not sought in the usual places. */
	const char *kernel_release;
};

/* One level of source code at an address. */
struct source_frame {
	const char *function; /* not demangled; NULL if the code has no name */
	const char *file;     /* NULL without line data */
	uint32_t line;
	const char *function_file; /* where the function starts; NULL without line data */
	uint32_t function_line;
};

/* Its strings last as long as the symbolizer. */
struct code_place {
	uint64_t address; /* as in the ELF file and objdump; the offset if there is no file */
	/*
	 * The function that holds the address, in the same terms.  Code without a name may still
	 * have bounds, from the unwind table; failing that, it starts at address with size 0.
	 */
	uint64_t function_address, function_size;
	/*
	 * At least one frame, valid until the next look-up.  The first is the function that holds
	 * the address, and each later one is inlined into the one before it.
	 */
	const struct source_frame *frames;
	size_t frame_count;
};

enum symbol_detail {
	SYMBOL_NAMES,	/* symbol tables only: one frame and no lines */
	SYMBOL_INLINES, /* inline frames but no lines, which is much cheaper than both */
	SYMBOL_LINES,	/* DWARF too: inline frames and source lines */
};

/* What was found for an image.  Its strings last as long as the symbolizer. */
struct symbol_sources {
	const char *file;	/* the path of the image's own contents, or NULL */
	const char *debug_file; /* a separate file with symbols or DWARF, or NULL */
	bool has_symbols;	/* some function has a name */
	bool has_lines;		/* known only after a look-up with SYMBOL_LINES */
	const char *lack;   /* why names are or may be missing, with the places tried; or NULL */
	const char *remedy; /* such as the package to install; NULL if there is none */
};

struct symbolizer;
struct symbol_image;

/* Copies search.  symbolizer_destroy() accepts NULL, and closes every image. */
struct symbolizer *symbolizer_create(const struct symbol_search *search);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_CLEANUP(struct symbolizer *, symbolizer_destroy)

/*
 * Never fails: a missing, different or damaged file costs that image its names, with one warning.
 * Copies image and saved, the names stored with the session.  Files are opened at first use.
 */
struct symbol_image *symbolizer_add_image(struct symbolizer *symbolizer, const struct image *image,
					  const struct image_symbol *saved, size_t saved_count);

/* time is the frame's, and matters only for JIT code.  Fastest in order of offset. */
void symbol_image_look_up(struct symbol_image *image, uint64_t offset, int64_t time,
			  enum symbol_detail detail, struct code_place *ret);

/* The same for an address as in the ELF file, such as the target of a call. */
void symbol_image_look_up_address(struct symbol_image *image, uint64_t address,
				  enum symbol_detail detail, struct code_place *ret);

/* Copies out the machine code at an address as in the ELF file.  False if it is not to be had. */
bool symbol_image_read_code(struct symbol_image *image, uint64_t address, void *buffer,
			    size_t size);

/* The image's own contents, or NULL.  Borrowed until the image is released. */
const struct elf_file *symbol_image_file(struct symbol_image *image);

/* Whether some function has a name. */
bool symbol_image_has_symbols(struct symbol_image *image);

/* Finding the remedy may take tens of milliseconds. */
const struct symbol_sources *symbol_image_sources(struct symbol_image *image);

/*
 * Appends copies of the paths of the other files that look-ups have used: dwz and .dwo files.
 * What follows the last "/./" in the path of a .dwo file is also looked for beside the DWARF.
 */
void symbol_image_extra_files(struct symbol_image *image, string_vec *paths);

/* Closes the image's files and frees its tables.  Its strings last, and it can be used again. */
void symbol_image_release(struct symbol_image *image);

#endif
