/* The options that say what is sampled and how, which record and top share. */
#ifndef SONDE_SAMPLING_OPTIONS_H
#define SONDE_SAMPLING_OPTIONS_H

#include "ctl/cli.h"
#include "daemon/settings.h"

/* A command's own keys without a letter start at SAMPLING_KEY_LIMIT. */
enum {
	KEY_CALLGRAPH = CLI_LONG_ONLY,
	KEY_NO_CALLGRAPH,
	KEY_NO_PYTHON,
	KEY_CGROUP,
	KEY_IMAGE,
	KEY_STACK_SIZE,
	KEY_RING_SAMPLES,
	KEY_VMLINUX,
	KEY_NO_VMLINUX,
	SAMPLING_KEY_LIMIT,
};

/* These have the letters a, e, F, g and p. */
extern const struct cli_option sampling_options[];

/* Applies one of those options, and ignores any other. */
struct error *sampling_option_apply(struct collector_settings *settings, const struct cli_arg *arg);

/* How many of -a, -p and --cgroup were given. */
int sampling_options_count_targets(const struct cli *cli);

/* Adds the default event if there is none, and checks that this machine has those that are named.
 */
struct error *sampling_options_finish(struct collector_settings *settings);

#endif
