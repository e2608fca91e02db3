#include "report/export/format.h"

#include "lib/base/clock.h"
#include "lib/base/suggest.h"

static const struct export_format *const formats[] = {
	&format_html, &format_svg, &format_folded, &format_pprof,
	&format_json, &format_csv, &format_gprof,
};

struct error *export_format_by_name(const char *name, const struct export_format **ret)
{
	struct suggestion near = { .typed = name };
	_cleanup_free_ char *known = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (streq(name, formats[i]->name)) {
			*ret = formats[i];
			return NULL;
		}
		suggestion_offer(&near, formats[i]->name);
		append_format(&known, " %s", formats[i]->name);
	}
	return error_hint(suggestion_hint(&near, error_usage("unknown format '%s'", name)),
			  "the formats are:%s", known);
}

struct error *export_format_by_ending(const char *path, const struct export_format **ret)
{
	_cleanup_free_ char *known = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		for (const char *const *ending = formats[i]->endings; *ending; ending++) {
			if (ends_with(path, *ending)) {
				*ret = formats[i];
				return NULL;
			}
			append_format(&known, " %s", *ending);
		}
	}
	return error_hint(error_usage("cannot tell the format of '%s' from its name", path),
			  "end the name with one of:%s", known);
}

char *export_title(const struct export_input *input)
{
	const char *target = input->profile->origin.target;

	if (input->title)
		return xstrdup(input->title);
	if (input->old && !streq(input->old->origin.target, target))
		return xformat("%s -> %s", input->old->origin.target, target);
	return xstrdup(*target ? target : "Profile");
}

double export_seconds(const struct profile *profile)
{
	return MAX((double)profile->end - (double)profile->start, 0) / NS_PER_SECOND;
}

uint32_t export_busiest_program(const struct profile *profile)
{
	_cleanup_free_ uint64_t *counts = xcalloc(profile->images.count, sizeof(*counts));
	uint32_t busiest = PROFILE_NONE;

	profile_for_each_sample(sample, profile) {
		uint32_t program = profile->threads.items[sample->key.thread].program;

		if (program == PROFILE_NONE ||
		    profile->images.items[program].image.kind != IMAGE_FILE)
			continue;
		counts[program] += sample->count;
		if (busiest == PROFILE_NONE || counts[program] > counts[busiest])
			busiest = program;
	}
	return busiest;
}
