/* Annotated source.  A sample goes to the innermost line, so inlined code has its own. */
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "report/annotate/listing.h"
#include "report/output_tree.h"
#include "report/spec.h"

/* Samples on a line, or the start of a function there. */
struct mark {
	uint32_t line;
	const uint64_t *values;
	const struct listed_function *function;
};

struct listed_file {
	const char *key; /* the tidied path */
	const char *path;
	const struct profile_image *image; /* the oldest that has code from it */
	uint64_t *values;
	VEC(struct mark) marks;
};

struct annotation {
	struct listing listing;
	struct strset paths;
	struct table files;
	struct omission without_lines, without_files;
	size_t chosen, shown; /* files */
};

static void annotation_free(struct annotation *annotation)
{
	table_for_each(struct listed_file, file, &annotation->files)
		vec_free(&file->marks);
	table_free(&annotation->files);
	strset_free(&annotation->paths);
	omission_free(&annotation->without_lines);
	omission_free(&annotation->without_files);
	listing_free(&annotation->listing);
}

static void add_mark(struct annotation *annotation, const char *path,
		     const struct profile_image *image, struct mark mark)
{
	struct listing *listing = &annotation->listing;
	_cleanup_free_ char *tidied = path_tidied(path);
	const char *key = strset_intern(&annotation->paths, tidied);
	struct listed_file *file = table_insert(&annotation->files, &key, NULL);

	if (!file->values) {
		file->path = path;
		file->values = columns_new_values(listing->columns, &listing->arena);
	}
	if (!file->image || image->image.modified < file->image->image.modified)
		file->image = image;
	if (mark.values)
		columns_add(listing->columns, file->values, mark.values);
	vec_push(&file->marks, mark);
}

static void add_function(struct annotation *annotation, const struct listed_function *function)
{
	const struct profile *profile = annotation->listing.columns->profile;

	if (function->key->file && function->key->line)
		add_mark(annotation, function->key->file, function->image,
			 (struct mark){ function->key->line, NULL, function });
	vec_for_each(address, &function->addresses) {
		const struct profile_location *location =
			profile_innermost(profile, address->frame);
		const char *path = location->file ?: function->key->file;

		if (path)
			add_mark(annotation, path, function->image,
				 (struct mark){ location->file ? location->line : 0,
						address->values, NULL });
		else
			omission_add(&annotation->without_lines, &annotation->listing,
				     function->image->image.path, address->values);
	}
}

static int compare_marks(const void *first, const void *second)
{
	const struct mark *a = first, *b = second;

	return COMPARE(a->line, b->line) ?: COMPARE(a->function, b->function);
}

static int compare_files(const void *first, const void *second, void *columns)
{
	const struct listed_file *a = first, *b = second;

	return columns_compare(columns, a->values, b->values) ?: strcmp(a->key, b->key);
}

/* A pattern fits the whole path, or any one part of it. */
static bool lists_file(const string_vec *patterns, const char *path)
{
	_cleanup_free_ char *parts = xstrdup(path);
	bool listed = spec_lists_name(patterns, path);

	for (char *rest = parts; !listed && rest;)
		listed = spec_lists_name(patterns, strsep(&rest, "/"));
	return listed;
}

static bool is_chosen(const struct listing *listing, const struct listed_file *file)
{
	const struct annotate_options *options = listing->options;

	return columns_reach(listing->columns, file->values, listing->table->totals,
			     listing->table->rules->threshold) &&
	       !lists_file(&options->excluded_files, file->key) &&
	       (!options->included_files.count || lists_file(&options->included_files, file->key));
}

/* Sums the marks from *next up to a line, and moves *next past them. */
static void sum_marks(const struct listing *listing, const struct listed_file *file, size_t *next,
		      size_t last_line, uint64_t *sums)
{
	memset(sums, 0, listing->columns->count * sizeof(*sums));
	for (; *next < file->marks.count && file->marks.items[*next].line <= last_line; ++*next)
		if (file->marks.items[*next].values)
			columns_add(listing->columns, sums, file->marks.items[*next].values);
}

static void write_lines(FILE *out, struct listing *listing, const struct listed_file *file,
			const struct source_file *source)
{
	uint64_t *sums = columns_new_values(listing->columns, &listing->arena);
	size_t next = 0;

	sum_marks(listing, file, &next, 0, sums);
	for (size_t line = 1; line <= source->lines.count; line++) {
		size_t first = next;

		sum_marks(listing, file, &next, line, sums);
		listing_write_margin(out, listing, sums);
		source_file_write_line(out, source, line);
		for (size_t i = first; i < next; i++)
			if (file->marks.items[i].function)
				listing_write_total(out, listing, file->marks.items[i].function);
		fputc('\n', out);
	}
	sum_marks(listing, file, &next, SIZE_MAX, sums);
	if (columns_any(listing->columns, sums)) {
		listing_write_margin(out, listing, sums);
		fputs("<credited to lines past the end>\n", out);
		log_warning("%s has fewer lines than the file that was compiled", source->path);
	}
}

static void write_file_total(FILE *out, struct listing *listing, const struct listed_file *file)
{
	uint64_t *sums = columns_new_values(listing->columns, &listing->arena);

	fputs("/* \n * Total samples for file : \"", out);
	quote_terminal(out, file->key);
	fputs("\"\n * \n * ", out);
	listing_write_values(out, listing, file->values);
	fputs("\n */\n\n", out);
	sum_marks(listing, file, &(size_t){ 0 }, 0, sums);
	if (columns_any(listing->columns, sums)) {
		fputs("<credited to line zero> ", out);
		listing_write_margin(out, listing, sums);
	}
	fputc('\n', out);
}

static void write_banner(FILE *out, const struct listing *listing)
{
	_cleanup_free_ char *text = xstrdup(" * Output annotated source file with samples\n");
	double threshold = listing->table->rules->threshold;

	if (threshold > 0)
		append_format(&text, " * Output files that reach %g%% of the samples\n", threshold);
	else
		append_format(&text, " * Output all files\n");
	listing_write_banner(out, listing, text);
}

/* The source comes first, so that its lines keep their numbers. */
static struct error *write_own_file(struct listing *listing, const struct listed_file *file,
				    const struct source_file *source)
{
	const char *folder = listing->options->output_dir;
	_cleanup_close_ int fd = -1;

	struct error *err = make_folders(folder, 0777);
	if (!err)
		err = output_tree_create(folder, file->key, &source->status,
					 0600 | (source->status.st_mode & 0066), &fd);
	if (err)
		return err;

	_cleanup_fclose_ FILE *out = fdopen(fd, "w");
	if (out) {
		take_fd(&fd);
		write_lines(out, listing, file, source);
		write_file_total(out, listing, file);
		write_banner(out, listing);
	}
	if (!out || ferror(out) || fclose(take_ptr(out)) != 0)
		return error_os(errno, "cannot write the copy of %s in %s", file->key, folder);
	return NULL;
}

static struct error *write_file(FILE *out, struct annotation *annotation, struct listed_file *file)
{
	struct listing *listing = &annotation->listing;
	_cleanup_(source_file_closep) struct source_file *source = NULL;
	_cleanup_(error_freep) struct error *err =
		source_file_open(&listing->options->search, file->path, &source);

	annotation->chosen++;
	if (err) {
		omission_add(&annotation->without_files, listing, file->key, file->values);
		if (err->errnum != ENOENT)
			log_error_as_warning(take_ptr(err));
		return NULL;
	}
	listing_check_age(source, file->image);
	vec_sort(&file->marks, compare_marks);
	annotation->shown++;
	if (listing->options->output_dir)
		return write_own_file(listing, file, source);
	if (annotation->shown == 1)
		write_banner(out, listing);
	write_file_total(out, listing, file);
	write_lines(out, listing, file, source);
	return NULL;
}

static struct error *conclude(const struct annotation *annotation)
{
	struct error *no_lines = omission_explain(
		&annotation->without_lines, &annotation->listing, "their code has no line data in",
		"build with -g or install the debug package, or use --assembly");
	struct error *no_files = omission_explain(
		&annotation->without_files, &annotation->listing, "there is no source file",
		"name the sources' folder with --search-dirs, and their old one with --base-dirs");

	if (!annotation->files.count)
		return no_lines;
	if (no_lines)
		log_error_as_warning(no_lines);
	if (!annotation->chosen)
		return error_hint(error_new("no source file with samples is left to show"),
				  "check --threshold, --include-file and --exclude-file");
	if (!annotation->shown)
		return no_files;
	if (no_files)
		log_error_as_warning(no_files);
	return NULL;
}

struct error *annotate_source(FILE *out, const struct symbol_table *table,
			      const struct annotate_options *options)
{
	_cleanup_(annotation_free) struct annotation annotation = {
		.listing = listing_of(table, options),
		.files = TABLE_OF(struct listed_file),
	};

	table_for_each(const struct listed_function, function, &annotation.listing.functions)
		add_function(&annotation, function);
	if (annotation.files.count)
		qsort_r(annotation.files.entries, annotation.files.count,
			sizeof(struct listed_file), compare_files, (void *)table->columns);
	table_for_each(struct listed_file, file, &annotation.files) {
		struct error *err = is_chosen(&annotation.listing, file) && !ferror(out)
					    ? write_file(out, &annotation, file)
					    : NULL;

		if (err)
			return err;
	}
	return conclude(&annotation);
}
