#include "daemon/service.h"

#include <inttypes.h>

#include "daemon/saved_settings.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/store/folder.h"
#include "lib/store/rotated.h"
#include "lib/symbol/vmlinux.h"

#define LOW_FREQUENCY 100
#define CLOSE_WATCH_INTERVAL (2500 * NS_PER_MS)
#define SLOW_COMMIT_INTERVAL (1900 * NS_PER_MS)

static void log_end_of_run(struct collector *collector)
{
	struct collector_totals totals = collector_totals(collector);

	log_note("stopped after %" PRIu64 " samples", totals.samples);
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++) {
		_cleanup_free_ char *loss = loss_describe(cause, totals.losses[cause]);

		if (totals.losses[cause])
			log_warning("%s", loss);
	}
}

static struct error *stop(struct service *service)
{
	if (!service->collector)
		return NULL;
	service->sampling = false;

	struct error *err = collector_finish(service->collector);
	if (err)
		return error_hint(err, "the daemon holds the last samples: repeat the command when "
				       "they can be written");
	log_end_of_run(service->collector);
	collector_close(take_ptr(service->collector));
	return NULL;
}

/* With the settings in hand. */
static struct error *resume(struct service *service)
{
	/* At a low rate, to commit is most of the cost. */
	if (service->settings.frequency <= LOW_FREQUENCY) {
		service->settings.commit_interval = SLOW_COMMIT_INTERVAL;
		service->settings.holds_idle_samples = true;
	}

	struct error *err = collector_open(&service->settings, &service->collector);
	int64_t began = folder_session_start(service->folder, SESSION_CURRENT);

	if (!err)
		err = collector_start(service->collector, service->folder);
	if (err) {
		collector_close(take_ptr(service->collector));
		return err;
	}
	service->sampling = true;
	service->began = began > 0 ? began : clock_ns(CLOCK_REALTIME);
	error_free(take_ptr(service->interruption));
	vec_for_each(event, &service->settings.events)
		log_note("sampling %s", event->spec);
	return NULL;
}

static struct error *start(struct service *service)
{
	_cleanup_(collector_settings_free) struct collector_settings settings = { 0 };
	struct error *err = saved_settings_load(service->folder, &settings);

	if (!err)
		err = saved_plans_load(service->folder, &settings.events);
	/* The settings may be from before a reboot into another kernel. */
	if (!err && settings.vmlinux)
		err = vmlinux_check(settings.vmlinux);
	if (!err)
		err = stop(service);
	if (err)
		return err;
	if (!settings.events.count)
		event_vec_add_default(&settings.events);
	settings.image_cap = retention_image_cap(&settings.retention, settings.image_cap);

	struct collector_settings earlier = service->settings;
	service->settings = settings;
	settings = earlier;
	return resume(service);
}

/* Sampling goes on, whether or not what came between worked. */
static struct error *resume_after(struct service *service, bool was_sampling, struct error *err)
{
	struct error *later = was_sampling && !service->collector ? resume(service) : NULL;

	if (was_sampling && !service->sampling && (later || err)) {
		error_free(service->interruption);
		service->interruption = error_new("%s", (later ?: err)->message);
	}
	if (err && later)
		log_error_as_warning(take_ptr(later));
	return err ?: later;
}

static struct error *reset(struct service *service)
{
	bool was_sampling = service->sampling;

	collector_close(take_ptr(service->collector));
	service->sampling = false;

	struct error *err = folder_remove_session(service->folder, SESSION_CURRENT);
	folder_prune_images(service->folder);
	return resume_after(service, was_sampling, err);
}

static struct error *save(struct service *service, const char *name)
{
	bool was_sampling = service->sampling;
	struct error *err = session_name_check(name);

	if (err)
		return err;
	if (rotated_end(name))
		return error_hint(
			error_new("%s is a name for a rotated session, which --keep removes", name),
			"choose another name");
	if (!folder_has_session(service->folder, SESSION_CURRENT))
		return error_hint(error_new("there is no session to save in %s", service->folder),
				  "record one first, with 'sonde ctl --start'");
	if (folder_has_session(service->folder, name))
		return error_hint(
			error_new("the session %s exists already in %s", name, service->folder),
			"choose another name");
	err = stop(service);
	if (!err)
		err = folder_rename_session(service->folder, SESSION_CURRENT, name);
	return resume_after(service, was_sampling, err);
}

static void expire(struct service *service)
{
	service->has_spare_images |= retention_expire(&service->settings.retention, service->folder,
						      service->settings.image_cap);
	/* A running collector may have kept an image that its session does not name yet. */
	if (service->has_spare_images && !service->collector) {
		folder_prune_images(service->folder);
		service->has_spare_images = false;
	}
}

static struct error *rotate(struct service *service)
{
	int64_t paused = clock_ns(CLOCK_MONOTONIC);
	struct error *err = stop(service);
	_cleanup_free_ char *name = rotated_name(clock_ns(CLOCK_REALTIME));

	if (!err && folder_has_session(service->folder, name))
		err = error_new("the session %s exists already", name);
	if (!err)
		err = folder_rename_session(service->folder, SESSION_CURRENT, name);
	expire(service);
	err = resume_after(service, true, err);
	if (!err)
		log_note("rotated to %s, with a pause of %" PRId64 " ms", name,
			 (clock_ns(CLOCK_MONOTONIC) - paused) / NS_PER_MS);
	return err ? error_context(err, "rotating") : NULL;
}

static int64_t time_to_rotation(const struct service *service)
{
	if (!service->sampling)
		return INT64_MAX;
	return retention_deadline(&service->settings.retention, service->began) -
	       clock_ns(CLOCK_REALTIME);
}

/* Returns the nanoseconds until the next rotation. */
static int64_t tend(struct service *service)
{
	expire(service);
	if (service->interruption)
		error_free(resume_after(service, true, stop(service)));
	if (!service->sampling)
		return INT64_MAX;

	/* While the session cannot be written, to end it would only stop the sampling. */
	_cleanup_(error_freep) struct error *failure = collector_failure(service->collector);
	if (!failure && (time_to_rotation(service) <= 0 ||
			 retention_is_outgrown(&service->settings.retention, service->folder,
					       service->settings.image_cap))) {
		struct error *err = rotate(service);

		if (!err)
			return time_to_rotation(service);
		log_error_as_warning(err);
		return INT64_MAX;
	}
	return failure ? INT64_MAX : time_to_rotation(service);
}

int64_t service_tend(struct service *service)
{
	int64_t left = tend(service);

	if (service->interruption || service->settings.retention.keep_size)
		return MIN(left, CLOSE_WATCH_INTERVAL);
	return left;
}

static struct error *describe_trouble(const struct service *service)
{
	if (!service->interruption)
		return service->collector ? collector_failure(service->collector) : NULL;

	struct error *err = error_new("%s", service->interruption->message);
	err->errnum = EAGAIN;
	return err;
}

struct error *service_do(struct service *service, enum control_action action, const char *name)
{
	switch (action) {
	case CONTROL_START:
		return service->sampling ? NULL : start(service);
	case CONTROL_RESTART:
		return start(service);
	case CONTROL_STOP:
	case CONTROL_SHUTDOWN:
		error_free(take_ptr(service->interruption));
		return stop(service);
	case CONTROL_DUMP:
		return service->sampling ? collector_flush(service->collector)
					 : (stop(service) ?: describe_trouble(service));
	case CONTROL_RESET:
		return reset(service);
	case CONTROL_SAVE:
		return save(service, name);
	default:
		return describe_trouble(service);
	}
}

void service_free(struct service *service)
{
	collector_close(take_ptr(service->collector));
	collector_settings_free(&service->settings);
	error_free(take_ptr(service->interruption));
}
