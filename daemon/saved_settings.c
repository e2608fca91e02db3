#include "daemon/saved_settings.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "events/hit/plan.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/remedy.h"
#include "lib/base/suggest.h"
#include "lib/base/table.h"
#include "lib/store/access.h"
#include "lib/store/rows.h"

/*
 * Each line is KEY=VALUE, with the names of ctl's options.  In a path, %XX stands for a byte that
 * would not survive an editor.
 */
#define FILE_NAME "daemonrc"
#define PLANS_FILE_NAME "probes.plan"
#define BLANKS " \t\r"

static const struct separation {
	const char *name;
	uint32_t flags;
} separations[] = {
	{ "library", SEPARATE_LIBRARY },
	{ "kernel", SEPARATE_KERNEL | SEPARATE_LIBRARY },
	{ "thread", SEPARATE_THREAD },
	{ "cpu", SEPARATE_CPU },
	/* From here on, only for parsing. */
	{ "none", 0 },
	{ "lib", SEPARATE_LIBRARY },
	{ "all", SEPARATE_LIBRARY | SEPARATE_KERNEL | SEPARATE_THREAD | SEPARATE_CPU },
};

bool separation_parse(const char *list, uint32_t *ret)
{
	_cleanup_(string_vec_free) string_vec words = { 0 };

	*ret = 0;
	split_list(list, ',', &words);
	vec_for_each(word, &words) {
		size_t i = 0;

		while (i < ARRAY_SIZE(separations) && !streq(*word, separations[i].name))
			i++;
		if (i == ARRAY_SIZE(separations))
			return false;
		*ret = separations[i].flags ? *ret | separations[i].flags : 0;
	}
	return words.count;
}

char *separation_describe(uint32_t flags)
{
	char *text = NULL;

	for (const struct separation *one = separations; one->flags; one++)
		if ((flags & one->flags) == one->flags)
			append_format(&text, "%s%s", text ? "," : "", one->name);
	return text ?: xstrdup("none");
}

static void append_path(char **text, const char *key, const char *path)
{
	append_format(text, "%s=", key);
	for (const unsigned char *next = (const void *)path; *next; next++)
		append_format(text,
			      *next < ' ' || *next == '%' || (*next == ' ' && !next[1]) ? "%%%02x"
											: "%c",
			      *next);
	append_format(text, "\n");
}

static char *unescaped(const char *value)
{
	char *path = xstrdup(value), *out = path;

	for (; *value; value++) {
		if (*value != '%' || strspn(value + 1, "0123456789abcdefABCDEF") < 2) {
			*out++ = *value;
			continue;
		}
		*out++ = (char)strtol((char[]){ value[1], value[2], '\0' }, NULL, 16);
		value += 2;
	}
	*out = '\0';
	return path;
}

struct error *saved_settings_store(const char *folder, const struct collector_settings *settings)
{
	_cleanup_free_ char *path = xformat("%s/" FILE_NAME, folder);
	_cleanup_free_ char *separate = separation_describe(settings->separate);
	_cleanup_free_ char *text = xstrdup("# Written by 'sonde ctl --setup'.\n");

	vec_for_each(event, &settings->events)
		append_format(&text, "event=%s\n", event->spec);
	vec_for_each(image, &settings->images)
		append_path(&text, "image", *image);
	if (settings->vmlinux)
		append_path(&text, "vmlinux", settings->vmlinux);
	append_format(&text,
		      "no-vmlinux=%d\nseparate=%s\ncallgraph=%u\nfrequency=%u\nstack-size=%u\n"
		      "cpu-buffer-size=%u\nslice=%" PRId64 "ns\nimage-cap=%" PRIu64 "\n",
		      settings->no_vmlinux, separate, settings->max_depth, settings->frequency,
		      settings->stack_size, settings->ring_samples, settings->slice_length,
		      settings->image_cap);
	retention_describe(&settings->retention, &text);

	struct error *err = access_prepare_daemon_folder(folder);
	if (err)
		return err;
	err = file_replace(path, text, strlen(text), 0600);
	return err ? error_hint(err, "run as root, or name another folder with --session-dir")
		   : NULL;
}

static bool take_number(const char *value, uint32_t min, uint32_t max, uint32_t *ret)
{
	uint64_t number;

	if (!parse_u64(value, &number) || number < min || number > max)
		return false;
	*ret = (uint32_t)number;
	return true;
}

enum key {
	KEY_EVENT,
	KEY_IMAGE,
	KEY_VMLINUX,
	KEY_NO_VMLINUX,
	KEY_SEPARATE,
	KEY_CALLGRAPH,
	KEY_FREQUENCY,
	KEY_STACK_SIZE,
	KEY_RING_SAMPLES,
	KEY_SLICE,
	KEY_IMAGE_CAP,
	KEY_ROTATE,
	KEY_KEEP,
	KEY_COUNT,
};

static const char *const key_names[KEY_COUNT] = {
	"event",     "image",	  "vmlinux",	"no-vmlinux",	   "separate",
	"callgraph", "frequency", "stack-size", "cpu-buffer-size", "slice",
	"image-cap", "rotate",	  "keep",
};

static bool take_value(struct collector_settings *settings, enum key key, const char *value)
{
	uint64_t size = 0;

	switch (key) {
	case KEY_IMAGE:
		vec_push(&settings->images, unescaped(value));
		return value[0] == '/';
	case KEY_VMLINUX:
		free(settings->vmlinux);
		settings->vmlinux = unescaped(value);
		return value[0] == '/';
	case KEY_NO_VMLINUX:
		settings->no_vmlinux = streq(value, "1");
		return settings->no_vmlinux || streq(value, "0");
	case KEY_SEPARATE:
		return separation_parse(value, &settings->separate);
	case KEY_CALLGRAPH:
		return take_number(value, 0, DEPTH_LARGEST, &settings->max_depth);
	case KEY_FREQUENCY:
		return take_number(value, 1, FREQUENCY_HIGHEST, &settings->frequency);
	case KEY_STACK_SIZE:
		settings->stack_size = 0;
		return parse_size(value, &size) &&
		       (!size || collector_settings_set_stack_size(settings, size));
	case KEY_RING_SAMPLES:
		return take_number(value, 0, RING_SAMPLES_MOST, &settings->ring_samples);
	case KEY_ROTATE:
		return retention_parse_rotate(&settings->retention, value);
	case KEY_KEEP:
		return retention_parse_keep(&settings->retention, value);
	case KEY_SLICE:
		return parse_duration(value, &settings->slice_length) && settings->slice_length > 0;
	default:
		return parse_size(value, &settings->image_cap);
	}
}

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

static struct error *take_line(struct collector_settings *settings, char *line)
{
	const char *name = trim(strsep(&line, "="));
	struct suggestion near = { .typed = name };

	if (name[0] == '#' || (!name[0] && !line))
		return NULL;
	for (enum key key = 0; key < KEY_COUNT; key++) {
		suggestion_offer(&near, key_names[key]);
		if (!streq(name, key_names[key]))
			continue;

		const char *value = line ? trim(line) : "";
		if (key == KEY_EVENT)
			return event_vec_parse(&settings->events, value, EVENT_SAMPLED);
		return take_value(settings, key, value)
			       ? NULL
			       : error_new("invalid value '%s' for %s", value, name);
	}
	return suggestion_hint(&near, error_new("unknown setting '%s'", name));
}

/* A link could show another file's lines in an error, and a FIFO would never end. */
static struct error *check_regular(const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_hint(error_new("%s is not a regular file", path), "remove it");
	return NULL;
}

struct error *saved_settings_load(const char *folder, struct collector_settings *ret)
{
	static const char remedy[] = "correct the file, or remove it to get the defaults";
	_cleanup_free_ char *path = xformat("%s/" FILE_NAME, folder), *text = NULL;
	size_t size = 0;
	int number = 1;

	*ret = collector_settings_default();
	ret->max_depth = 0;
	ret->slice_length = 10 * NS_PER_SECOND;

	struct error *err = check_regular(path);
	if (err)
		return err;
	err = file_read(path, MIB(1), &text, &size);
	if (err && err->errnum == ENOENT) {
		error_free(err);
		return NULL;
	}
	if (err)
		return remedy_root(err);
	if (strlen(text) != size)
		return error_hint(error_new("%s is not UTF-8 text", path), remedy);
	for (char *rest = (char *)skip_prefix(text, BYTE_ORDER_MARK) ?: text; rest; number++) {
		const char *end = rest + strcspn(rest, "\r\n");

		err = take_line(ret, strsep(&rest, skip_prefix(end, "\r\n") ? "\n" : "\r\n"));
		if (err) {
			err->exit_status = EXIT_FAILURE;
			return error_hint(error_context(err, "%s:%d", path, number), remedy);
		}
	}
	return NULL;
}

static uint64_t hash_of_spec(const struct event *event)
{
	return hash_bytes(event->spec, strlen(event->spec));
}

struct error *saved_plans_store(const char *folder, const event_vec *events)
{
	_cleanup_free_ char *path = xformat("%s/" PLANS_FILE_NAME, folder);
	_cleanup_vec_ VEC(char) bytes = { 0 };

	vec_for_each(event, events) {
		if (!event->plan)
			continue;
		event->plan->spec_hash = hash_of_spec(event);
		vec_reserve(&bytes, event->plan->size);
		memcpy(bytes.items + bytes.count, event->plan, event->plan->size);
		bytes.count += event->plan->size;
	}
	return bytes.count ? file_replace(path, bytes.items, bytes.count, 0600) : NULL;
}

struct error *saved_plans_load(const char *folder, event_vec *events)
{
	_cleanup_free_ char *path = xformat("%s/" PLANS_FILE_NAME, folder), *bytes = NULL;
	size_t size = 0, next = 0;
	struct error *err =
		event_vec_has_probes(events)
			? (check_regular(path) ?: file_read(path, MIB(1024), &bytes, &size))
			: NULL;

	vec_for_each(event, events) {
		if (err || !event->is_probe)
			continue;
		event->plan = hit_plan_copy(bytes + next, size - next);
		if (event->plan && event->plan->spec_hash == hash_of_spec(event))
			next += event->plan->size;
		else
			err = error_new("%s has no plan for %s", path, event->spec);
	}
	return err ? error_hint(err, "give the events again, with 'sonde ctl --start --event=SPEC'")
		   : NULL;
}
