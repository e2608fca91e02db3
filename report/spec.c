#include "report/spec.h"

#include <fnmatch.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/suggest.h"

enum value_kind {
	VALUE_NAME,
	VALUE_PATH,
	VALUE_NUMBER,
	VALUE_TIME,
};

static const struct tag {
	const char *name;
	enum value_kind kind;
	size_t list; /* its offset in a spec: a string_vec for names and paths, else a range_vec */
} tags[] = {
	{ "session:", VALUE_NAME, offsetof(struct profile_spec, sessions) },
	{ "session-exclude:", VALUE_NAME, offsetof(struct profile_spec, excluded_sessions) },
	{ "image:", VALUE_PATH, offsetof(struct profile_spec, images) },
	{ "image-exclude:", VALUE_PATH, offsetof(struct profile_spec, excluded_images) },
	{ "lib-image:", VALUE_PATH, offsetof(struct profile_spec, libraries) },
	{ "lib-image-exclude:", VALUE_PATH, offsetof(struct profile_spec, excluded_libraries) },
	{ "event:", VALUE_NAME, offsetof(struct profile_spec, events) },
	{ "comm:", VALUE_NAME, offsetof(struct profile_spec, comms) },
	{ "cgroup:", VALUE_NAME, offsetof(struct profile_spec, cgroups) },
	{ "host:", VALUE_NAME, offsetof(struct profile_spec, hosts) },
	{ "service:", VALUE_NAME, offsetof(struct profile_spec, services) },
	{ "label:", VALUE_NAME, offsetof(struct profile_spec, labels) },
	{ "count:", VALUE_NUMBER, offsetof(struct profile_spec, counts) },
	{ "unit-mask:", VALUE_NUMBER, offsetof(struct profile_spec, unit_masks) },
	{ "cpu:", VALUE_NUMBER, offsetof(struct profile_spec, cpus) },
	{ "tgid:", VALUE_NUMBER, offsetof(struct profile_spec, tgids) },
	{ "tid:", VALUE_NUMBER, offsetof(struct profile_spec, tids) },
	{ "time:", VALUE_TIME, offsetof(struct profile_spec, times) },
};

static void *list_of(struct profile_spec *spec, const struct tag *tag)
{
	return (char *)spec + tag->list;
}

/* Where a shell would find the program, or NULL. */
static char *find_on_path(const char *name)
{
	_cleanup_(string_vec_free) string_vec folders = { 0 };

	split_list(getenv("PATH") ?: "", ':', &folders);
	vec_for_each(folder, &folders) {
		_cleanup_free_ char *path = xformat("%s/%s", *folder, name);

		if (access(path, X_OK) == 0)
			return path_absolute(path);
	}
	return NULL;
}

/* As path_absolute(), but links above the last part are resolved even if the file is gone. */
static char *resolve_folder_of(const char *path)
{
	const char *base = path_base(path);
	_cleanup_free_ char *folder = xmemdup0(path, (size_t)(base - path));
	_cleanup_free_ char *resolved = realpath(folder, NULL);

	if (!resolved)
		return path_absolute(path);
	return xformat("%s/%s", streq(resolved, "/") ? "" : resolved, base);
}

/* Sessions hold resolved paths, so the word is listed beside the path that it leads to. */
static void add_path(string_vec *patterns, const char *word)
{
	char *resolved = realpath(word, NULL);

	if (!resolved)
		resolved = strchr(word, '/') ? resolve_folder_of(word) : find_on_path(word);
	vec_push(patterns, xstrdup(word));
	if (resolved && !streq(resolved, word))
		vec_push(patterns, resolved);
	else
		free(resolved);
}

static bool parse_numbers(char *text, struct number_range *ret)
{
	if (streq(text, "all")) {
		*ret = (struct number_range){ 0, UINT64_MAX };
		return true;
	}

	const char *first = strsep(&text, "-");
	return parse_u64(first, &ret->first) && parse_u64(text ?: first, &ret->last) &&
	       ret->first <= ret->last;
}

static bool parse_times(char *text, struct number_range *ret)
{
	const char *first = strsep(&text, "-");
	int64_t from = 0, to = INT64_MAX;

	if (!text || (!*first && !*text) || (*first && !parse_duration(first, &from)) ||
	    (*text && !parse_duration(text, &to)) || from >= to)
		return false;
	*ret = (struct number_range){ (uint64_t)from, (uint64_t)to - 1 };
	return true;
}

static bool add_value(struct profile_spec *spec, const struct tag *tag, char *value)
{
	string_vec *names = list_of(spec, tag);
	range_vec *ranges = list_of(spec, tag);
	struct number_range range;

	if (tag->kind == VALUE_NAME)
		vec_push(names, xstrdup(value));
	else if (tag->kind == VALUE_PATH)
		add_path(names, value);
	else if (tag->kind == VALUE_TIME ? parse_times(value, &range)
					 : parse_numbers(value, &range))
		vec_push(ranges, range);
	else
		return false;
	return true;
}

static struct error *add_tagged(struct profile_spec *spec, const struct tag *tag, const char *word)
{
	static const char *const expected[] = {
		[VALUE_NAME] = "names or globs, with commas between them",
		[VALUE_PATH] = "paths or globs, with commas between them",
		[VALUE_NUMBER] = "numbers or ranges, such as 0,2-5",
		[VALUE_TIME] = "FROM-TO in seconds from the start, such as 1.5-3, 10- or -500ms",
	};
	_cleanup_(string_vec_free) string_vec values = { 0 };

	split_list(word + strlen(tag->name), ',', &values);

	bool valid = values.count > 0;
	vec_for_each(value, &values)
		valid = valid && add_value(spec, tag, *value);
	if (valid)
		return NULL;
	return error_hint(error_usage("invalid profile spec '%s'", word), "%s takes %s", tag->name,
			  expected[tag->kind]);
}

struct error *profile_spec_add(struct profile_spec *spec, const char *word)
{
	const char *archive = skip_prefix(word, "archive:");

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		if (skip_prefix(word, tags[i].name))
			return add_tagged(spec, &tags[i], word);
	if (!*(archive ?: word))
		return error_hint(error_usage("invalid profile spec '%s'", word),
				  "the path is missing");
	if (archive)
		replace_string(&spec->archive, archive);
	else
		add_path(&spec->binaries, word);
	return NULL;
}

static struct error *misplaced_brace(void)
{
	return error_hint(error_usage("the braces of the profile spec are out of place"),
			  "a difference is COMMON { OLD } { NEW }, with blanks around each brace");
}

static bool touches_brace(const char *word)
{
	return (word[0] == '{' || ends_with(word, "}")) && word[1] && access(word, F_OK) != 0 &&
	       (word[0] == '{' || !strchr(word, '{'));
}

struct error *profile_spec_parse(char *const *words, struct profile_spec *ret,
				 struct profile_spec *ret_old, bool *ret_is_difference)
{
	static const char braces[] = "{}{}";
	size_t seen = 0;
	bool difference = false;

	for (char *const *word = words; *word; word++)
		difference = difference || streq(*word, "{");
	for (; *words; words++) {
		struct error *err = NULL;

		if (streq(*words, "{") || streq(*words, "}")) {
			if (**words != braces[seen])
				return misplaced_brace();
			seen++;
			continue;
		}
		if (touches_brace(*words))
			return misplaced_brace();
		if (seen != 1)
			err = profile_spec_add(ret, *words);
		if (!err && difference && seen != 3)
			err = profile_spec_add(ret_old, *words);
		if (err)
			return err;
	}
	*ret_is_difference = difference;
	return difference && braces[seen] ? misplaced_brace() : NULL;
}

void profile_spec_free(struct profile_spec *spec)
{
	replace_string(&spec->archive, NULL);
	string_vec_free(&spec->binaries);
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		if (tags[i].kind == VALUE_NAME || tags[i].kind == VALUE_PATH)
			string_vec_free(list_of(spec, &tags[i]));
		else
			vec_free(list_of(spec, &tags[i]));
	}
}

bool spec_allows_number(const range_vec *ranges, uint64_t number)
{
	vec_for_each(range, ranges) {
		if (number >= range->first && number <= range->last)
			return true;
	}
	return !ranges->count;
}

/* Names such as "[vdso]" and "operator[]" are not meant as globs. */
static bool fits(const char *pattern, const char *name, int flags)
{
	return streq(pattern, name) || fnmatch(pattern, name, flags) == 0;
}

bool spec_lists_name(const string_vec *patterns, const char *name)
{
	vec_for_each(pattern, patterns) {
		if (fits(*pattern, name, 0))
			return true;
	}
	return false;
}

bool spec_allows_name(const string_vec *patterns, const char *name)
{
	return !patterns->count || spec_lists_name(patterns, name);
}

bool spec_lists_path(const string_vec *patterns, const char *path)
{
	return spec_lists_name(patterns, path) || spec_lists_name(patterns, path_base(path));
}

bool spec_allows_cgroup(const string_vec *patterns, const char *path)
{
	vec_for_each(pattern, patterns) {
		const char *inside = skip_prefix(*pattern, "/sys/fs/cgroup") ?: *pattern;
		_cleanup_free_ char *wanted = xstrdup(inside + strspn(inside, "/"));

		if (ends_with(wanted, "/"))
			wanted[strlen(wanted) - 1] = '\0';

		/* systemd puts backslashes in the names of cgroups. */
		if (path && (!*wanted || fits(wanted, path + strspn(path, "/"),
					      FNM_LEADING_DIR | FNM_NOESCAPE)))
			return true;
	}
	return !patterns->count;
}

bool spec_allows_event(const struct profile_spec *spec, const struct event_row *event)
{
	bool named = !spec->events.count;

	vec_for_each(pattern, &spec->events)
		named = named || fits(*pattern, event->name, FNM_CASEFOLD) ||
			streq(*pattern, event->spec);
	return named && spec_allows_number(&spec->counts, event->period) &&
	       spec_allows_number(&spec->unit_masks, event->unit_mask);
}

struct error *spec_hint_at_tags(const struct profile_spec *spec, struct error *err)
{
	vec_for_each(word, &spec->binaries) {
		const char *colon = strchr(*word, ':');
		if (!colon)
			continue;

		_cleanup_free_ char *typed = xmemdup0(*word, (size_t)(colon + 1 - *word));
		struct suggestion near = { .typed = typed };
		for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
			suggestion_offer(&near, tags[i].name);
		suggestion_offer(&near, "archive:");
		if (streq(typed, "pid:"))
			near.best = "tgid:";
		return suggestion_hint(&near, err);
	}
	return err;
}
