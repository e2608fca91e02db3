#include "report/session_names.h"

#include "lib/store/folder.h"
#include "report/profile_build.h"

struct waiting_frame {
	uint64_t offset;
	int64_t time;
	uint32_t id; /* the profile's */
};

struct session_image {
	uint32_t id; /* the profile's, or PROFILE_NONE */
	struct symbol_image *symbols;
	VEC(struct image_symbol) saved;
	bool saved_grew; /* since symbols was made */
	VEC(struct waiting_frame) waiting;
	size_t unnamed; /* so many at the start of waiting were tried, and wait for saved to grow */
};

struct main_thread {
	struct {
		uint32_t process, program;
	} key;
	const char *comm;
};

static void extend_main_threads(struct session_names *names)
{
	const struct store_contents *contents = names->contents;

	if (!names->threads_seen)
		names->main_threads = TABLE_OF(struct main_thread);
	while (names->threads_seen < contents->threads.count) {
		const struct thread_row *row = &contents->threads.items[names->threads_seen++];
		struct main_thread wanted = { .key = { row->process, row->program } };

		if (row->tid == contents->processes.items[row->process - 1].pid) {
			struct main_thread *entry =
				table_insert(&names->main_threads, &wanted.key, NULL);

			entry->comm = row->comm;
		}
	}
}

void session_names_extend(struct session_names *names)
{
	const struct store_contents *contents = names->contents;

	while (names->symbolizers.count < contents->runs.count)
		vec_push(&names->symbolizers, NULL);
	while (names->images.count < contents->images.count) {
		struct image image = image_of_row(&contents->images.items[names->images.count]);

		if (image.kind == IMAGE_PYTHON && image.problem)
			profile_add_lack(names->profile, &image);
		vec_push(&names->images, (struct session_image){ .id = PROFILE_NONE });
	}
	while (names->frames.count < contents->frames.count)
		vec_push(&names->frames, PROFILE_NONE);
	while (names->symbols_seen < contents->symbols.count) {
		const struct symbol_row *row = &contents->symbols.items[names->symbols_seen++];
		struct session_image *image = &names->images.items[row->image - 1];

		vec_push(&image->saved, (struct image_symbol){ row->offset, row->size, row->name,
							       row->since, row->file });
		image->saved_grew = true;
	}
	extend_main_threads(names);
}

const char *session_names_process(struct session_names *names, const struct thread_row *thread)
{
	struct main_thread wanted = { .key = { thread->process, thread->program } };
	const struct main_thread *leader = table_find(&names->main_threads, &wanted.key);

	return profile_string(names->profile, leader ? leader->comm : thread->comm);
}

uint32_t session_names_image(struct session_names *names, uint32_t id)
{
	struct session_image *image = &names->images.items[id - 1];

	if (image->id == PROFILE_NONE) {
		struct image described = image_of_row(&names->contents->images.items[id - 1]);

		image->id = profile_add_image(names->profile, &described);
	}
	return image->id;
}

uint32_t session_names_frame(struct session_names *names, uint32_t id)
{
	uint32_t *known = &names->frames.items[id - 1];
	const struct frame_row *row = &names->contents->frames.items[id - 1];
	bool added;

	if (*known != PROFILE_NONE)
		return *known;

	int64_t time = MAX(row->time, 0);
	*known = profile_add_frame(names->profile, session_names_image(names, row->image),
				   row->offset, time, &added);
	if (added)
		vec_push(&names->images.items[row->image - 1].waiting,
			 (struct waiting_frame){ row->offset, time, *known });
	return *known;
}

static struct symbolizer *create_symbolizer(const struct session_names *names, uint32_t run_id)
{
	const struct run_row *run = &names->contents->runs.items[run_id - 1];
	_cleanup_free_ char *kept_dir = folder_images_path(names->folder);
	_cleanup_free_ char *root = profile_root(names->request, names->folder);
	struct symbol_search search = {
		.kept_dir = kept_dir,
		.root = root,
		.image_dirs = names->request->image_dirs,
		.vmlinux = run->vmlinux,
		.kernel_release = run->no_vmlinux ? NULL : run->kernel_release,
	};
	return profile_add_symbolizer(names->profile, &search);
}

static void open_symbols(struct session_names *names, struct session_image *image)
{
	const struct image_row *row = &names->contents->images.items[image - names->images.items];
	struct profile_image *shared = &names->profile->images.items[image->id];

	/* A file is the same in every run, but each run saves its own kernel symbols. */
	if (shared->symbols && shared->image.kind == IMAGE_FILE && !image->saved.count) {
		image->symbols = shared->symbols;
		return;
	}
	if (image->symbols)
		symbol_image_release(image->symbols);

	struct symbolizer **symbolizer = &names->symbolizers.items[row->run - 1];
	if (!*symbolizer)
		*symbolizer = create_symbolizer(names, row->run);
	image->symbols = symbolizer_add_image(*symbolizer, &shared->image, image->saved.items,
					      image->saved.count);
	shared->symbols = image->symbols;
	image->saved_grew = false;
}

uint32_t session_names_open_image(struct session_names *names, uint32_t id)
{
	uint32_t image = session_names_image(names, id);

	if (!names->images.items[id - 1].symbols)
		open_symbols(names, &names->images.items[id - 1]);
	return image;
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct waiting_frame *)a)->offset,
		       ((const struct waiting_frame *)b)->offset);
}

/* Code written in assembly has lines, but nothing that says where its function starts. */
static void find_first_line(struct symbol_image *symbols, struct code_place *place,
			    struct source_frame *completed)
{
	struct code_place start;

	if (place->frame_count > 1 || !place->frames[0].file || place->frames[0].function_file)
		return;
	*completed = place->frames[0];
	place->frames = completed;
	symbol_image_look_up_address(symbols, place->function_address, SYMBOL_LINES, &start);
	completed->function_file = start.frames[0].file;
	completed->function_line = start.frames[0].line;
}

static void resolve_image(struct session_names *names, struct session_image *image,
			  struct progress *progress)
{
	unsigned keep = names->request->keep;
	enum symbol_detail detail = keep & PROFILE_LINES     ? SYMBOL_LINES
				    : keep & PROFILE_INLINES ? SYMBOL_INLINES
							     : SYMBOL_NAMES;
	const struct profile_image *shared = &names->profile->images.items[image->id];
	size_t first = image->unnamed, count = image->waiting.count;

	if (!image->symbols || image->saved_grew)
		open_symbols(names, image);
	qsort(image->waiting.items + first, count - first, sizeof(struct waiting_frame),
	      compare_offsets);
	for (size_t i = first; i < count; i++) {
		struct waiting_frame frame = image->waiting.items[i];
		struct source_frame completed;
		struct code_place place;

		progress_show(progress, "naming %zu of %zu addresses in %s", i + 1, count,
			      shared->name);
		symbol_image_look_up(image->symbols, frame.offset, frame.time, detail, &place);
		find_first_line(image->symbols, &place, &completed);
		profile_name_frame(names->profile, frame.id, &place);
		if (!place.frames[0].function && shared->image.kind != IMAGE_FILE)
			image->waiting.items[image->unnamed++] = frame;
	}
	image->waiting.count = image->unnamed;
}

void session_names_resolve(struct session_names *names, bool more_to_come,
			   struct progress *progress)
{
	vec_for_each(image, &names->images) {
		if (image->saved_grew)
			image->unnamed = 0;
		if (image->waiting.count == image->unnamed)
			continue;
		if (names->request->keep & PROFILE_NO_NAMES) {
			vec_for_each(frame, &image->waiting)
				profile_name_frame(names->profile, frame->id, NULL);
			image->waiting.count = 0;
			continue;
		}
		resolve_image(names, image, progress);
		if (!more_to_come)
			symbol_image_release(image->symbols);
	}
}

void session_names_free(struct session_names *names)
{
	vec_for_each(image, &names->images) {
		vec_free(&image->saved);
		vec_free(&image->waiting);
	}
	vec_free(&names->images);
	vec_free(&names->symbolizers);
	vec_free(&names->frames);
	table_free(&names->main_threads);
}
