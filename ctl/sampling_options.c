#include "ctl/sampling_options.h"

#include "events/hit/resolve.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/symbol/vmlinux.h"

const struct cli_option sampling_options[] = {
	{ "all", 'a', NULL, "sample the whole machine" },
	{ "pid", 'p', "PIDS", "sample running processes and their later children" },
	{ "cgroup", KEY_CGROUP, "PATH", "sample a cgroup and those below it" },
	{ "image", KEY_IMAGE, "PATHS", "keep only the samples of these programs or libraries" },
	{ "event", 'e', "SPEC",
	  "NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], or a probe such\nas 'uprobe:PATH:FUNC [ARG]...'; may be repeated" },
	{ "frequency", 'F', "HZ", "samples a second, for events without a count (999)" },
	{ NULL, 'g', NULL, "record call graphs, as is the default" },
	{ "callgraph", KEY_CALLGRAPH, "[DEPTH]", "keep at most DEPTH frames of each stack" },
	{ "no-callgraph", KEY_NO_CALLGRAPH, NULL, "record only the innermost frame" },
	{ "no-python", KEY_NO_PYTHON, NULL,
	  "leave out Python's frames, to profile its interpreter" },
	{ "stack-size", KEY_STACK_SIZE, "SIZE", "how much stack is copied for each sample (64K)" },
	{ "cpu-buffer-size", KEY_RING_SAMPLES, "N", "how many samples each CPU's ring holds" },
	{ "vmlinux", KEY_VMLINUX, "FILE", "the running kernel, with its debug data" },
	{ "no-vmlinux", KEY_NO_VMLINUX, NULL, "name the kernel's functions from kallsyms alone" },
	{ 0 },
};

static bool has_pid(const pid_vec *pids, pid_t wanted)
{
	vec_for_each(pid, pids)
		if (*pid == wanted)
			return true;
	return false;
}

static struct error *add_pids(struct collector_settings *settings, const struct cli_arg *arg)
{
	_cleanup_(string_vec_free) string_vec words = { 0 };
	static const char expected[] = "process ids with commas between them";

	split_list(arg->value, ',', &words);
	if (!words.count)
		return cli_bad_value(arg, expected);
	vec_for_each(word, &words) {
		struct task_identity identity;
		uint64_t number;

		if (!parse_u64(*word, &number) || !number || number > INT32_MAX)
			return cli_bad_value(arg, expected);

		/* A thread's id stands for its process. */
		pid_t pid = procfs_task_identity((pid_t)number, &identity) ? identity.pid
									   : (pid_t)number;
		if (!has_pid(&settings->pids, pid))
			vec_push(&settings->pids, pid);
	}
	settings->target = TARGET_PROCESSES;
	return NULL;
}

static struct error *take_number(const struct cli_arg *arg, uint32_t min, uint32_t max,
				 uint32_t *ret)
{
	uint64_t number = 0;
	struct error *err = cli_number(arg, min, max, &number);

	*ret = (uint32_t)number;
	return err;
}

static struct error *take_stack_size(struct collector_settings *settings, const struct cli_arg *arg)
{
	uint64_t size;

	if (parse_size(arg->value, &size) && collector_settings_set_stack_size(settings, size))
		return NULL;
	return cli_bad_value(arg, "a size from %d to 64K, which is the kernel's limit",
			     STACK_SIZE_SMALLEST);
}

struct error *sampling_option_apply(struct collector_settings *settings, const struct cli_arg *arg)
{
	switch (arg->key) {
	case 'a':
		settings->target = TARGET_MACHINE;
		return NULL;
	case 'p':
		return add_pids(settings, arg);
	case KEY_CGROUP:
		settings->target = TARGET_CGROUP;
		replace_string(&settings->cgroup, arg->value);
		return NULL;
	case KEY_IMAGE:
		return collector_settings_add_images(settings, arg->value);
	case 'e':
		return event_vec_parse(&settings->events, arg->value, EVENT_SAMPLED);
	case 'F':
		return take_number(arg, 1, FREQUENCY_HIGHEST, &settings->frequency);
	case 'g':
	case KEY_CALLGRAPH:
		settings->max_depth = DEPTH_LARGEST;
		return arg->value ? take_number(arg, 0, DEPTH_LARGEST, &settings->max_depth) : NULL;
	case KEY_NO_PYTHON:
		settings->no_python = true;
		return NULL;
	case KEY_NO_CALLGRAPH:
		settings->max_depth = 0;
		return NULL;
	case KEY_STACK_SIZE:
		return take_stack_size(settings, arg);
	case KEY_RING_SAMPLES:
		return take_number(arg, 0, RING_SAMPLES_MOST, &settings->ring_samples);
	case KEY_VMLINUX:
		free(settings->vmlinux);
		settings->vmlinux = path_absolute(arg->value);
		settings->no_vmlinux = false;
		return vmlinux_check(arg->value);
	case KEY_NO_VMLINUX:
		replace_string(&settings->vmlinux, NULL);
		settings->no_vmlinux = true;
		return NULL;
	default:
		return NULL;
	}
}

int sampling_options_count_targets(const struct cli *cli)
{
	bool machine = false, pids = false;
	int cgroups = 0;

	vec_for_each(arg, &cli->options) {
		machine |= arg->key == 'a';
		pids |= arg->key == 'p';
		cgroups += arg->key == KEY_CGROUP;
	}
	return machine + pids + cgroups;
}

struct error *sampling_options_finish(struct collector_settings *settings)
{
	vec_for_each(event, &settings->events) {
		struct error *err = event_check_available(event, EVENT_SAMPLED);

		if (err)
			return err;
	}
	if (!settings->events.count && event_vec_add_default(&settings->events))
		log_note("cycles cannot be sampled here, so the event is cpu-clock");
	return hit_resolve_events(&settings->events);
}
