#include "report/export/source_lines.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/utf8.h"

enum {
	CONTEXT_LINES = 4, /* as in details.js */
	LONGEST_LINE = 240,
	LARGEST_FILE = 32 << 20,
	HOT_SELF = 1000, /* a function is hot with one part in so many of its own */
	HOT_TOTAL = 200, /* or with its callees */
};

struct wanted_file {
	VEC(uint32_t) lines;
	int64_t built; /* the time of the oldest image that was made from it, or 0 */
};

static void want(struct wanted_file *file, uint32_t line, const struct tree_function *function)
{
	if (line)
		vec_push(&file->lines, line);
	if (function->built && (!file->built || function->built < file->built))
		file->built = function->built;
}

static bool is_hot(const struct tree_function *function, uint64_t all)
{
	return function->self > all / HOT_SELF || function->total > all / HOT_TOTAL;
}

/* A program's debug data can name any file, and the page is made to be passed on. */
static bool looks_like_source(const char *path)
{
	static const char *const endings[] = {
		".c",	".h",  ".cc",  ".cpp", ".cxx", ".hh",  ".hpp", ".hxx", ".inc", ".tcc",
		".S",	".s",  ".asm", ".rs",  ".go",  ".zig", ".d",   ".f",   ".f90", ".swift",
		".m",	".ml", ".hs",  ".adb", ".y",   ".l",   ".cu",  ".py",  ".pyx", ".nim",
		".pas", ".C",  ".c++", ".ipp", ".inl", ".F",   ".F90", ".mm",
	};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(path, endings[i]))
			return true;
	return strstr(path, "/include/c++/"); /* the standard headers have no ending */
}

/* Sets *ret_text, unless the file cannot be shown.  Returns what the reader should know, or "". */
static const char *read_source(const char *path, int64_t built, char **ret_text)
{
	/* The name of a link says nothing of the file behind it. */
	_cleanup_free_ char *real_path = path_absolute(path);
	_cleanup_close_ int fd = file_open_regular(AT_FDCWD, real_path);
	struct stat status;
	size_t size;

	if (fd < 0 || fstat(fd, &status) != 0)
		return "The source file was not found when this page was made.";
	if (!looks_like_source(real_path))
		return "The file is not named like source code, so it was left out.";

	_cleanup_(error_freep) struct error *err = file_read_fd(fd, LARGEST_FILE, ret_text, &size);
	if (err)
		return "The source file could not be read, or is too large.";
	if (built && timespec_ns(status.st_mtim) > built)
		return "The source file is newer than the binary, so its lines may have moved.";
	return "";
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void write_line(struct json *json, uint64_t number, char *text)
{
	size_t length = strcspn(text, "\r");
	char key[24];

	if (length > LONGEST_LINE)
		for (length = LONGEST_LINE; length && utf8_continues(text[length]);)
			length--;
	text[length] = '\0';
	snprintf(key, sizeof(key), "%ju", (uintmax_t)number);
	json_string(json, key, text);
}

static void write_lines(struct json *json, struct wanted_file *file, char *text)
{
	uint64_t number = 1;

	vec_sort(&file->lines, compare_lines);
	vec_for_each(wanted, &file->lines) {
		for (; text && *text && number <= (uint64_t)*wanted + CONTEXT_LINES; number++) {
			char *line = strsep(&text, "\n");

			if (number + CONTEXT_LINES >= *wanted)
				write_line(json, number, line);
		}
	}
}

static void write_file(struct json *json, const char *path, struct wanted_file *file,
		       bool with_text)
{
	_cleanup_free_ char *text = NULL;
	const char *note = "";

	if (!with_text)
		note = "Source text was left out of this page.";
	else if (file->lines.count)
		note = read_source(path, file->built, &text);

	json_open_row(json);
	json_string(json, "path", path);
	json_string(json, "note", note);
	json_open(json, "lines", '{');
	write_lines(json, file, text);
	json_close(json, '}');
	json_close(json, '}');
}

void source_lines_write(struct json *json, struct call_tree *tree, uint64_t all, bool with_text)
{
	size_t count = strset_count(&tree->files);
	_cleanup_free_ struct wanted_file *files = xcalloc(count, sizeof(*files));

	table_for_each(const struct tree_function, function, &tree->functions)
		if (function->file && is_hot(function, all))
			want(&files[strset_add(&tree->files, function->file)], function->line,
			     function);
	table_for_each(const struct tree_node, node, &tree->nodes)
		if (is_hot(call_tree_function(tree, node), all))
			want(&files[node->key.file], node->key.line,
			     call_tree_function(tree, node));

	json_open(json, "files", '[');
	for (size_t i = 0; i < count; i++) {
		write_file(json, strset_at(&tree->files, i), &files[i], with_text);
		vec_free(&files[i].lines);
	}
	json_close(json, ']');
}
