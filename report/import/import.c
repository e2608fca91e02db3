#include "report/import/import.h"

#include <iconv.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/quote.h"
#include "lib/store/folder.h"
#include "lib/store/writer.h"
#include "report/import/readers.h"

#define LARGEST_INPUT MIB(2048)
#define SESSION_UNFINISHED ".import"
#define FOLDED "folded stacks"

typedef VEC(char) byte_vec;

static bool starts_with(const char *data, size_t size, const char *magic)
{
	return size >= strlen(magic) && memcmp(data, magic, strlen(magic)) == 0;
}

/* As PowerShell writes it.  NULL if it is malformed. */
static char *from_utf16(const char *data, size_t size)
{
	size_t room = size / 2 * 3;
	_cleanup_free_ char *text = xcalloc(room + 1, 1);
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *in = (char *)data, *out = text;

	if ((intptr_t)converter == -1)
		return NULL;

	bool whole = iconv(converter, &in, &size, &out, &room) != (size_t)-1;
	iconv_close(converter);
	return whole && strlen(text) == (size_t)(out - text) ? take_ptr(text) : NULL;
}

/* NULL unless it is text.  The caller frees it. */
static char *text_of(const char *data, size_t size)
{
	if (starts_with(data, size, "\xff\xfe") || starts_with(data, size, "\xfe\xff"))
		return from_utf16(data, size);

	size_t mark = starts_with(data, size, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	return memchr(data, '\0', size) ? NULL : xmemdup0(data + mark, size - mark);
}

static struct error *refuse_binary(const char *data, size_t size, const char *path)
{
	_cleanup_free_ char *word = quoted_for_shell(path);

	if (starts_with(data, size, "PERFILE2") || starts_with(data, size, "2ELIFREP"))
		return error_hint(error_new("this is a perf.data file, which only perf can name"),
				  "convert it where it was recorded: "
				  "perf script -i %s | sonde import -",
				  word);
	if (starts_with(data, size, "SQLite format 3"))
		return error_hint(
			error_new("this is a database, perhaps a session already"),
			"a session NAME.db is read with --session-dir=FOLDER session:NAME");
	return error_hint(
		error_new("this is no whole profile in a format that sonde knows"),
		"it reads folded stacks, pprof and the text of 'perf script', each with or "
		"without gzip");
}

struct error *import_contents(const char *data, size_t size, struct builder *builder,
			      const char **ret_format)
{
	_cleanup_free_ char *text = text_of(data, size);
	struct error *err;

	if (text && looks_like_perf_script(text)) {
		*ret_format = "perf script";
		err = import_perf_script(text, builder);
	} else if (text) {
		*ret_format = FOLDED;
		err = import_folded(text, builder);
	} else if (!starts_with(data, size, "PERFILE2") && looks_like_pprof(data, size)) {
		*ret_format = "pprof";
		err = import_pprof(data, size, builder);
	} else {
		err = refuse_binary(data, size, builder->source);
	}
	if (!err && !builder->counts.count)
		return error_hint(error_new("it has no samples"), "nothing was imported");
	if (!err)
		builder_finish(builder);
	return err;
}

/* zlib passes on what is not compressed. */
static struct error *read_input(const char *path, byte_vec *contents)
{
	gzFile file = streq(path, "-") ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
	int got = 1, status;

	vec_reserve(contents, 1);
	if (!file)
		return error_os(errno, "cannot open it");
	while (got > 0 && contents->count <= LARGEST_INPUT) {
		vec_reserve(contents, MIB(1));
		got = gzread(file, contents->items + contents->count, MIB(1));
		contents->count += (size_t)MAX(got, 0);
	}

	int errnum = errno;
	gzerror(file, &status);
	gzclose(file);
	if (status == Z_ERRNO)
		return error_os(errnum, "cannot read it");
	if (status != Z_OK)
		return error_hint(error_new("its gzip data is damaged or cut short"),
				  "get it again, as a binary file");
	if (contents->count > LARGEST_INPUT)
		return error_hint(error_new("it has more than 2 GiB"),
				  "fold its stacks first, or import it in parts");
	return NULL;
}

static struct error *write_session(const char *folder, const struct batch *batch)
{
	_cleanup_free_ char *path = folder_session_path(folder, SESSION_UNFINISHED);
	_cleanup_(store_writer_closep) struct store_writer *writer = NULL;

	struct error *err = folder_remove_session(folder, SESSION_UNFINISHED)
				    ?: store_writer_open(path, &writer);
	return err ? err : store_writer_commit(writer, batch->bytes.items, batch->bytes.count);
}

static struct error *store(const char *folder, const char *name, const struct batch *batch)
{
	_cleanup_close_ int lock = -1;

	struct error *err = folder_lock(folder, &lock);
	if (err)
		return err;
	if (name && folder_has_session(folder, name))
		return error_hint(error_new("%s has a session '%s' already", folder, name),
				  "choose another --name");
	err = write_session(folder, batch);
	if (!err && !name && folder_has_session(folder, SESSION_CURRENT))
		err = folder_rename_session(folder, SESSION_CURRENT, SESSION_PREVIOUS);
	if (!err)
		err = folder_rename_session(folder, SESSION_UNFINISHED, name ?: SESSION_CURRENT);
	if (err)
		error_free(folder_remove_session(folder, SESSION_UNFINISHED));
	return err;
}

struct error *import_file(const char *path, const char *folder, const char *name,
			  uint32_t frequency, char **ret_summary)
{
	_cleanup_(builder_free) struct builder builder;
	_cleanup_vec_ byte_vec contents = { 0 };
	const char *format = "", *label = streq(path, "-") ? "standard input" : path;
	struct stat status;

	builder_init(&builder, label,
		     stat(path, &status) == 0 ? timespec_ns(status.st_mtim)
					      : clock_ns(CLOCK_REALTIME));
	builder.frequency = frequency;

	struct error *err = name ? session_name_check(name) : NULL;
	if (err)
		return err;
	err = read_input(path, &contents);
	if (!err)
		err = import_contents(contents.items, contents.count, &builder, &format);
	if (!err && frequency && !streq(format, FOLDED))
		err = error_hint(error_new("%s has its own rate", format),
				 "--frequency is for folded stacks");
	if (err)
		return error_context(err, "%s", label);
	*ret_summary = xformat("%" PRIu64 " sample%s from %s", builder.samples,
			       builder.samples == 1 ? "" : "s", format);
	return store(folder, name, &builder.batch);
}
