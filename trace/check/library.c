#include "trace/check/library.h"

#include <ctype.h>

#include "lib/base/file.h"
#include "trace/check/syscall_names.h"
#include "trace/tree/node.h"

#define MAX_FILE_SIZE MIB(16)

#ifdef __aarch64__
#define ARCH_FOLDER "arm64"
#else
#define ARCH_FOLDER "x86_64"
#endif

struct tapset {
	const struct source *source;
	bool parsed;
	const struct generated_tapset
		*generated; /* or NULL; its source is NULL until it is needed */
};

static const struct generated_tapset {
	const char *name;
	enum declaration kind;
	const char *prefixes[2]; /* of the names that it declares */
	char *(*write)(void);
} generated_tapsets[] = {
	{ "<system calls>", DECLARES_ALIAS, { "syscall.", "nd_syscall." }, write_syscall_aliases },
	{ "<constants>", DECLARES_FUNCTION, { "__constants" }, write_syscall_constants },
	{ "<system call numbers>",
	  DECLARES_FUNCTION,
	  { "__name_of_syscall" },
	  write_syscall_numbers },
	{ "<error numbers>", DECLARES_FUNCTION, { "__name_of_error" }, write_error_names },
};

struct library *library_create(char *const *args, unsigned arg_count, const char *version)
{
	struct library *library = xcalloc(1, sizeof(*library));

	library->reader = (struct stap_reader){
		.arena = &library->arena, .args = args, .arg_count = arg_count, .version = version
	};
	return library;
}

void library_destroy(struct library *library)
{
	vec_for_each(warning, &library->warnings)
		error_free(*warning);
	vec_free(&library->warnings);
	vec_free(&library->tapsets);
	vec_free(&library->units);
	for (size_t i = 0; i < ARRAY_SIZE(library->sought); i++)
		strset_free(&library->sought[i]);
	arena_free(&library->arena);
	free(library);
}

static struct source *new_source(struct library *library, const char *name, const char *text)
{
	struct source *source = arena_alloc(&library->arena, sizeof(*source));
	char *copy = arena_strdup(&library->arena, skip_prefix(text, BYTE_ORDER_MARK) ?: text);

	for (char *at = strchr(copy, '\r'); at; at = strchr(at + 1, '\r'))
		if (at[1] != '\n')
			*at = '\n';
	*source = (struct source){ .name = arena_strdup(&library->arena, name), .text = copy };
	return source;
}

const struct source *library_source(struct library *library, const char *name, const char *text)
{
	return new_source(library, name, text);
}

static struct error *read_source(struct library *library, const char *path, bool is_tapset,
				 const struct source **ret)
{
	_cleanup_free_ char *text = NULL;
	bool is_input = streq(path, "-");
	size_t size;
	struct error *err = is_input ? file_read_fd(STDIN_FILENO, MAX_FILE_SIZE, &text, &size)
				     : file_read(path, MAX_FILE_SIZE, &text, &size);

	if (err)
		return err;
	if (strlen(text) != size)
		return error_hint(error_new("%s is not a script: it holds NUL bytes", path),
				  "if it is UTF-16 text, save it as UTF-8");

	struct source *source = new_source(library, is_input ? "<input>" : path, text);
	source->is_tapset = is_tapset;
	*ret = source;
	return NULL;
}

struct error *library_read(struct library *library, const char *path, const struct source **ret)
{
	return read_source(library, path, false, ret);
}

static void add_tapset(struct library *library, const struct source *source)
{
	struct stap_reader *reader = &library->reader;

	if (ends_with(source->name, ".stpm"))
		arena_push(&library->arena, reader->macro_files, reader->macro_file_count,
			   (struct macro_file){ .source = source });
	else
		vec_push(&library->tapsets, (struct tapset){ .source = source });
}

static void add_file(struct library *library, const char *folder, const char *name)
{
	_cleanup_free_ char *path = xformat("%s/%s", folder, name);
	const struct source *source = NULL;
	struct error *err = read_source(library, path, true, &source);

	if (source)
		add_tapset(library, source);
	else
		vec_push(&library->warnings, err);
}

static int is_tapset_name(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_DIR &&
	       (ends_with(entry->d_name, ".stp") || ends_with(entry->d_name, ".stpm"));
}

struct error *library_add_folder(struct library *library, const char *folder)
{
	static const char *const below[] = { "", "/" ARCH_FOLDER, "/linux", "/linux/" ARCH_FOLDER };

	for (size_t i = 0; i < ARRAY_SIZE(below); i++) {
		_cleanup_free_ char *path = xformat("%s%s", folder, below[i]);
		_cleanup_free_ struct dirent **entries = NULL;
		int count = scandir(path, &entries, is_tapset_name, alphasort);

		if (count < 0 && i == 0)
			return error_os(errno, "cannot read the tapset folder %s", folder);
		for (int k = 0; k < count; k++) {
			add_file(library, path, entries[k]->d_name);
			free(entries[k]);
		}
	}
	return NULL;
}

char *library_own_folder(const char *name)
{
	/* Relative to this program first, so that a moved installation finds its own. */
	_cleanup_free_ char *self = path_absolute("/proc/self/exe");
	const char *way = streq(path_base(self), "sonde-run") ? "" : "../libexec/sonde/";
	_cleanup_free_ char *beside =
		xformat("%.*s%s%s", (int)(path_base(self) - self), self, way, name);
	_cleanup_free_ char *folder = path_tidied(beside);

	return access(folder, F_OK) == 0 ? take_ptr(folder) : xformat(SONDE_LIBEXECDIR "/%s", name);
}

struct error *library_add_own_tapsets(struct library *library)
{
	_cleanup_free_ char *folder = library_own_folder("tapset");

	for (size_t i = 0; i < ARRAY_SIZE(generated_tapsets); i++)
		vec_push(&library->tapsets, (struct tapset){ .generated = &generated_tapsets[i] });

	size_t first = library->tapsets.count;
	struct error *err = library_add_folder(library, folder);
	for (size_t i = first; i < library->tapsets.count; i++)
		((struct source *)library->tapsets.items[i].source)->is_own = true;
	return err;
}

static bool follows(const char *text, const char *at, const char *word)
{
	size_t length = strlen(word);

	while (at > text && isspace((unsigned char)at[-1]))
		at--;
	return (size_t)(at - text) >= length && skip_prefix(at - length, word);
}

/* An alias has = before its body, and a plain probe has not. */
static bool reaches_equals(const char *at)
{
	at += strcspn(at, "={");
	return *at == '=' || (*at == '{' && (at[-1] == '.' || at[-1] == '_'));
}

/* A comma within a function or a probe is not one of a list of globals. */
static bool may_be_among_globals(const char *text, const char *at)
{
	for (; at > text && !skip_prefix(at, "global"); at--)
		if (skip_prefix(at, "\nfunction ") || skip_prefix(at, "\nprobe "))
			return false;
	return skip_prefix(at, "global");
}

static bool may_declare(const char *text, enum declaration kind, const char *name)
{
	static const char *const keywords[] = { "global", "function", "probe" };

	if (!strstr(text, keywords[kind]))
		return false;
	for (const char *at = strstr(text, name); at; at = strstr(at + 1, name)) {
		unsigned char after = at[strlen(name)];

		if (isalnum(after) || after == '_' ||
		    (kind == DECLARES_ALIAS && !reaches_equals(at)))
			continue;
		if (follows(text, at, keywords[kind]) || follows(text, at, "*/"))
			return true;
		if (kind != DECLARES_FUNCTION && follows(text, at, ",") &&
		    (kind == DECLARES_ALIAS || may_be_among_globals(text, at)))
			return true;
	}
	return false;
}

static bool is_wanted(const struct tapset *tapset, enum declaration kind, const char *name)
{
	const struct generated_tapset *generated = tapset->generated;

	if (!generated)
		return !name || may_declare(tapset->source->text, kind, name);
	if (kind != generated->kind || !name)
		return kind == DECLARES_ALIAS && kind == generated->kind;

	_cleanup_free_ char *dotted = xformat("%s.", name);
	for (size_t i = 0; i < ARRAY_SIZE(generated->prefixes) && generated->prefixes[i]; i++)
		if (skip_prefix(dotted, generated->prefixes[i]))
			return true;
	return false;
}

static const struct source *generate(struct library *library,
				     const struct generated_tapset *generated)
{
	_cleanup_free_ char *text = generated->write();
	struct source *source = new_source(library, generated->name, text);

	source->is_tapset = source->is_own = source->is_generated = true;
	return source;
}

void library_add_tapset(struct library *library, const struct source *kept)
{
	struct source *source = new_source(library, kept->name, kept->text);
	const struct generated_tapset *generated = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(generated_tapsets); i++)
		if (streq(generated_tapsets[i].name, kept->name))
			generated = &generated_tapsets[i];
	source->is_tapset = true;
	source->is_own = kept->is_own;
	source->is_generated = generated;
	add_tapset(library, source);
	if (generated)
		vec_last(&library->tapsets)->generated = generated;
}

const struct source *library_tapset_at(struct library *library, size_t index)
{
	const struct stap_reader *reader = &library->reader;

	if (index < library->tapsets.count) {
		const struct tapset *tapset = &library->tapsets.items[index];

		return tapset->source ?: generate(library, tapset->generated);
	}
	index -= library->tapsets.count;
	return index < reader->macro_file_count ? reader->macro_files[index].source : NULL;
}

void library_load(struct library *library, enum declaration kind, const char *name)
{
	size_t sought_before = strset_count(&library->sought[kind]);

	if (name && strset_add(&library->sought[kind], name) < sought_before)
		return;
	vec_for_each(tapset, &library->tapsets) {
		struct unit *unit;

		if (tapset->parsed || !is_wanted(tapset, kind, name))
			continue;
		tapset->parsed = true;
		if (!tapset->source)
			tapset->source = generate(library, tapset->generated);

		struct error *err = stap_parse(&library->reader, tapset->source, &unit);
		if (err)
			vec_push(&library->warnings, error_context(err, "skipping a tapset"));
		else
			vec_push(&library->units, unit);
	}
}
