#include "report/source_file.h"

#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/quote.h"

#define LARGEST_SOURCE MIB(256)

void source_search_free(struct source_search *search)
{
	free(search->root);
	string_vec_free(&search->base_dirs);
	string_vec_free(&search->search_dirs);
}

static void add_searched(const struct source_search *search, const char *rest, string_vec *places)
{
	vec_for_each(folder, &search->search_dirs)
		vec_push(places, xformat("%s/%s", *folder, rest + strspn(rest, "/")));
}

static void list_places(const struct source_search *search, const char *path, string_vec *places)
{
	vec_for_each(base, &search->base_dirs) {
		const char *rest = skip_prefix(path, *base);

		if (rest && (*rest == '/' || ends_with(*base, "/")))
			add_searched(search, rest, places);
	}
	if (search->root) {
		_cleanup_free_ char *absolute = xformat("/%s", path);
		_cleanup_free_ char *tidied = path_tidied(absolute);

		vec_push(places, xformat("%s%s", search->root, tidied));
	}
	if (path[0] != '/')
		add_searched(search, path, places);
	vec_push(places, xstrdup(path));
	/* A tree that has moved: the longest end of the path that is there. */
	for (const char *rest = path; rest && *rest == '/'; rest = strchr(rest + 1, '/'))
		add_searched(search, rest, places);
}

/* As compilers count them: a line ends with LF, CR LF or CR. */
static void split_lines(struct source_file *file, size_t size)
{
	const char *end = file->contents + size;

	for (const char *next = skip_prefix(file->contents, BYTE_ORDER_MARK) ?: file->contents;
	     next < end;) {
		const char *start = next;

		while (next < end && *next != '\n' && *next != '\r')
			next++;
		vec_push(&file->lines, (struct source_line){ start, (size_t)(next - start) });
		if (next < end)
			next += next[0] == '\r' && next[1] == '\n' ? 2 : 1;
	}
}

static struct error *read_source(int fd, const char *path, struct source_file **ret)
{
	_cleanup_(source_file_closep) struct source_file *file = xcalloc(1, sizeof(*file));
	size_t size = 0;

	if (fstat(fd, &file->status) != 0)
		return error_os(errno, "cannot read %s", path);

	/* Files in /proc claim to be empty, and to read some of them has effects. */
	struct error *err = NULL;
	if (file->status.st_size)
		err = file_read_fd(fd, LARGEST_SOURCE, &file->contents, &size);
	if (err)
		return error_context(err, "%s", path);
	if (size)
		split_lines(file, size);
	file->path = xstrdup(path);
	*ret = take_ptr(file);
	return NULL;
}

struct error *source_file_open(const struct source_search *search, const char *path,
			       struct source_file **ret)
{
	_cleanup_(string_vec_free) string_vec places = { 0 };
	int errnum = ENOENT;

	list_places(search, path, &places);
	vec_for_each(place, &places) {
		_cleanup_close_ int fd = file_open_regular(AT_FDCWD, *place);

		if (fd >= 0)
			return read_source(fd, *place, ret);
		if (errno != ENOENT && errno != ENOTDIR)
			errnum = errno;
	}
	return error_os(errnum, "cannot open %s", path);
}

void source_file_close(struct source_file *file)
{
	if (!file)
		return;
	free(file->path);
	free(file->contents);
	vec_free(&file->lines);
	free(file);
}

void source_file_write_line(FILE *out, const struct source_file *file, size_t number)
{
	const struct source_line *line = &file->lines.items[number - 1];
	_cleanup_free_ char *copy = xmemdup0(line->text, line->length);

	for (size_t start = 0; start < line->length;) {
		size_t end = start + strcspn(copy + start, "\t");
		const char *separator = copy[end] ? "\t" : end < line->length ? "\\x00" : "";

		copy[end] = '\0';
		quote_terminal(out, copy + start);
		fputs(separator, out);
		start = end + 1;
	}
}
