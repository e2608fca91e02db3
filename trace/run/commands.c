#include "trace/run/commands.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/log.h"
#include "lib/base/rights.h"

enum {
	MAX_RUNNING_COMMANDS = 64,
	COMMAND_GRACE_MS = 1000,
};

void commands_set_environment(struct commands *commands, char **callers, bool serves_files)
{
	for (char **setting = environ; setting && *setting; setting++)
		if (!callers || skip_prefix(*setting, "SONDE_PROCFS="))
			vec_push(&commands->environment, *setting);
	for (char **setting = callers; setting && *setting; setting++)
		if (!serves_files || !skip_prefix(*setting, "SONDE_PROCFS="))
			vec_push(&commands->environment, *setting);
	vec_push(&commands->environment, NULL);
}

struct error *commands_start_target(const struct commands *commands, char *const *words,
				    struct child *ret)
{
	WITH_OWN_RIGHTS;
	char **own = environ;

	environ = commands->environment.items;

	struct error *err = child_start(words, ret);
	environ = own;
	return err;
}

void commands_end_target(struct child *child)
{
	if (child->pid && child->gate_fd < 0) {
		kill(child->pid, SIGTERM);
		if (poll(&(struct pollfd){ .fd = child->exit_fd, .events = POLLIN }, 1,
			 COMMAND_GRACE_MS) > 0)
			child_wait(child);
	}
	child_abandon(child);
}

void commands_add(struct commands *commands, const char *line)
{
	vec_push(&commands->waiting, xstrdup(line));
}

/* Waits for the oldest commands until no more than `most` are left. */
static void reap_commands(struct commands *commands, size_t most)
{
	size_t kept = 0;

	for (size_t i = 0; i < commands->running.count; i++) {
		pid_t pid = commands->running.items[i];

		if (waitpid(pid, NULL, commands->running.count - i > most ? 0 : WNOHANG) == 0)
			commands->running.items[kept++] = pid;
	}
	commands->running.count = kept;
}

static void start_command(struct commands *commands, char *command)
{
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;

	reap_commands(commands, MAX_RUNNING_COMMANDS);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	int errnum =
		posix_spawn(&pid, "/bin/sh", NULL, &attributes,
			    (char *[]){ "sh", "-c", command, NULL }, commands->environment.items);
	posix_spawnattr_destroy(&attributes);
	if (errnum)
		log_error_as_warning(error_os(errnum, "cannot run '%s'", command));
	else
		vec_push(&commands->running, pid);
}

void commands_settle(struct commands *commands)
{
	vec_for_each(line, &commands->waiting)
		start_command(commands, *line);
	string_vec_free(&commands->waiting);
	reap_commands(commands, SIZE_MAX);
}

void commands_free(struct commands *commands)
{
	vec_free(&commands->environment);
	string_vec_free(&commands->waiting);
	vec_free(&commands->running);
}
