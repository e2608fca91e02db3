/* The open files and tables that name the code of one image.  Not locked. */
#ifndef SONDE_IMAGE_NAMES_H
#define SONDE_IMAGE_NAMES_H

#include "lib/symbol/elf_symbols.h"
#include "lib/symbol/locate.h"

/* Callers read the members and change none.  Tables are read when they are first needed. */
struct image_names {
	struct locator *locator;
	const struct image *image;
	struct located own, debug;
	bool debug_sought, symbols_read, dwarf_sought;
	struct error *fault; /* the first file or table that should have served and did not */

	struct elf_file *mini_debug; /* what .gnu_debugdata holds, or NULL */
	struct elf_symbols symbols;
	struct unwind_bounds *bounds;
	struct plt *plt;
	struct go_table *go;
	struct dwarf_source *dwarf;
	uint64_t kernel_text;
	char *made_name;
};

/*
 * Borrows locator and image.  Never NULL, but the functions after image_names_close() are only for
 * one whose own.file is set.
 */
struct image_names *image_names_open(struct locator *locator, const struct image *image,
				     bool may_download);
void image_names_close(struct image_names *names);

void image_names_read_symbols(struct image_names *names);

/* The address in the ELF file of a frame's offset.  saved is its saved symbol, or NULL. */
bool image_names_address(struct image_names *names, uint64_t offset, const struct function *saved,
			 uint64_t *ret);

/* The function that holds address.  Its name lasts until the next call. */
bool image_names_function(struct image_names *names, uint64_t address, struct function *ret);

/* Fills frames, which is empty, if the source is known.  The strings last until the next call. */
void image_names_frames(struct image_names *names, uint64_t address, bool with_lines,
			frame_vec *frames);

bool image_names_read_code(struct image_names *names, uint64_t address, void *buffer, size_t size);

/* Appends the dwz and .dwo files that have been used. */
void image_names_extra_files(const struct image_names *names, string_vec *paths);

#endif
