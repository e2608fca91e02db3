#include "report/archive.h"

#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "lib/store/folder.h"
#include "lib/store/reader.h"
#include "report/output_tree.h"
#include "report/progress.h"
#include "report/source_file.h"

#define LONGEST_FUNCTION MIB(1)
#define IMAGES "images/"
#define DEBUG_FILES ARCHIVE_ROOT "/usr/lib/debug/.build-id/"

struct copied_source {
	const char *key; /* its path, from the profile */
};

struct archive {
	const struct archive_options *options;
	const char *session_folder;
	struct profile *profile;
	struct source_search search;
	struct strset written; /* places in the archive */
	struct table copied_sources;
	struct progress progress;
	struct archive_totals totals;
};

static void archive_free(struct archive *archive)
{
	progress_end(&archive->progress);
	profile_destroy(archive->profile);
	source_search_free(&archive->search);
	strset_free(&archive->written);
	table_free(&archive->copied_sources);
}

static bool is_new(struct archive *archive, const char *place)
{
	size_t known = strset_count(&archive->written);

	return strset_add(&archive->written, place) == known;
}

static void announce(struct archive *archive, const char *path)
{
	if (archive->options->list) {
		quote_terminal(archive->options->list, path);
		fputc('\n', archive->options->list);
	}
	progress_show(&archive->progress, "copying %s", path);
}

/* The copy keeps the time of the original, by which annotate tells a source that is too new. */
static struct error *copy(struct archive *archive, const char *path, const char *place)
{
	_cleanup_close_ int from = file_open_regular(AT_FDCWD, path), to = -1;
	struct stat status;

	if (from < 0 || fstat(from, &status) != 0)
		return error_os(errno, "cannot read %s", path);
	announce(archive, path);
	if (!archive->options->folder)
		return NULL;

	struct error *err = output_tree_create(archive->options->folder, place, &status, 0600, &to);
	if (err)
		return err;
	err = file_copy_fd(from, to);
	if (err)
		return error_context(err, "%s/%s", archive->options->folder, place);
	futimens(to, (struct timespec[]){ status.st_atim, status.st_mtim });
	archive->totals.bytes += (uint64_t)status.st_size;
	return NULL;
}

static struct error *copy_once(struct archive *archive, const char *path, const char *place,
			       size_t *count)
{
	if (!is_new(archive, place))
		return NULL;
	++*count;
	return copy(archive, path, place);
}

/* Keeps ".." in path from leading out of the part of the archive that prefix names. */
static char *place_under(const char *prefix, const char *path)
{
	_cleanup_free_ char *absolute = xformat("/%s", path);
	_cleanup_free_ char *tidied = path_tidied(absolute);

	return xformat("%s%s", prefix, tidied + 1);
}

/* Where the symbolizer will look for it: by its build ID, or else beside the image. */
static char *place_of_debug_file(const char *path)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	const char *name = path_base(path);

	error_free(elf_file_open(path, &file));
	if (file && strlen(file->build_id) > 2)
		return xformat(DEBUG_FILES "%.2s/%s.debug", file->build_id, file->build_id + 2);
	for (const char *mark = path; (mark = strstr(mark, "/./")); mark++)
		name = mark + 3;
	return place_under(IMAGES, name);
}

static struct error *add_image(struct archive *archive, const struct profile_image *image)
{
	const struct symbol_sources *sources = symbol_image_sources(image->symbols);
	_cleanup_free_ char *kept = image_kept_name(&image->image);
	_cleanup_(string_vec_free) string_vec debug_files = { 0 };

	symbol_image_extra_files(image->symbols, &debug_files);
	symbol_image_release(image->symbols);
	if (!sources->file || !kept)
		return NULL;
	if (sources->debug_file)
		vec_push(&debug_files, xstrdup(sources->debug_file));

	_cleanup_free_ char *place = place_under(IMAGES, kept);
	struct error *err = copy_once(archive, sources->file, place, &archive->totals.binaries);
	for (size_t i = 0; !err && i < debug_files.count; i++) {
		_cleanup_free_ char *debug_place = place_of_debug_file(debug_files.items[i]);

		err = copy_once(archive, debug_files.items[i], debug_place,
				&archive->totals.debug_files);
	}
	return err;
}

/*
 * Any user can run a program whose debug data names somebody's secret as its source, and root would
 * then hand that on.
 */
static bool may_copy_source(const struct source_file *file, const struct profile_image *image)
{
	struct stat program;

	return geteuid() != 0 || file->status.st_mode & S_IROTH ||
	       (lstat(image->image.path, &program) == 0 && program.st_uid == file->status.st_uid);
}

static struct error *add_source(struct archive *archive, const char *path,
				const struct profile_image *image)
{
	_cleanup_free_ char *place = path ? place_under(ARCHIVE_ROOT "/", path) : NULL;
	_cleanup_(source_file_closep) struct source_file *file = NULL;

	if (!place || !is_new(archive, place))
		return NULL;
	error_free(source_file_open(&archive->search, path, &file));
	if (!file)
		return NULL;
	if (!may_copy_source(file, image)) {
		log_warning(
			"%s is left out: it is private, and not known to belong to the owner of %s",
			file->path, image->image.path);
		return NULL;
	}
	archive->totals.sources++;
	table_insert(&archive->copied_sources, &path, NULL);
	return copy(archive, file->path, place);
}

/* annotate shows the source of all of a function's instructions, with samples or without. */
static struct error *add_inlined_sources(struct archive *archive,
					 const struct profile_function *function)
{
	const struct profile_image *image = &archive->profile->images.items[function->image];
	const char *last = function->file;
	struct error *err = NULL;

	for (uint64_t at = 0; !err && at < MIN(function->size, LONGEST_FUNCTION); at++) {
		struct code_place place;

		symbol_image_look_up_address(image->symbols, function->address + at, SYMBOL_LINES,
					     &place);

		const char *file = place.frames[place.frame_count - 1].file;
		if (file != last)
			err = add_source(archive, file, image);
		last = file;
	}
	return err;
}

static bool is_wanted(const struct archive *archive, const struct profile_request *request,
		      uint32_t image)
{
	vec_for_each(thread, &archive->profile->threads) {
		if (!request->exclude_dependent || thread->program == image)
			return true;
	}
	return false;
}

static struct error *add_files(struct archive *archive, const struct profile_request *request)
{
	const struct profile *profile = archive->profile;
	_cleanup_free_ bool *wanted = xcalloc(profile->images.count, sizeof(*wanted));
	struct error *err = NULL;

	for (uint32_t id = 0; !err && id < profile->images.count; id++) {
		wanted[id] = profile->images.items[id].symbols && is_wanted(archive, request, id);
		if (wanted[id])
			err = add_image(archive, &profile->images.items[id]);
	}
	if (archive->options->without_sources)
		return err;
	for (size_t i = 0; !err && i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		uint32_t image = profile->functions.items[location->function].image;

		if (wanted[image])
			err = add_source(archive, location->file, &profile->images.items[image]);
	}
	for (size_t i = 0; !err && i < profile->functions.count; i++) {
		const struct profile_function *function = &profile->functions.items[i];

		if (wanted[function->image] &&
		    table_find(&archive->copied_sources, &function->file))
			err = add_inlined_sources(archive, function);
	}
	return err;
}

/* Under another name first, so that a failure leaves the archive's earlier copy. */
static struct error *add_session(struct archive *archive, const char *name)
{
	static const char draft[] = ".draft";
	const char *folder = archive->options->folder;
	_cleanup_free_ char *path = folder_session_path(archive->session_folder, name);
	_cleanup_(store_reader_closep) struct store_reader *reader = NULL;
	struct stat status;

	announce(archive, path);
	archive->totals.sessions++;
	if (!folder)
		return NULL;

	_cleanup_free_ char *copy_path = folder_session_path(folder, draft);
	struct error *err = folder_remove_session(folder, draft);
	if (!err)
		err = store_reader_open(path, &reader);
	if (!err)
		err = store_reader_copy(reader, copy_path);
	if (!err && stat(copy_path, &status) == 0)
		archive->totals.bytes += (uint64_t)status.st_size;
	return err ?: folder_rename_session(folder, draft, name);
}

static struct error *add_logs(struct archive *archive)
{
	static const char *const logs[] = { "sonded.log", "samples/operf.log" };
	struct error *err = NULL;

	for (size_t i = 0; !err && i < ARRAY_SIZE(logs); i++) {
		_cleanup_free_ char *path = xformat("%s/%s", archive->session_folder, logs[i]);

		if (access(path, R_OK) == 0)
			err = copy(archive, path, logs[i]);
	}
	return err;
}

static struct error *prepare_folder(const struct archive *archive)
{
	const char *folder = archive->options->folder;
	_cleanup_free_ char *root = xformat("%s/" ARCHIVE_ROOT, folder);
	_cleanup_free_ char *target = path_absolute(folder);
	_cleanup_free_ char *origin = path_absolute(archive->session_folder);
	_cleanup_(string_vec_free) string_vec present = { 0 };

	folder_list_sessions(folder, &present);
	if (streq(target, origin) || (present.count && access(root, F_OK) != 0))
		return error_hint(
			error_new("%s holds sessions, which an archive would replace", folder),
			"name a new folder with -o");
	return make_folders(folder, 0700) ?: make_folders(root, 0700);
}

struct error *archive_write(const struct profile_request *request, const struct profile_spec *spec,
			    const struct archive_options *options, struct archive_totals *ret)
{
	_cleanup_(archive_free) struct archive archive = {
		.options = options,
		.copied_sources = TABLE_OF(struct copied_source),
		.session_folder = profile_folder(request, spec),
	};
	_cleanup_(string_vec_free) string_vec sessions = { 0 };
	struct profile_request everything = *request;

	everything.keep = PROFILE_CALLERS | PROFILE_LINES;
	archive.search.root = profile_root(request, archive.session_folder);

	struct error *err = profile_find_sessions(archive.session_folder, spec, &sessions);
	if (!err)
		err = profile_load(&everything, spec, &archive.profile);
	if (!err && options->folder)
		err = prepare_folder(&archive);
	archive.progress = progress_start();
	for (size_t i = 0; !err && i < sessions.count; i++)
		err = add_session(&archive, sessions.items[i]);
	if (!err)
		err = add_logs(&archive);
	if (!err)
		err = add_files(&archive, request);
	*ret = archive.totals;
	return err;
}
