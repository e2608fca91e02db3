#include "daemon/settings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"

struct collector_settings collector_settings_default(void)
{
	return (struct collector_settings){
		.frequency = EVENT_DEFAULT_FREQUENCY,
		.max_depth = DEPTH_LARGEST,
		.slice_length = 100 * NS_PER_MS,
		.commit_interval = NS_PER_SECOND,
		.image_cap = MIB(2048),
	};
}

void collector_settings_free(struct collector_settings *settings)
{
	vec_free(&settings->pids);
	free(take_ptr(settings->cgroup));
	free(take_ptr(settings->command_line));
	string_vec_free(&settings->images);
	event_vec_free(&settings->events);
	free(take_ptr(settings->vmlinux));
}

static bool is_regular(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As the kernel will name it: from the root, and with no links.  NULL if there is no such file. */
static char *find_image(const char *name)
{
	_cleanup_(string_vec_free) string_vec folders = { 0 };

	if (is_regular(name))
		return path_absolute(name);
	if (!strchr(name, '/'))
		split_list(getenv("PATH") ?: "", ':', &folders);
	vec_for_each(folder, &folders) {
		_cleanup_free_ char *path = xformat("%s/%s", *folder, name);

		if (is_regular(path))
			return path_absolute(path);
	}
	return NULL;
}

static bool is_script(const char *path)
{
	_cleanup_close_ int fd = file_open_regular(AT_FDCWD, path);
	char start[2];

	return fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
	       memcmp(start, "#!", sizeof(start)) == 0;
}

struct error *collector_settings_add_images(struct collector_settings *settings, const char *list)
{
	static const char remedy[] = "give the paths of programs or libraries, with commas between";
	_cleanup_(string_vec_free) string_vec names = { 0 };

	if (is_regular(list))
		vec_push(&names, xstrdup(list));
	else
		split_list(list, ',', &names);
	if (!names.count)
		return error_hint(error_usage("--image names no file"), remedy);
	vec_for_each(name, &names) {
		char *path = find_image(*name);

		if (!path)
			return error_hint(error_new("there is no file %s for --image", *name),
					  remedy);
		vec_push(&settings->images, path);
		if (is_script(path))
			return error_hint(
				error_new("%s is a script, so no sample can fall in it", path),
				"give --image its interpreter, or the program that it starts");
	}
	return NULL;
}

bool collector_settings_set_stack_size(struct collector_settings *settings, uint64_t size)
{
	if (size < STACK_SIZE_SMALLEST || size > KIB(64))
		return false;
	settings->stack_size = (uint32_t)MIN(ALIGN_UP(size, 8), STACK_SIZE_LARGEST);
	return true;
}

uint64_t collector_settings_period(const struct collector_settings *settings,
				   const struct event *event)
{
	if (event->period || !streq(event->unit, "nanoseconds"))
		return event->period;
	return NS_PER_SECOND / settings->frequency;
}
