#include "report/load.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/suggest.h"
#include "lib/store/folder.h"
#include "report/fleet/fleet_source.h"
#include "report/profile_build.h"
#include "report/session_source.h"

enum {
	MOST_NAMES_IN_HINT = 8,
	MOST_TRIES = 20,
	RETRY_PAUSE_US = 50 * 1000,
};

struct profile_loader {
	const struct profile_request *request;
	const struct profile_spec *spec;
	struct profile *profile;
	VEC(struct session_source *) sources;
	int64_t slice_length; /* the longest of any run */
};

const char *profile_folder(const struct profile_request *request, const struct profile_spec *spec)
{
	return spec->archive ?: request->folder;
}

char *profile_root(const struct profile_request *request, const char *folder)
{
	_cleanup_free_ char *root = xformat("%s/" ARCHIVE_ROOT, folder);

	if (request->root)
		return xstrdup(request->root);
	return access(root, F_OK) == 0 ? take_ptr(root) : NULL;
}

/* Adds a line that lists the first few of names, if there are any. */
static struct error *hint_names(struct error *err, const char *lead, const struct strset *names)
{
	_cleanup_free_ char *list = strset_summary(names, MOST_NAMES_IN_HINT);

	return list ? error_hint(err, "%s: %s", lead, list) : err;
}

static struct error *explain_missing(const char *folder, const char *name,
				     const string_vec *present)
{
	_cleanup_(strset_free) struct strset names = { 0 };
	struct suggestion near = { .typed = name };
	struct stat status;

	if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
		return error_hint(
			error_new("%s is not a folder", folder),
			"name the folder that holds the sessions, and choose NAME.db in it with session:NAME");
	if (access(folder, R_OK | X_OK) != 0 && errno == EACCES)
		return error_hint(error_os(errno, "cannot read the session folder %s", folder),
				  "run as the user who recorded it, or as root");

	struct error *err = error_new("there is no session '%s' in %s", name, folder);
	vec_for_each(other, present) {
		strset_add(&names, *other);
		suggestion_offer(&near, *other);
	}
	if (present->count)
		return hint_names(suggestion_hint(&near, err), "choose one with session:NAME",
				  &names);
	return error_hint(err, "record one with 'sonde record -- COMMAND' or 'sonde ctl --start', "
			       "or name its folder with --session-dir");
}

struct error *profile_find_sessions(const char *folder, const struct profile_spec *spec,
				    string_vec *names)
{
	_cleanup_(string_vec_free) string_vec present = { 0 }, in_window = { 0 };
	const string_vec current = { (char *[]){ SESSION_CURRENT }, 1, 1 };
	const string_vec *wanted = spec->sessions.count ? &spec->sessions : &current;

	if (spec->hosts.count || spec->services.count || spec->labels.count)
		return error_hint(error_usage("host:, service: and label: select on a server"),
				  "name one to report or export with --from=URL");
	folder_list_sessions(folder, &present);
	if (spec->archive && !spec->sessions.count && present.count == 1)
		wanted = &present;
	if (window_is_set(spec->window) && !spec->sessions.count)
		window_choose_sessions(spec->window, &present, &in_window);
	if (in_window.count)
		wanted = &in_window;
	vec_for_each(pattern, wanted) {
		const string_vec alone = { pattern, 1, 1 };
		bool found = false;

		vec_for_each(name, &present)
			found = found || spec_lists_name(&alone, *name);
		if (!found)
			return explain_missing(folder, *pattern, &present);
	}
	vec_for_each(name, &present) {
		if (spec_lists_name(wanted, *name) &&
		    !spec_lists_name(&spec->excluded_sessions, *name))
			vec_push(names, xstrdup(*name));
	}
	if (names->count)
		return NULL;
	return error_hint(error_new(NOTHING_SELECTED), "session-exclude: leaves no session in %s",
			  folder);
}

static void describe_origin(struct profile *profile, const struct run_row *run)
{
	profile->origin = (struct profile_origin){
		.source = profile->origin.source,
		.host = profile_string(profile, run->host),
		.kernel_release = profile_string(profile, run->kernel_release),
		.architecture = profile_string(profile, run->architecture),
		.cpu_name = profile_string(profile, run->cpu_name),
		.target = profile_string(profile, run->target),
		.cpu_mhz = run->cpu_mhz,
		.cpu_count = run->cpu_count,
		.user_only = run->user_only,
	};
}

uint32_t profile_separation(const struct profile_request *request, uint32_t recorded)
{
	uint32_t separate = recorded | request->separate;

	if (!request->as_recorded)
		separate |= SEPARATE_KERNEL;
	if (separate & SEPARATE_KERNEL)
		separate |= SEPARATE_LIBRARY;
	return separate & ~request->merge;
}

/* How much of the profile's span lies within the runs of a session. */
static int64_t time_sampled(const struct profile *profile, const struct store_contents *contents)
{
	int64_t sum = 0;

	vec_for_each(batch, &contents->batches) {
		if (batch != vec_last(&contents->batches) && batch[1].run == batch->run)
			continue;

		int64_t from = MAX(contents->runs.items[batch->run - 1].started, profile->start),
			to = MIN(batch->time, profile->end);
		if (to > from)
			sum += MIN(to - from, INT64_MAX - sum);
	}
	return sum;
}

static void measure_pauses(struct profile_loader *loader)
{
	struct profile *profile = loader->profile;

	profile->paused = profile->end - profile->start;
	vec_for_each(source, &loader->sources)
		profile->paused -= MIN(profile->paused,
				       time_sampled(profile, session_source_contents(*source)));
}

/* Sets what the runs of all sessions have in common. */
static void survey_runs(struct profile_loader *loader)
{
	const struct profile_request *request = loader->request;
	struct profile *profile = loader->profile;
	uint32_t separate = 0;
	const struct run_row *first = NULL;

	vec_for_each(source, &loader->sources) {
		const struct store_contents *contents = session_source_contents(*source);

		vec_for_each(run, &contents->runs) {
			if (!first || run->started < first->started)
				first = run;
			separate |= run->separate;
			loader->slice_length = MAX(loader->slice_length, run->slice_length);
		}
		if (contents->batches.count)
			profile->end = MAX(profile->end, vec_last(&contents->batches)->time);
	}
	profile->separate = profile_separation(request, separate);
	if (!first)
		return;
	describe_origin(profile, first);
	profile_set_span(profile, first->started, loader->spec->window);
	if (window_is_set(loader->spec->window))
		measure_pauses(loader);
}

static struct error *open_sessions(const struct profile_request *request,
				   const struct profile_spec *spec, struct profile_loader **ret)
{
	_cleanup_(profile_loader_closep) struct profile_loader *loader =
		xcalloc(1, sizeof(*loader));
	_cleanup_(string_vec_free) string_vec names = { 0 };
	const char *folder = profile_folder(request, spec);

	struct error *err = profile_find_sessions(folder, spec, &names);
	if (err)
		return err;
	if (names.count > 1)
		allow_many_descriptors();
	loader->request = request;
	loader->spec = spec;
	loader->profile = profile_create(request->demangle);
	vec_for_each(name, &names) {
		_cleanup_free_ char *path = folder_session_path(folder, *name);
		struct session_source *source = NULL;

		err = session_source_open(loader->profile, request, spec, folder, path, &source);
		if (err)
			return err;
		vec_push(&loader->sources, source);
		if (name == names.items)
			loader->profile->origin.source = profile_string(loader->profile, path);
	}
	survey_runs(loader);
	if (request->max_steps)
		profile_plan_timeline(loader->profile, loader->slice_length, request->max_steps);
	*ret = take_ptr(loader);
	return NULL;
}

/* A text that changes whenever a session of the folder is rotated or removed. */
static char *list_folder(const char *folder)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	char *text = xstrdup("");

	folder_list_sessions(folder, &names);
	vec_for_each(name, &names)
		append_format(&text, "%s/", *name);
	return text;
}

struct error *profile_loader_open(const struct profile_request *request,
				  const struct profile_spec *spec, struct profile_loader **ret)
{
	const char *folder = profile_folder(request, spec);

	if (!window_is_set(spec->window))
		return open_sessions(request, spec, ret);
	/* A rotation meanwhile would hide a session, or leave the current one blank for a moment.
	 */
	for (int tries = 1;; tries++) {
		_cleanup_(profile_loader_closep) struct profile_loader *loader = NULL;
		_cleanup_free_ char *before = list_folder(folder);
		struct error *err = open_sessions(request, spec, &loader);
		_cleanup_free_ char *after = list_folder(folder);

		if (!err && streq(before, after)) {
			*ret = take_ptr(loader);
			return NULL;
		}
		if (tries == MOST_TRIES)
			return err
				       ?: error_hint(
						  error_new(
							  "the sessions of %s change faster than they can be opened",
							  folder),
						  "choose a shorter span, or a longer --rotate");
		error_free(err);
		usleep(RETRY_PAUSE_US);
	}
}

void profile_loader_close(struct profile_loader *loader)
{
	if (!loader)
		return;
	vec_for_each(source, &loader->sources)
		session_source_close(*source);
	vec_free(&loader->sources);
	profile_destroy(loader->profile);
	free(loader);
}

struct profile *profile_loader_profile(struct profile_loader *loader)
{
	return loader->profile;
}

static struct error *advance(struct profile_loader *loader, bool more_to_come,
			     struct progress *progress)
{
	struct error *err = NULL;

	for (size_t i = 0; !err && i < loader->sources.count; i++)
		err = session_source_advance(loader->sources.items[i], more_to_come, progress);
	survey_runs(loader);
	return err;
}

struct error *profile_loader_advance(struct profile_loader *loader)
{
	return advance(loader, true, &(struct progress){ 0 });
}

static int64_t start_of(const struct session_source *source)
{
	const struct store_contents *contents = session_source_contents(source);

	return contents->runs.count ? contents->runs.items[0].started : 0;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(start_of(*(struct session_source *const *)a),
		       start_of(*(struct session_source *const *)b));
}

struct error *profile_loader_visit_hits(struct profile_loader *loader, profile_hit_fn *visit,
					void *context)
{
	struct progress progress = progress_start();
	struct error *err = advance(loader, false, &progress);

	progress_end(&progress);
	vec_sort(&loader->sources, compare_starts);
	for (size_t i = 0; !err && i < loader->sources.count; i++)
		err = session_source_visit_hits(loader->sources.items[i], visit, context);
	return err;
}

struct error *profile_loader_hint_choices(const struct profile_loader *loader, struct error *err)
{
	const struct profile_spec *spec = loader->spec;
	_cleanup_(strset_free) struct strset events = { 0 }, images = { 0 }, comms = { 0 },
					     cgroups = { 0 };

	vec_for_each(source, &loader->sources) {
		const struct store_contents *contents = session_source_contents(*source);

		vec_for_each(event, &contents->events)
			strset_add(&events, event->name);
		vec_for_each(image, &contents->images)
			strset_add(&images, image->path);
		vec_for_each(thread, &contents->threads)
			strset_add(&comms, thread->comm);
		vec_for_each(cgroup, &contents->cgroups)
			strset_add(&cgroups, cgroup->path);
	}
	if (spec->events.count)
		err = hint_names(err, "its events are", &events);
	if (spec->binaries.count || spec->images.count || spec->libraries.count)
		err = hint_names(err, "its images are", &images);
	if (spec->comms.count)
		err = hint_names(err, "its threads are", &comms);
	if (spec->cgroups.count)
		err = hint_names(err, "its cgroups are", &cgroups);
	if (window_is_set(spec->window))
		err = error_hint(
			err,
			"--since and --until select the slices that start between them, and each is %g s long",
			(double)loader->slice_length / 1e9);
	if (spec->times.count)
		err = error_hint(err, "it lasts %.1f s, in slices of %g s",
				 (double)(loader->profile->end - loader->profile->start) / 1e9,
				 (double)loader->slice_length / 1e9);
	return spec_hint_at_tags(spec, err);
}

static struct error *explain_emptiness(const struct profile_loader *loader)
{
	const char *path = loader->profile->origin.source;

	profile_warn(loader->profile, false);
	vec_for_each(source, &loader->sources) {
		if (session_source_sample_count(*source))
			return profile_loader_hint_choices(
				loader, error_hint(error_new(NOTHING_SELECTED),
						   "no sample in %s fits the spec", path));
	}
	return error_hint(error_new("the session %s has no samples", path),
			  "record for longer, or sample more often with -F; "
			  "if the daemon is running, 'sonde ctl --dump' brings in its latest");
}

static void warn_of_coarse_slices(const struct profile_loader *loader)
{
	vec_for_each(range, &loader->spec->times) {
		uint64_t slice = MAX(loader->slice_length, 1), end = range->last + 1;

		if (range->first % slice || (end != INT64_MAX && end % slice)) {
			log_warning("time: selects the slices that start in its range, and each is "
				    "%g s long; record with a shorter --slice for more precision",
				    (double)slice / 1e9);
			return;
		}
	}
}

/* A program that seems to do little may spend most of its time in other files. */
static void note_unseparated(const struct profile_request *request, const struct profile *profile)
{
	uint64_t more = profile->unseparated;

	if (more > profile_sample_count(profile) / 4 && !(request->merge & SEPARATE_LIBRARY))
		log_note("%" PRIu64
			 " more samples of that program fell in libraries or the kernel; "
			 "--separate=kernel adds them",
			 more);
}

static struct error *load_from_server(const struct profile_request *request,
				      const struct profile_spec *spec, struct profile **ret)
{
	struct error *err = fleet_source_load(request, spec, ret);

	if (!err)
		note_unseparated(request, *ret);
	return err;
}

struct error *profile_load(const struct profile_request *request, const struct profile_spec *spec,
			   struct profile **ret)
{
	_cleanup_(profile_loader_closep) struct profile_loader *loader = NULL;
	struct progress progress = progress_start();

	if (request->from)
		return load_from_server(request, spec, ret);

	struct error *err = profile_loader_open(request, spec, &loader);
	if (err)
		return err;
	err = advance(loader, false, &progress);
	progress_end(&progress);
	if (err)
		return err;
	note_unseparated(request, loader->profile);
	if (!loader->profile->samples.count)
		return explain_emptiness(loader);
	warn_of_coarse_slices(loader);
	*ret = take_ptr(loader->profile);
	return NULL;
}
