#include "report/export/export.h"

#include <libgen.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "report/export/call_tree.h"
#include "report/progress.h"

static struct error *cannot_write(int errnum, const char *path)
{
	return error_hint(error_os(errnum, "cannot write %s", path), "name another file with -o");
}

struct error *export_check_path(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0) {
		if (S_ISDIR(status.st_mode))
			return cannot_write(EISDIR, path);
		return access(path, W_OK) == 0 ? NULL : cannot_write(errno, path);
	}
	if (errno != ENOENT || !*path)
		return cannot_write(errno, path);

	_cleanup_free_ char *copy = xstrdup(path);
	return access(dirname(copy), W_OK | X_OK) == 0 ? NULL : cannot_write(errno, path);
}

/* For a device, a pipe or a link, which must stay what it is. */
static struct error *write_in_place(const struct export_job *job, const struct export_input *input)
{
	_cleanup_fclose_ FILE *out = fopen(job->path, "we");
	if (!out)
		return cannot_write(errno, job->path);

	struct error *err = job->format->write(out, input);
	if (!err && (fflush(out) != 0 || ferror(out)) && errno != EPIPE)
		return cannot_write(errno, job->path);
	return err;
}

static struct error *write_and_replace(const struct export_job *job,
				       const struct export_input *input, mode_t mode)
{
	_cleanup_free_ char *data = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&data, &size);
	if (!out)
		return cannot_write(errno, job->path);

	struct error *err = job->format->write(out, input);
	bool failed = ferror(out);
	if ((fclose(out) != 0 || failed) && !err)
		err = cannot_write(ENOMEM, job->path);
	return err ?: file_replace(job->path, data, size, mode);
}

static struct error *write_output(const struct export_job *job, const struct export_input *input)
{
	struct stat status;

	if (!job->path)
		return job->format->write(stdout, input);
	if (lstat(job->path, &status) != 0) {
		mode_t mask = umask(0);

		umask(mask);
		return write_and_replace(job, input, 0666 & ~mask);
	}

	_cleanup_free_ char *copy = xstrdup(job->path);
	if (S_ISREG(status.st_mode) && access(dirname(copy), W_OK) == 0)
		return write_and_replace(job, input, status.st_mode & 0777);
	return write_in_place(job, input);
}

static uint32_t first_sampled_event(const struct profile *profile)
{
	vec_for_each(event, &profile->events)
		if (profile_event_total(event))
			return event - profile->events.items;
	return 0;
}

/* Counts of different events do not add up to anything. */
static void warn_of_other_events(const struct export_format *format,
				 const struct export_input *input)
{
	const struct profile_event *shown = &input->profile->events.items[input->event];

	vec_for_each(event, &input->profile->events) {
		if (event == shown || !profile_event_total(event))
			continue;

		_cleanup_free_ char *spec = xformat("event:%s", event->name);
		if (streq(event->name, shown->name))
			append_format(&spec, " count:%ju unit-mask:%ju", (uintmax_t)event->period,
				      (uintmax_t)event->unit_mask);
		log_warning("%s shows one event, here %s; for another, add '%s'", format->name,
			    shown->name, spec);
	}
}

static struct error *check_difference(const struct export_input *input)
{
	const struct profile_event *event = &input->profile->events.items[input->event];
	_cleanup_(string_vec_free) string_vec caveats = { 0 };

	if (matching_event(input->old, event) == PROFILE_NONE)
		return error_hint(error_new("the first profile has no event %s", event->name),
				  "put event:NAME before the braces, for one that both have");
	profile_caveats(input->old, true, &caveats);
	vec_for_each(caveat, &caveats)
		log_warning("in the first profile: %s", *caveat);
	return NULL;
}

static struct error *check_job(const struct export_job *job)
{
	const struct export_format *format = job->format;

	if (job->old_spec && !format->shows_difference)
		return error_hint(error_usage("%s cannot show a difference", format->name),
				  "use html, svg or folded, or export each side by itself");
	if (job->request.from && format == &format_gprof)
		return error_hint(error_usage("gprof needs a program's file, which a server lacks"),
				  "export it on the host that recorded it, or use pprof");
	if (job->path)
		return export_check_path(job->path);
	if (format->unreadable && isatty(STDOUT_FILENO))
		return error_hint(error_usage("%s is not for a terminal", format->name),
				  "add -o profile%s", format->endings[0]);
	return NULL;
}

struct error *export_run(const struct export_job *job)
{
	_cleanup_(profile_destroyp) struct profile *profile = NULL;
	_cleanup_(profile_destroyp) struct profile *old = NULL;
	struct profile_request request = job->request;
	struct export_input input = job->input;
	struct progress progress = progress_start();

	request.keep = job->format->keep;
	request.max_steps = job->format->max_steps;
	struct error *err = check_job(job) ?: profile_load(&request, input.spec, &profile);
	if (!err && job->old_spec)
		err = profile_load(&request, job->old_spec, &old);
	if (err)
		return err;

	input.profile = profile;
	input.old = old;
	input.event = first_sampled_event(profile);
	if (old && (err = check_difference(&input)))
		return err;
	profile_warn(profile, true);
	if (job->format->one_event)
		warn_of_other_events(job->format, &input);

	/* The line must not get mixed with the result, or with gprof's note. */
	if ((job->path || !isatty(STDOUT_FILENO)) && job->format != &format_gprof)
		progress_show(&progress, "writing %s", job->format->name);
	err = write_output(job, &input);
	progress_end(&progress);
	return err;
}
