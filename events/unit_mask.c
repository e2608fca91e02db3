#include "events/unit_mask.h"

#include "events/spec.h"
#include "lib/base/parse.h"
#include "lib/base/suggest.h"

const struct model_mask *unit_mask_named(const struct model_event *event, const char *name)
{
	vec_for_each(mask, &event->masks) {
		if (event_names_equal(mask->name, name))
			return mask;
	}
	return NULL;
}

static struct error *with_choices(struct error *err, const struct model_event *event)
{
	if (!event->masks.count)
		return error_hint(err, "this event has no unit masks: write 0 in that place");
	err = error_hint(err, "its unit masks are:");
	vec_for_each(mask, &event->masks)
		err = error_hint(err, "  0x%02x %s%s", mask->value, mask->name,
				 mask->plain ? "" : " (by name only)");
	return err;
}

static struct error *invalid_mask(const struct model_event *event, const char *mask)
{
	struct suggestion near = { .typed = mask };

	vec_for_each(known, &event->masks)
		suggestion_offer(&near, known->name);
	return with_choices(suggestion_hint(&near, error_new("invalid unit mask %s for event %s",
							     mask, event->name)),
			    event);
}

static bool lies_within(const struct model_mask *mask, uint64_t value)
{
	return mask->plain && !(mask->value & ~value);
}

/* Whether another mask within value has all of this one's bits, and is wider or comes first. */
static bool is_covered(const struct model_event *event, const struct model_mask *mask,
		       uint64_t value)
{
	vec_for_each(other, &event->masks) {
		if (lies_within(other, value) && lies_within(mask, other->value) &&
		    (other->value != mask->value || other < mask))
			return true;
	}
	return false;
}

/* A number is taken as it is, with no defaults added, if masks that can be combined make it up. */
static bool encode_number(const struct cpu_model *model, const struct model_event *event,
			  uint64_t value, struct perf_event_attr *ret)
{
	_cleanup_free_ char *names = NULL;
	uint64_t covered = 0;

	if (!event->masks.count)
		return !model_event_encode(model, event, NULL, ret) &&
		       (!value || value == config_unit_mask(ret->config));
	if (event->default_mask.plain && value == event->default_mask.value)
		return !model_event_encode(model, event, NULL, ret);
	vec_for_each(mask, &event->masks) {
		if (lies_within(mask, value) && !is_covered(event, mask, value)) {
			covered |= mask->value;
			append_format(&names, "%s%s", names ? ":" : "", mask->name);
		}
	}
	if (!names || covered != value || model_event_encode(model, event, names, ret))
		return false;
	ret->config = (ret->config & ~UINT64_C(0xff00)) | value << 8;
	return true;
}

/* libpfm4's other settings, such as u=1 or period=1, would be dropped without a word. */
static bool is_counter_setting(const char *part)
{
	static const char *const settings[] = { "c=",	  "i=",	       "e=",	"t=",
						"ldlat=", "fe_thres=", "intx=", "intxcp=" };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (event_name_skip(part, settings[i]))
			return true;
	return false;
}

static struct error *encode_names(const struct cpu_model *model, const struct model_event *event,
				  const char *text, struct perf_event_attr *ret)
{
	_cleanup_(string_vec_free) string_vec parts = { 0 };
	_cleanup_free_ char *names = NULL;

	split_list(text, '+', &parts);
	vec_for_each(part, &parts) {
		const struct model_mask *mask = unit_mask_named(event, *part);

		if (!mask && !is_counter_setting(*part))
			return invalid_mask(event, *part);
		append_format(&names, "%s%s", names ? ":" : "", mask ? mask->name : *part);
	}
	if (!names)
		return invalid_mask(event, text);

	const char *reason = model_event_encode(model, event, names, ret);
	if (!reason)
		return NULL;
	return with_choices(
		error_new("invalid unit mask %s for event %s: %s", text, event->name, reason),
		event);
}

struct error *unit_mask_encode(const struct cpu_model *model, const struct model_event *event,
			       const char *mask, struct perf_event_attr *ret)
{
	uint64_t value;

	if (mask && parse_u64(mask, &value))
		return encode_number(model, event, value, ret) ? NULL : invalid_mask(event, mask);
	if (mask)
		return encode_names(model, event, mask, ret);

	const char *reason = model_event_encode(model, event, NULL, ret);
	if (!reason)
		return NULL;
	if (!event->masks.count)
		return error_new("event %s cannot be encoded: %s", event->name, reason);
	return with_choices(
		error_new("event %s has no default unit mask, so it needs one", event->name),
		event);
}

const char *unit_mask_describe(const struct cpu_model *model, const struct model_event *event,
			       const struct perf_event_attr *attr)
{
	bool plain = !config_extra_bits(attr->config) && !attr->config1;
	struct perf_event_attr own;

	vec_for_each(mask, &event->masks) {
		if (mask->value != config_unit_mask(attr->config))
			continue;
		if (mask->plain
			    ? plain
			    : !model_event_encode(model, event, mask->name, &own) &&
				      own.config == attr->config && own.config1 == attr->config1)
			return mask->description;
	}
	return event->masks.count ? "multiple flags" : NULL;
}
