/* The whole profile for scripts.  doc/export.md describes the members. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "report/export/format.h"
#include "report/export/json_text.h"

static void open_list(struct json *json, const char *key)
{
	json->new_line = true;
	json_open(json, key, '[');
}

static void write_recording(struct json *json, const struct profile *profile)
{
	const struct profile_origin *origin = &profile->origin;

	json->new_line = true;
	json_open(json, "recording", '{');
	json_string(json, "target", origin->target);
	json_string(json, "host", origin->host);
	json_string(json, "kernel", origin->kernel_release);
	json_string(json, "architecture", origin->architecture);
	json_string(json, "cpu", origin->cpu_name);
	json_number(json, "cpu_count", origin->cpu_count);
	json_bool(json, "user_only", origin->user_only);
	json_real(json, "start", (double)profile->start / NS_PER_SECOND);
	json_real(json, "duration", export_seconds(profile));
	json_close(json, '}');
}

static void write_events(struct json *json, const struct profile *profile)
{
	open_list(json, "events");
	vec_for_each(event, &profile->events) {
		json_open_row(json);
		json_string(json, "name", event->name);
		json_number(json, "period", event->period);
		json_number(json, "frequency", event->frequency);
		json_number(json, "unit_mask", event->unit_mask);
		json_number(json, "count", event->count);
		json_number(json, "weight", event->weight);
		json_string(json, "unit", event->unit);
		json_bool(json, "weighted", event->weighted);
		json_real(json, "scale", profile_event_scale(event));
		json_bool(json, "never_counted", profile_event_never_counted(event));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_gaps(struct json *json, const struct profile *profile)
{
	_cleanup_(string_vec_free) string_vec caveats = { 0 };

	json_number(json, "samples_lost", profile_samples_lost(profile));
	json_number(json, "samples_cut", profile_samples_cut(profile));
	open_list(json, "losses");
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_LIMIT; cause++) {
		if (!profile->losses[cause])
			continue;
		json_open_row(json);
		json_string(json, "cause", loss_cause_name(cause));
		json_number(json, "count", profile->losses[cause]);
		json_close(json, '}');
	}
	json_close(json, ']');

	profile_caveats(profile, true, &caveats);
	open_list(json, "caveats");
	vec_for_each(caveat, &caveats)
		json_string(json, NULL, *caveat);
	json_close(json, ']');
}

/* One for each location.  Sets each frame's first index in that list. */
static void write_frames(struct json *json, const struct profile *profile, uint32_t *first_index)
{
	uint32_t count = 0;

	open_list(json, "frames");
	vec_for_each(frame, &profile->frames) {
		const struct image *image = &profile->images.items[frame->image].image;
		char address[24]; /* as text, since most readers round numbers to 53 bits */

		snprintf(address, sizeof(address), "0x%" PRIx64, frame->address);
		*first_index++ = count;
		for (uint32_t i = 0; i < frame->location_count; i++, count++) {
			const struct profile_location *location =
				&profile->locations.items[frame->first_location + i];
			const struct profile_function *function =
				&profile->functions.items[location->function];

			json_open_row(json);
			json_string(json, "function", function->name);
			json_bool(json, "named", function->kind == FUNCTION_NAMED);
			json_bool(json, "inlined", i > 0);
			json_string(json, "file", location->file);
			json_number(json, "line", location->line);
			json_string(json, "image", image->path);
			json_string(json, "kind", image_kind_name(image->kind));
			json_string(json, "address", address);
			json_close(json, '}');
		}
	}
	json_close(json, ']');
}

static void write_samples(struct json *json, const struct profile *profile,
			  const uint32_t *first_index)
{
	_cleanup_vec_ profile_call_vec calls = { 0 };

	open_list(json, "samples");
	profile_for_each_sample(sample, profile) {
		const struct profile_sample_key *key = &sample->key;
		const struct profile_thread *thread = &profile->threads.items[key->thread];

		json_open_row(json);
		json_number(json, "event", key->event);
		json_number(json, "count", sample->count);
		json_number(json, "weight", sample->weight);
		json_string(json, "comm", thread->comm);
		json_number(json, "pid", thread->pid);
		json_number(json, "tid", thread->tid);
		json_string(json, "cgroup",
			    key->cgroup == PROFILE_NONE ? NULL
							: profile->cgroups.items[key->cgroup]);
		json_string(json, "ending",
			    stack_end_info(profile->stacks.items[key->stack].ending)->name);

		profile_expand_stack(profile, key->stack, &calls);
		json_open(json, "stack", '[');
		vec_for_each(call, &calls) {
			size_t location = call->location - profile->locations.items;

			json_number(json, NULL,
				    first_index[call->frame - profile->frames.items] + location -
					    call->frame->first_location);
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static struct error *write_json(FILE *out, const struct export_input *input)
{
	const struct profile *profile = input->profile;
	_cleanup_free_ uint32_t *first_index = xcalloc(profile->frames.count, sizeof(uint32_t));
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "format", "sonde-profile");
	json_number(&json, "version", 1);
	write_recording(&json, profile);
	write_events(&json, profile);
	write_gaps(&json, profile);
	write_frames(&json, profile, first_index);
	write_samples(&json, profile, first_index);
	json_close(&json, '}');
	putc('\n', out);
	return NULL;
}

const struct export_format format_json = {
	.name = "json",
	.endings = { ".json" },
	.keep = PROFILE_CALLERS | PROFILE_LINES | PROFILE_CGROUPS,
	.write = write_json,
};
