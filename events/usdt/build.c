#include "events/usdt/build.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <wordexp.h>

#include "events/usdt/generate.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

#define LARGEST_SOURCE MIB(64)

/* Appends the words of an environment variable, split as a shell would. */
static struct error *add_words_of(string_vec *command, const char *variable, const char *fallback)
{
	const char *value = getenv(variable) ?: "";
	wordexp_t words;

	if (wordexp(value, &words, WRDE_NOCMD) != 0)
		return error_hint(error_new("cannot split $%s into words: %s", variable, value),
				  "close its quotes, and quote any of | & ; < > ( ) { } `");
	for (size_t i = 0; i < words.we_wordc; i++)
		vec_push(command, xstrdup(words.we_wordv[i]));
	if (!words.we_wordc && fallback)
		vec_push(command, xstrdup(fallback));
	wordfree(&words);
	return NULL;
}

static void add_words(string_vec *command, const char *const *words)
{
	for (; *words; words++)
		vec_push(command, xstrdup(*words));
}

/* Runs the command that variable chose, with fd as its standard input or output. */
static struct error *run_tool(string_vec *command, const char *variable, int fd, int standard_fd)
{
	const char *tool = command->items[0];
	posix_spawn_file_actions_t actions;
	int status;
	pid_t pid;

	vec_push(command, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, standard_fd);
	int errnum = posix_spawnp(&pid, tool, &actions, NULL, command->items, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errnum)
		return error_hint(error_os(errnum, "cannot run %s", tool),
				  "install it, or name another in $%s", variable);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_os(errno, "cannot wait for %s", tool);
	if (WIFSIGNALED(status))
		return error_new("%s was ended by signal %d", tool, WTERMSIG(status));
	return status ? error_new("%s failed with status %d", tool, WEXITSTATUS(status)) : NULL;
}

struct error *usdt_compile_types(const char *source, const char *output)
{
	_cleanup_(string_vec_free) string_vec command = { 0 };
	_cleanup_close_ int fd = memfd_create("types", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, source, strlen(source), 0) < 0)
		return error_os(errno, "cannot make a temporary file");

	struct error *err =
		add_words_of(&command, "CC", "cc") ?: add_words_of(&command, "CFLAGS", NULL);
	add_words(&command, (const char *const[]){ "-g", "-fno-eliminate-unused-debug-types",
						   "-fPIC", "-shared", "-nostdlib", "-x", "c", "-",
						   "-o", output, NULL });
	return err ?: run_tool(&command, "CC", fd, STDIN_FILENO);
}

struct error *usdt_preprocess(const struct usdt_build *build, const char *path, char **ret,
			      size_t *ret_size)
{
	_cleanup_(string_vec_free) string_vec command = { 0 };
	_cleanup_close_ int fd = memfd_create("preprocessed", MFD_CLOEXEC);

	if (fd < 0)
		return error_os(errno, "cannot make a temporary file");
	if (access(path, R_OK) != 0)
		return error_os(errno, "cannot read %s", path);

	struct error *err = add_words_of(&command, "CPP", "cpp");
	if (err)
		return err;
	/* A compiler takes *.d for the other language called D, and "linux" for the number 1. */
	add_words(&command, (const char *[]){ "-x", "c", "-Ulinux", "-Uunix", NULL });
	vec_for_each(word, &build->preprocessor_words)
		vec_push(&command, xstrdup(*word));
	vec_push(&command, xformat("%s%s", path[0] == '-' ? "./" : "", path));
	err = run_tool(&command, "CPP", fd, STDOUT_FILENO);
	if (err)
		return error_context(err, "cannot preprocess %s", path);
	lseek(fd, 0, SEEK_SET);
	return file_read_fd(fd, LARGEST_SOURCE, ret, ret_size);
}

static struct error *read_source(const struct usdt_build *build, const char *path,
				 declared_probe_vec *probes)
{
	_cleanup_free_ char *text = NULL;
	size_t size = 0;
	struct error *err = build->preprocess ? usdt_preprocess(build, path, &text, &size)
					      : file_read(path, LARGEST_SOURCE, &text, &size);

	return err ?: provider_parse(path, text, size, probes);
}

static struct error *make_header(const declared_probe_vec *probes, const char *path)
{
	FILE *out = fopen(path, "we");
	struct stat status;

	if (!out)
		return error_os(errno, "cannot write %s", path);
	usdt_write_header(out, probes);

	bool failed = ferror(out);
	if (fclose(out) == 0 && !failed)
		return NULL;

	struct error *err = error_os(errno, "cannot write %s", path);
	/* make would take a part of a header for one that is up to date. */
	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		unlink(path);
	return err;
}

static struct error *make_object(const declared_probe_vec *probes, const char *path)
{
	_cleanup_(string_vec_free) string_vec command = { 0 };
	_cleanup_fclose_ FILE *source = tmpfile();

	if (source)
		usdt_write_semaphores(source, probes);
	if (!source || fflush(source) != 0 || lseek(fileno(source), 0, SEEK_SET) != 0)
		return error_os(errno, "cannot write a temporary file");

	struct error *err = add_words_of(&command, "CC", "gcc");
	if (!err)
		err = add_words_of(&command, "CFLAGS", NULL);
	if (err)
		return err;
	/* Link-time optimisation cannot see that the notes, which are assembly, use a semaphore. */
	add_words(&command, (const char *[]){ "-fPIC", "-fno-lto", "-w", "-c", "-o", path, "-x",
					      "c", "-", NULL });
	err = run_tool(&command, "CC", fileno(source), STDIN_FILENO);
	return err ? error_context(err, "cannot make %s", path) : NULL;
}

static char *output_path(const struct usdt_build *build)
{
	const char *base = path_base(build->sources.items[0]), *dot = strrchr(base, '.');

	if (build->output)
		return xstrdup(build->output);
	return xformat("%.*s.%c", (int)(dot && dot > base ? (size_t)(dot - base) : strlen(base)),
		       base, build->wants_object ? 'o' : 'h');
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

struct error *usdt_build_run(const struct usdt_build *build)
{
	_cleanup_(declared_probe_vec_free) declared_probe_vec probes = { 0 };
	_cleanup_free_ char *output = output_path(build);

	vec_for_each(source, &build->sources) {
		if (is_same_file(*source, output))
			return error_hint(error_usage("the output would replace %s", *source),
					  "name another file with -o");

		struct error *err = read_source(build, *source, &probes);
		if (err)
			return err;
	}
	/* Configure scripts try -G on a file without probes, and expect silence. */
	if (build->wants_object)
		return make_object(&probes, output);
	if (!probes.count)
		log_warning("%s declares no probes", build->sources.items[0]);
	return make_header(&probes, output);
}

void usdt_build_free(struct usdt_build *build)
{
	string_vec_free(&build->sources);
	string_vec_free(&build->preprocessor_words);
}
