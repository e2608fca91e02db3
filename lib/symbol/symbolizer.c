#include "lib/symbol/symbolizer.h"

#include "lib/base/log.h"
#include "lib/base/strset.h"
#include "lib/symbol/image_names.h"
#include "lib/symbol/lack.h"
#include "lib/symbol/saved_symbols.h"

/* Each takes up to four descriptors, and a process commonly may have 1,024. */
enum {
	MOST_OPEN_IMAGES = 128
};

struct symbol_image {
	struct symbolizer *owner;
	struct image image;
	struct saved_symbols saved;
	struct image_names *names; /* NULL while it is closed */
	uint64_t last_use;
	bool lent; /* the caller has its file */

	/* What has been learnt, which outlasts the open files. */
	struct symbol_sources sources;
	struct strset extra_files;
	bool faulty; /* sources.lack has a fault, which was warned of */
	bool met_unnamed;
};

struct symbolizer {
	struct locator locator;
	VEC(struct symbol_image *) images;
	size_t open_count;
	uint64_t uses;
	struct strset strings, warnings;
	frame_vec frames;
};

struct symbolizer *symbolizer_create(const struct symbol_search *search)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	places_init(&symbolizer->locator.places, search);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	vec_for_each(image, &symbolizer->images) {
		symbol_image_release(*image);
		saved_symbols_free(&(*image)->saved);
		strset_free(&(*image)->extra_files);
		free(*image);
	}
	vec_free(&symbolizer->images);
	vec_free(&symbolizer->frames);
	strset_free(&symbolizer->strings);
	strset_free(&symbolizer->warnings);
	debuginfod_close(&symbolizer->locator.server);
	places_free(&symbolizer->locator.places);
	free(symbolizer);
}

static const char *keep(struct symbol_image *image, const char *text)
{
	return strset_intern(&image->owner->strings, text);
}

struct symbol_image *symbolizer_add_image(struct symbolizer *symbolizer, const struct image *image,
					  const struct image_symbol *saved, size_t saved_count)
{
	struct symbol_image *added = xcalloc(1, sizeof(*added));

	added->owner = symbolizer;
	added->image = *image;
	added->image.path = keep(added, image->path);
	added->image.identity = keep(added, image->identity);
	added->image.problem = keep(added, image->problem);
	saved_symbols_init(&added->saved, saved, saved_count);
	added->sources.has_symbols = added->saved.ranges.count > 0;
	vec_push(&symbolizer->images, added);
	return added;
}

static void remember_files(struct symbol_image *image)
{
	_cleanup_(string_vec_free) string_vec paths = { 0 };
	const struct image_names *names = image->names;

	if (!names || !names->own.file)
		return;
	image->sources.file = keep(image, names->own.path);
	image->sources.has_symbols |= names->go || elf_symbols_exist(&names->symbols);
	if (names->debug.path)
		image->sources.debug_file = keep(image, names->debug.path);
	image_names_extra_files(names, &paths);
	vec_for_each(path, &paths)
		strset_add(&image->extra_files, *path);
}

void symbol_image_release(struct symbol_image *image)
{
	remember_files(image);
	if (image->names && image->names->own.file)
		image->owner->open_count--;
	image_names_close(take_ptr(image->names));
	image->lent = false;
}

static void release_least_used(struct symbolizer *symbolizer)
{
	struct symbol_image *oldest = NULL;

	vec_for_each(each, &symbolizer->images) {
		struct symbol_image *image = *each;

		if (image->names && image->names->own.file && !image->lent &&
		    (!oldest || image->last_use < oldest->last_use))
			oldest = image;
	}
	if (oldest)
		symbol_image_release(oldest);
}

static void set_lack(struct symbol_image *image, const struct error *lack)
{
	image->sources.lack = keep(image, lack->message);
	image->sources.remedy = keep(image, lack->hint);
}

/* Once for each file, which several runs may each have added. */
static void warn_of_fault(struct symbol_image *image)
{
	const struct error *fault = image->names ? image->names->fault : NULL;
	if (!fault || image->faulty)
		return;
	image->faulty = true;
	set_lack(image, fault);

	struct strset *warnings = &image->owner->warnings;
	size_t before = strset_count(warnings);
	_cleanup_free_ char *text =
		xformat("%s may lack names: %s", image->image.path, fault->message);
	strset_add(warnings, text);
	if (strset_count(warnings) > before)
		log_error_as_warning(error_hint(error_new("%s", text), "%s", fault->hint));
}

/* NULL if the image has no file.  kallsyms gives the kernel's plain names without a download. */
static struct image_names *open_names(struct symbol_image *image, enum symbol_detail detail)
{
	struct symbolizer *symbolizer = image->owner;
	enum image_kind kind = image->image.kind;

	if (kind != IMAGE_FILE && kind != IMAGE_VDSO && kind != IMAGE_KERNEL &&
	    kind != IMAGE_MODULE)
		return NULL;
	image->last_use = ++symbolizer->uses;
	if (!image->names) {
		bool may_download =
			!image_kind_is_kernel(kind) ||
			(detail != SYMBOL_NAMES && symbolizer->locator.places.kernel_release);

		if (symbolizer->open_count >= MOST_OPEN_IMAGES)
			release_least_used(symbolizer);
		image->names = image_names_open(&symbolizer->locator, &image->image, may_download);
		symbolizer->open_count += image->names->own.file != NULL;
		warn_of_fault(image);
	}
	return image->names->own.file ? image->names : NULL;
}

static void add_python_frame(const struct image *image, uint64_t offset, frame_vec *frames)
{
	uint32_t line = offset % PYTHON_LINE_LIMIT;

	if (!streq(image->path, PYTHON_NO_FILE))
		vec_push(frames,
			 (struct source_frame){ NULL, line ? image->path : NULL, line, image->path,
						offset / PYTHON_LINE_LIMIT % PYTHON_LINE_LIMIT });
}

static void add_imported_frame(const struct symbol_image *image, uint64_t offset, frame_vec *frames)
{
	const char *file = saved_symbols_file(&image->saved, offset);

	if (file)
		vec_push(frames, (struct source_frame){ NULL, file, offset % IMPORTED_LINE_LIMIT,
							file, 0 });
}

/* function is NULL if nothing is known of it.  names is NULL if address is not one of a file. */
static void describe(struct symbol_image *image, struct image_names *names, uint64_t address,
		     const struct function *function, enum symbol_detail detail,
		     struct code_place *ret)
{
	frame_vec *frames = &image->owner->frames;
	const char *name = function ? keep(image, function->name) : NULL;

	frames->count = 0;
	if (names && detail != SYMBOL_NAMES)
		image_names_frames(names, address, detail == SYMBOL_LINES, frames);
	if (image->image.kind == IMAGE_PYTHON && detail == SYMBOL_LINES)
		add_python_frame(&image->image, address, frames);
	if (image->image.kind == IMAGE_IMPORTED && detail == SYMBOL_LINES)
		add_imported_frame(image, address, frames);
	if (!frames->count)
		vec_push(frames, (struct source_frame){ 0 });
	vec_for_each(frame, frames) {
		/* The symbol's name comes first, so that it is the same with and without DWARF. */
		frame->function =
			name && frame == frames->items ? name : keep(image, frame->function);
		frame->file = keep(image, frame->file);
		frame->function_file = keep(image, frame->function_file);
		image->sources.has_lines |= frame->file != NULL;
	}
	image->met_unnamed |= !frames->items[0].function;
	*ret = (struct code_place){
		.address = address,
		.function_address = function ? function->address : address,
		.function_size = function ? function->size : 0,
		.frames = frames->items,
		.frame_count = frames->count,
	};
	warn_of_fault(image);
}

void symbol_image_look_up(struct symbol_image *image, uint64_t offset, int64_t time,
			  enum symbol_detail detail, struct code_place *ret)
{
	struct image_names *names = open_names(image, detail);
	struct function saved, in_file;
	const struct function *function =
		saved_symbols_find(&image->saved, offset, time, &saved) ? &saved : NULL;
	uint64_t address;

	if (!names || !image_names_address(names, offset, function, &address)) {
		describe(image, NULL, offset, function, detail, ret);
		return;
	}
	if (image_names_function(names, address, &in_file) && (in_file.name || !function))
		function = &in_file;
	else if (function)
		saved.address += address - offset;
	describe(image, names, address, function, detail, ret);
}

void symbol_image_look_up_address(struct symbol_image *image, uint64_t address,
				  enum symbol_detail detail, struct code_place *ret)
{
	struct image_names *names = open_names(image, detail);
	struct function function;
	bool found = names ? image_names_function(names, address, &function)
			   : saved_symbols_find(&image->saved, address, INT64_MAX, &function);

	describe(image, names, address, found ? &function : NULL, detail, ret);
}

bool symbol_image_read_code(struct symbol_image *image, uint64_t address, void *buffer, size_t size)
{
	struct image_names *names = open_names(image, SYMBOL_LINES);

	return names && image_names_read_code(names, address, buffer, size);
}

const struct elf_file *symbol_image_file(struct symbol_image *image)
{
	struct image_names *names = open_names(image, SYMBOL_LINES);

	image->lent = names != NULL;
	return names ? names->own.file : NULL;
}

/* NULL if nothing is amiss. */
static struct error *find_lack(const struct symbol_image *image, const struct image_names *names)
{
	if (image->image.kind != IMAGE_FILE && image->image.kind != IMAGE_VDSO)
		return image->met_unnamed || !image->sources.has_symbols
			       ? lack_of_saved_names(image->image.kind)
			       : NULL;
	if (!names || names->symbols.complete || (names->go && !image->met_unnamed))
		return NULL;
	return lack_of_symbols(&image->image, &names->debug);
}

static struct image_names *read_symbols(struct symbol_image *image)
{
	struct image_names *names = open_names(image, SYMBOL_NAMES);

	if (names)
		image_names_read_symbols(names);
	remember_files(image);
	warn_of_fault(image);
	return names;
}

bool symbol_image_has_symbols(struct symbol_image *image)
{
	if (!image->sources.has_symbols)
		read_symbols(image);
	return image->sources.has_symbols;
}

const struct symbol_sources *symbol_image_sources(struct symbol_image *image)
{
	const struct image_names *names = read_symbols(image);
	const struct symbol_sources *sources = &image->sources;
	_cleanup_(error_freep) struct error *lack = sources->lack ? NULL : find_lack(image, names);
	if (lack)
		set_lack(image, lack);
	return sources;
}

void symbol_image_extra_files(struct symbol_image *image, string_vec *paths)
{
	remember_files(image);
	for (size_t i = 0; i < strset_count(&image->extra_files); i++)
		vec_push(paths, xstrdup(strset_at(&image->extra_files, i)));
}
